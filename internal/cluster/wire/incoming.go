package wire

import (
	"fmt"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Incoming is a call at its world's node.
type Incoming struct {
	*Call
	Engine     *engine.Engine
	World      *messages.World
	Subscriber *engine.Stream[messages.Event]
	// Answered gets the world's answer, on the world's goroutine.
	Answered func(value any, err error)
}

// Pass gives a call to its world. After an error it has not, and Answered is not called.
func (c Codec) Pass(in *Incoming) error {
	to, request, err := c.request(in)
	if err != nil {
		return err
	}
	if !in.urgent() {
		permits, answered := in.World.Permits, in.Answered
		if !permits.Acquire(1) {
			return fmt.Errorf("%w: %d requests are waiting, which is Limits.Commands", engine.ErrOverloaded, permits.Limit())
		}
		in.Answered = func(value any, err error) {
			permits.Release(1)
			answered(value, err)
		}
	}
	to.Tell(request)
	return nil
}

func (c *Call) urgent() bool {
	return c.Op == OpLeave || c.Op == OpDrop || c.Op == OpSave || c.Op == OpForget || c.Op == OpInspect
}

func (c Codec) request(in *Incoming) (to *engine.Ref, request engine.Request, err error) {
	state, mode, sender := in.World.State, in.World.Mode, messages.Sender{User: in.User, Session: in.Session}
	switch in.Op {
	case OpCommand:
		command, err := c.unpackCommand(in.Call)
		return state, &messages.Command{Ask: ask[any](in), Sender: sender, Request: command, Durable: in.Flag, Subscriber: in.Subscriber}, err
	case OpSubscribe:
		if in.Subscriber != nil {
			return state, &messages.Subscribe{Ask: ask[struct{}](in), Sender: sender, Subscriber: in.Subscriber}, nil
		}
	case OpJoin:
		return state, &messages.Join{Ask: ask[uint64](in), User: in.User, Bot: in.Flag, PawnData: in.Name}, driver.CheckName("user", in.User)
	case OpLeave:
		return state, &messages.Leave{Ask: ask[struct{}](in), Sender: sender}, driver.CheckName("user", in.User)
	case OpDrop:
		return state, &messages.Drop{Ask: ask[struct{}](in), Sender: sender}, driver.CheckName("user", in.User)
	case OpPress:
		return state, &messages.Press{Ask: ask[[]string](in), Sender: sender, Key: in.Key}, driver.CheckName("user", in.User)
	case OpRemap:
		return state, &messages.Remap{Ask: ask[map[string]string](in), Sender: sender, Mapping: in.Name, Key: in.Key}, driver.CheckName("user", in.User)
	case OpForget:
		return state, &messages.Forget{Ask: ask[struct{}](in), User: in.Name}, nil
	case OpSave:
		return state, &messages.Save{Ask: ask[uint64](in)}, nil
	case OpStep:
		return state, &messages.Step{Ask: ask[uint64](in), Ticks: in.Number}, nil
	case OpSetPace:
		return state, &messages.SetPace{Ask: ask[struct{}](in), Pace: messages.Pace(in.Number)}, nil
	case OpSetPaused:
		return state, &messages.SetPaused{Ask: ask[struct{}](in), Paused: in.Flag}, nil
	case OpDescribe:
		return state, &messages.Describe{Ask: ask[messages.Description](in)}, nil
	case OpAssign:
		return mode, &messages.Assign{Ask: ask[struct{}](in), Experience: in.Name}, nil
	case OpSwitch:
		url, err := experience.ParseURL(in.Name)
		return mode, &messages.Switch{Ask: ask[struct{}](in), URL: url}, err
	case OpSetFeature:
		return mode, &messages.SetFeature{Ask: ask[struct{}](in), Name: in.Name, On: in.Flag}, nil
	case OpInspect:
		return mode, &messages.Inspect{Ask: ask[messages.Status](in)}, nil
	}
	return nil, nil, fmt.Errorf("%w: the world's node knows no request %d", saveload.ErrInvalid, in.Op)
}

func (c Codec) unpackCommand(call *Call) (r driver.Request, err error) {
	if r.Type, r.Key = c.Game.CommandNamed(call.Name), call.Key; r.Type == nil {
		return r, fmt.Errorf("%w: the world's node has no handler for %.64q", worlderr.ErrUnknownCommand, call.Name)
	}
	r.Command, err = unpack(r.Type.GoType, call.Value)
	return r, err
}

func ask[T any](in *Incoming) messages.Ask[T] {
	reply := engine.NewPromise[T](in.Engine, "an answer for another node")
	reply.OnResolve(func(value T, err error) { in.Answered(value, err) })
	return messages.Ask[T]{Reply: reply}
}

// PackReply encodes the value of an answer. A request that failed half way, such as a Press, has one too.
func (c Codec) PackReply(op Op, value any) ([]byte, error) {
	if status, ok := value.(messages.Status); ok {
		return c.packStatus(status)
	}
	switch {
	case value == nil:
		return nil, nil
	case op == OpCommand:
		return pack(value)
	}
	return encoding.Marshal(value)
}
