package wire

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Op says which request a Call is. New ones go at the end.
type Op uint8

// The requests of a handle, under their names in package messages.
const (
	OpCommand Op = iota + 1
	OpSubscribe
	OpJoin
	OpLeave
	OpDrop
	OpPress
	OpRemap
	OpForget
	OpSave
	OpStep
	OpSetPace
	OpSetPaused
	OpDescribe
	OpAssign
	OpSwitch
	OpSetFeature
	OpInspect
	OpClose
)

// Call is a request on its way. Op says what the other fields mean.
type Call struct {
	Op        Op     `cbor:"1,keyasint"`
	User      string `cbor:"2,keyasint,omitempty"`
	Session   uint64 `cbor:"3,keyasint,omitempty"`
	Name      string `cbor:"4,keyasint,omitempty"`
	Key       string `cbor:"5,keyasint,omitempty"`
	Value     []byte `cbor:"6,keyasint,omitempty"`
	Number    int    `cbor:"7,keyasint,omitempty"`
	Flag      bool   `cbor:"8,keyasint,omitempty"`
	Subscribe bool   `cbor:"9,keyasint,omitempty"`
}

// Outgoing is a handle's request, and what answers it.
type Outgoing struct {
	Call
	engine.Request
	Subscriber *engine.Stream[messages.Event]
	// Settle answers the request from a reply. A Join's session gets the bits of stamp.
	Settle func(value []byte, err error, stamp uint64)
}

// Pack encodes a request.
func (c Codec) Pack(request engine.Request) (*Outgoing, error) {
	switch m := request.(type) {
	case *messages.Command:
		return c.packCommand(m)
	case *messages.Subscribe:
		out := send(m.Ask, Call{Op: OpSubscribe, User: m.User, Session: m.Session, Subscribe: true})
		out.Subscriber = m.Subscriber
		return out, nil
	case *messages.Join:
		return sendWith(m.Ask, Call{Op: OpJoin, User: m.User, Flag: m.Bot, Name: m.PawnData}, stamped), nil
	case *messages.Leave:
		return send(m.Ask, Call{Op: OpLeave, User: m.User, Session: m.Session}), nil
	case *messages.Drop:
		return send(m.Ask, Call{Op: OpDrop, User: m.User, Session: m.Session}), nil
	case *messages.Press:
		return send(m.Ask, Call{Op: OpPress, User: m.User, Session: m.Session, Key: m.Key}), nil
	case *messages.Remap:
		return send(m.Ask, Call{Op: OpRemap, User: m.User, Session: m.Session, Name: m.Mapping, Key: m.Key}), nil
	case *messages.Forget:
		return send(m.Ask, Call{Op: OpForget, Name: m.User}), nil
	case *messages.Save:
		return send(m.Ask, Call{Op: OpSave}), nil
	case *messages.Step:
		return send(m.Ask, Call{Op: OpStep, Number: m.Ticks}), nil
	case *messages.SetPace:
		return send(m.Ask, Call{Op: OpSetPace, Number: int(m.Pace)}), nil
	case *messages.SetPaused:
		return send(m.Ask, Call{Op: OpSetPaused, Flag: m.Paused}), nil
	case *messages.Describe:
		return send(m.Ask, Call{Op: OpDescribe}), nil
	case *messages.Assign:
		return send(m.Ask, Call{Op: OpAssign, Name: m.Experience}), nil
	case *messages.Switch:
		return send(m.Ask, Call{Op: OpSwitch, Name: m.URL.String()}), nil
	case *messages.SetFeature:
		return send(m.Ask, Call{Op: OpSetFeature, Name: m.Name, Flag: m.On}), nil
	case *messages.Inspect:
		return sendWith(m.Ask, Call{Op: OpInspect}, func(data []byte, _ uint64) (messages.Status, error) { return c.unpackStatus(data) }), nil
	}
	return nil, fmt.Errorf("%w: a %T cannot cross to another node", saveload.ErrInvalid, request)
}

// Closing returns the request to close a world. Only the world's end answers it.
func Closing() *Outgoing { return send(messages.Ask[struct{}]{}, Call{Op: OpClose}) }

func (c Codec) packCommand(m *messages.Command) (*Outgoing, error) {
	t := m.Request.Type
	value, err := pack(m.Request.Command)
	if err != nil {
		return nil, fmt.Errorf("the command %s cannot be encoded: %w", t.Name, err)
	}
	call := Call{
		Op: OpCommand, User: m.User, Session: m.Session, Name: t.Name, Key: m.Request.Key, Value: value,
		Flag: m.Durable, Subscribe: m.Subscriber != nil,
	}
	out := sendWith(m.Ask, call, func(data []byte, _ uint64) (any, error) { return unpack(t.Reply, data) })
	out.Subscriber = m.Subscriber
	return out, nil
}

func stamped(data []byte, stamp uint64) (uint64, error) {
	session, err := plain[uint64](data)
	return session | stamp, err
}

func send[T any](ask messages.Ask[T], call Call) *Outgoing {
	return sendWith(ask, call, func(data []byte, _ uint64) (T, error) { return plain[T](data) })
}

func sendWith[T any](ask messages.Ask[T], call Call, decode func(data []byte, stamp uint64) (T, error)) *Outgoing {
	return &Outgoing{Call: call, Request: ask, Settle: func(data []byte, err error, stamp uint64) {
		if data == nil && err != nil {
			ask.Refuse(err)
			return
		}
		value, unread := decode(data, stamp)
		if err == nil && unread != nil {
			err = ReplyLost(unread)
		}
		ask.Reply.Resolve(value, err)
	}}
}

// ReplyLost is the error of a request that ran, and whose reply cannot cross.
func ReplyLost(cause error) error {
	return fmt.Errorf("%w: the request ran, but its reply cannot cross nodes: %w", engine.ErrOutcomeUnknown, cause)
}
