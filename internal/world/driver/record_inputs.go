package driver

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// This file turns inputs into entries of a recording, and entries back into inputs. The names of the types and of their fields
// are the stored format.

// The names of the entries of kind tape.Input that a replay must tell from the others.
const (
	TickEntry      = "Tick"
	LoadEntry      = "Load"
	ReadInboxEntry = "ReadInbox"
)

type (
	// RecordedLoad is a Load without its actions and assets, which a replay makes from the content.
	RecordedLoad struct {
		Goal    Goal // has no experience unless the setup is whole
		Waiting []Entrant
		// Reloaded says that the setup comes from another reading of the content than the one before.
		Reloaded bool
	}
	// Goal is an Experience without its content.
	Goal struct {
		Experience, URL, Source string
		Overrides               map[string]bool
		MaxPlayers              int
		FeaturesOnly            bool
		Content                 string // its version
	}
	recordedLeave struct{ User, Cause string }
	recordedWork  struct {
		Number uint64
		Result []byte
		Failed []recordedError // none or one
	}
)

func goalOf(x *Experience) Goal {
	return Goal{x.Choice.Experience, x.Choice.URL.String(), string(x.Choice.Source), x.Overrides, x.MaxPlayers, x.FeaturesOnly, x.Content.Version()}
}

// Choice returns the choice that led to the goal.
func (g Goal) Choice() (experience.Choice, error) {
	url, err := experience.ParseURL(g.URL)
	return experience.Choice{Experience: g.Experience, Source: experience.Source(g.Source), URL: url}, err
}

// describe fills in what an entry says of its input. Its Data goes into the buffer that the entry brings.
func (w *World) describe(input Input, e *tape.Entry) (err error) {
	var stored any = input
	e.Kind = tape.Input
	switch in := input.(type) {
	case *Request:
		e.Kind, e.User, e.Name, e.Version, e.Key, e.Receipt = tape.Command, in.User, in.Type.Name, uint64(in.Type.Version), in.Key, in.Receipt
		e.Data, err = in.Type.recorded.Append(e.Data, in.Command)
		if in.Type.recorded.HasSecrets() {
			e.Flags |= tape.HasSecrets
		}
		return err
	case Press:
		e.Kind, e.User, e.Name = tape.Press, in.User, in.Key
		return nil
	case Load:
		stored = w.recordLoad(in, e)
	case WorkDone:
		stored, err = w.recordWork(in, e)
	case Enter:
		e.User, stored = in.User, Enter{w.game.entrantWithoutSecrets(in.Entrant, e)}
	case Screen:
		e.User, stored = in.User, Screen{w.game.entrantWithoutSecrets(in.Entrant, e)}
	case ReadInbox:
		e.User, stored = in.User, ReadInbox{in.User, w.game.inboxWithoutSecrets(in.Inbox, e)}
	case Receive:
		in.Letters = slices.Clone(in.Letters)
		for i := range in.Letters {
			in.Letters[i].Command = w.game.withoutSecrets(in.Letters[i].Command, e)
		}
		stored = in
	case Leave:
		e.User, stored = in.User, recordedLeave{in.User, errorText(in.Cause)}
	}
	e.Name = reflect.TypeOf(input).Name()
	if err == nil {
		e.Data, err = codec.Append(e.Data, stored)
	}
	return err
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return cmp.Or(err.Error(), "an error with no text")
}

func (w *World) recordLoad(in Load, e *tape.Entry) (load RecordedLoad) {
	next, before := in.Setup.Experience, w.setup.Experience
	if next == nil {
		return load
	}
	load.Goal, load.Reloaded = goalOf(next), before != nil && before.Content != next.Content
	for _, entrant := range in.Waiting {
		load.Waiting = append(load.Waiting, w.game.entrantWithoutSecrets(entrant, e))
	}
	return load
}

func (w *World) recordWork(in WorkDone, e *tape.Entry) (work recordedWork, err error) {
	work.Number = in.Work.number
	if in.Err != nil {
		work.Failed = []recordedError{w.game.recordError(in.Err)}
	}
	if in.Result == nil || reflect.ValueOf(in.Result).IsZero() && reflect.TypeOf(in.Result) == in.Work.result {
		return work, nil
	}
	if err := codec.Check(in.Work.result, false); err != nil {
		return work, fmt.Errorf("the result of background work: %w", err)
	}
	result := reflect.New(in.Work.result)
	result.Elem().Set(reflect.ValueOf(in.Result))
	work.Result, err = codec.Marshal(result.Interface())
	if err == nil && codec.HasSecrets(in.Work.result) {
		e.Flags |= tape.HasSecrets
		work.Result, err = codec.WithoutSecrets(in.Work.result, work.Result)
	}
	return work, err
}

// ErrNoSuchWork means that a recorded result belongs to background work which the replayed world has not started.
var ErrNoSuchWork = errors.New("background work ends here that the replay has not started")

// storedInputs reads the inputs that are stored as they are.
var storedInputs = map[string]func([]byte) (Input, error){
	TickEntry: decodeInput[Tick], "Switching": decodeInput[Switching], "Enter": decodeInput[Enter], "Screen": decodeInput[Screen],
	"Connection": decodeInput[Connection], "Remap": decodeInput[Remap], "Receive": decodeInput[Receive],
	"Delivered": decodeInput[Delivered], "Vanished": decodeInput[Vanished], "Park": decodeInput[Park], "Unpark": decodeInput[Unpark],
	"Ring": decodeInput[Ring], ReadInboxEntry: decodeInput[ReadInbox], "Depart": decodeInput[Depart], "TurnBack": decodeInput[TurnBack],
}

func decodeInput[T Input](data []byte) (Input, error) {
	var input T
	err := decodeStored(data, &input)
	return input, err
}

// DecodeLoad reads the entry of a Load.
func DecodeLoad(e *tape.Entry) (load RecordedLoad, err error) {
	err = decodeStored(e.Data, &load)
	return load, err
}

// Decode returns the input that an entry stands for, unless that is a Load or a WorkDone. It reads the note of a letter, or of a
// command in an inbox, as a Request.
func (g *Game) Decode(e *tape.Entry) (Input, error) {
	switch {
	case e.Kind == tape.Command, e.Kind == tape.Letter, e.Kind == tape.Inbox:
		t, command, err := g.unpack(Packed{Name: e.Name, Version: int(e.Version), Data: e.Data})
		return &Request{Type: t, Command: command, User: e.User, Key: e.Key, Receipt: e.Receipt}, err
	case e.Kind == tape.Press:
		return Press{User: e.User, Key: e.Name}, nil
	case e.Name == "Leave":
		var stored recordedLeave
		err := decodeStored(e.Data, &stored)
		leave := Leave{User: stored.User}
		if stored.Cause != "" {
			leave.Cause = errors.New(stored.Cause)
		}
		return leave, err
	case storedInputs[e.Name] == nil:
		return nil, fmt.Errorf("the input %q needs a world", e.Name)
	}
	return storedInputs[e.Name](e.Data)
}

// InputOf is Decode for any entry but that of a Load. It refuses an input that GameState would not give the world as it is now.
func (w *World) InputOf(e *tape.Entry) (Input, error) {
	if e.Kind == tape.Input && e.Name == "WorkDone" {
		return w.workDoneOf(e)
	}
	input, err := w.game.Decode(e)
	if user := playerOf(input); err == nil && user != "" && w.Player(user) == nil {
		err = fmt.Errorf("%w: %q is not in the world", worlderr.ErrStale, user)
	}
	return input, err
}

// playerOf returns the user who must be present for an input, or "".
func playerOf(input Input) string {
	switch in := input.(type) {
	case *Request:
		return in.User
	case Press:
		return in.User
	case Connection:
		return in.User
	case Remap:
		return in.User
	case Depart:
		return in.User
	case TurnBack:
		return in.User
	}
	return ""
}

func (w *World) workDoneOf(e *tape.Entry) (Input, error) {
	var stored recordedWork
	if err := decodeStored(e.Data, &stored); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(w.work, func(work *Work) bool { return work.number == stored.Number })
	if i < 0 {
		return nil, ErrNoSuchWork
	}
	done := WorkDone{Work: w.work[i]}
	if len(stored.Failed) > 0 {
		done.Err = w.game.replayError(stored.Failed[0])
	}
	var err error
	if stored.Result != nil {
		done.Result, err = Unpack(done.Work.result, stored.Result)
	}
	return done, err
}
