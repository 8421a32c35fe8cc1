// Package wire is what nodes say to each other. All of it is a [Message], in CBOR.
//
// A handle's request crosses as a [Call]: the name of its row in messages.Routes, and its own struct. An error crosses as
// a [Failure], which keeps what errors.Is and errors.As find in it. A [Codec] converts each of these, and back.
package wire

import (
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
)

// Kind says what a message is for. New kinds go at the end.
type Kind uint8

// The kinds that go to a world's node.
const (
	Open    Kind = iota + 1 // answered by Attach, Elsewhere or Refused
	Request                 // answered by Reply, or else by Ended
	More                    // asks for a subscription's next Events
	Unsubscribe
	Deliver // this and the next five come from a runtime and not from a handle, and are answered by Done
	Evict
	Release // asks for the world to be closed, so that the sender can claim it
	Forget
	Probe
	CheckInbox
)

// The kinds that go to a node with handles.
const (
	Attach    Kind = iota + 32 // names an opening, whose Loaded and Ended will follow; with no ID, for the heir or a new Spec
	Elsewhere                  // the node does not take this world now
	Refused
	Loaded // the world has loaded and tried a checkpoint, or its Spec has changed since
	Reply
	Events // with a Failure, they are the last
	Ended  // the opening is over, and no request that is still unanswered was run
	Done
	CutOff  // the node has given up on the receiver's handles to an opening, whose requests may have run
	Dismiss // a handle has closed an opening, so no handle may follow the world any further; answered by Done
)

// Message is all that one node says to another.
type Message struct {
	Kind    Kind            `cbor:"1,keyasint"`
	World   string          `cbor:"2,keyasint,omitempty"`
	ID      uint64          `cbor:"3,keyasint,omitempty"` // of what is asked, and so of its answer
	Opening uint64          `cbor:"4,keyasint,omitempty"`
	Spec    *Spec           `cbor:"5,keyasint,omitempty"`
	Call    *Call           `cbor:"6,keyasint,omitempty"`
	Value   []byte          `cbor:"7,keyasint,omitempty"`
	Failure *Failure        `cbor:"8,keyasint,omitempty"`
	Unsaved *Failure        `cbor:"9,keyasint,omitempty"`
	Events  []Event         `cbor:"10,keyasint,omitempty"`
	Letters []driver.Letter `cbor:"11,keyasint,omitempty"`
	// Name is the user of Evict, Probe, CheckInbox and Forget, and the world that a Deliver comes from.
	Name string `cbor:"12,keyasint,omitempty"`
	// Moved says that an ended world should go on elsewhere, and Abandoned that a claim is not worth waiting for. In
	// the answer to a Probe, it is that answer.
	Moved     bool `cbor:"13,keyasint,omitempty"`
	Abandoned bool `cbor:"14,keyasint,omitempty"`
	// Follow says that an Open is for handles whose world has moved, and not for a caller.
	Follow bool `cbor:"15,keyasint,omitempty"`
	// Peek says that an Evict only asks for a copy of the profile, which comes as the Value of Done.
	Peek bool `cbor:"22,keyasint,omitempty"`
}

var kindNames = map[Kind]string{
	Open: "Open", Request: "Request", More: "More", Unsubscribe: "Unsubscribe", Deliver: "Deliver", Evict: "Evict",
	Release: "Release", Forget: "Forget", Probe: "Probe", CheckInbox: "CheckInbox", Attach: "Attach", Elsewhere: "Elsewhere", Refused: "Refused", Loaded: "Loaded",
	Reply: "Reply", Events: "Events", Ended: "Ended", Done: "Done", CutOff: "CutOff", Dismiss: "Dismiss",
}

// TraceText describes the message in a simulation's trace.
func (m *Message) TraceText() string {
	text := kindNames[m.Kind]
	if m.Call != nil {
		text += " " + m.Call.Name
	}
	text += " for " + m.World
	if m.Failure != nil {
		text += ": " + m.Failure.Text
	}
	return text
}

// BringsWork reports whether the message asks for something new, and may be refused. One that answers or ends something
// must get through.
func (m *Message) BringsWork() bool {
	return m.Kind == Open || m.Kind == Deliver || m.Kind == Request && !m.Call.Closes()
}

// Spec is how to open a world.
type Spec struct {
	URL     string
	Options messages.WorldOptions
}

// Resuming returns how to open the world again as it was, leaving to its checkpoint all that this holds.
func (s Spec) Resuming() Spec {
	o := s.Options
	return Spec{Options: messages.WorldOptions{
		Pace: o.Pace, Paused: o.Paused, Autosave: o.Autosave, SleepAfter: o.SleepAfter, IdleRule: o.IdleRule,
		ShowOnlyDurable: o.ShowOnlyDurable, Record: o.Record, ResumeOnly: true, ForMail: o.ForMail,
	}}
}

// The text of an error need not be UTF-8.
var encoding, decoding = modes()

func modes() (cbor.EncMode, cbor.DecMode) {
	enc, err := cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode()
	if err != nil {
		panic(err) // the options are constants
	}
	dec, err := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if err != nil {
		panic(err)
	}
	return enc, dec
}

// Encode returns a message's bytes.
func Encode(m *Message) ([]byte, error) { return encoding.Marshal(m) }

// Decode reads a message, and checks that it has the parts that its kind needs.
func Decode(data []byte) (*Message, error) {
	m := new(Message)
	if err := decoding.Unmarshal(data, m); err != nil {
		return nil, err
	}
	switch k := m.Kind; {
	case k < Open || k > CheckInbox && k < Attach || k > Dismiss:
		return nil, fmt.Errorf("unknown kind of message %d", k)
	case m.Spec == nil && (k == Open || k == Attach || k == Loaded),
		m.Call == nil && k == Request,
		m.Failure == nil && (k == Refused || k == Ended):
		return nil, fmt.Errorf("a message of kind %d is incomplete", k)
	}
	return m, nil
}
