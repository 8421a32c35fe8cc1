package wire

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// A request and its answer cross as the structs that they are. The cases below are for the few fields that CBOR cannot
// encode by itself: a game's own types, a URL and errors.

// commandBody is a Command, with the game's value encoded apart from the rest.
type commandBody struct {
	_     struct{} `cbor:",toarray"`
	Rest  *messages.Command
	Name  string
	Value []byte
}

type switchBody struct {
	Rest *messages.Switch
	URL  string
}

func packBody(request engine.Request) ([]byte, error) {
	switch m := request.(type) {
	case *messages.Command:
		value, err := pack(m.Request.Command)
		if err != nil {
			return nil, fmt.Errorf("the command %s cannot be encoded: %w", m.Request.Type.Name, err)
		}
		return encoding.Marshal(commandBody{Rest: restOf(*m), Name: m.Request.Type.Name, Value: value})
	case *messages.Switch:
		return encoding.Marshal(switchBody{m, m.URL.String()})
	}
	return encoding.Marshal(request)
}

// restOf returns the fields of a command that cross in no other way, or nil if none is set, as in most commands.
func restOf(m messages.Command) *messages.Command {
	m.Reply, m.Sender, m.Subscriber, m.Request.Type, m.Request.Command = nil, messages.Sender{}, nil, nil, nil
	if reflect.ValueOf(&m).Elem().IsZero() {
		return nil
	}
	return new(m)
}

func (c Codec) unpackBody(data []byte, request messages.Request) (err error) {
	switch m := request.(type) {
	case *messages.Command:
		body := commandBody{Rest: m}
		if err := decoding.Unmarshal(data, &body); err != nil {
			return err
		}
		m.Request.Type = c.Game.CommandNamed(body.Name)
		if m.Request.Type == nil {
			return fmt.Errorf("%w: the world's node has no handler for %.64q", worlderr.ErrUnknownCommand, body.Name)
		}
		m.Request.Command, err = unpack(m.Request.Type.GoType, body.Value)
		return err
	case *messages.Switch:
		body := switchBody{Rest: m}
		if err := decoding.Unmarshal(data, &body); err != nil {
			return err
		}
		m.URL, err = experience.ParseURL(body.URL)
		return err
	}
	return decoding.Unmarshal(data, request)
}

// PackReply encodes the value of a request's answer. One that failed half way, such as a Press, has a value too.
func (c Codec) PackReply(request messages.Request, value any) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	switch request.(type) {
	case *messages.Command:
		return pack(value)
	case *messages.Inspect:
		return c.packStatus(value.(messages.Status))
	}
	return encoding.Marshal(value)
}

// UnpackReply returns the answer to a request, from the value and the error that its world's node has sent.
func (c Codec) UnpackReply(request messages.Request, data []byte, err error) (any, error) {
	if data == nil && err != nil {
		return nil, err
	}
	value, unread := c.unpackValue(request, data)
	if err == nil && unread != nil {
		err = ReplyLost(unread)
	}
	return value, err
}

func (c Codec) unpackValue(request messages.Request, data []byte) (any, error) {
	switch m := request.(type) {
	case *messages.Command:
		return unpack(m.Request.Type.Reply, data)
	case *messages.Inspect:
		return c.unpackStatus(data)
	}
	value := reflect.New(request.AnswerType())
	err := decoding.Unmarshal(data, value.Interface())
	return value.Elem().Interface(), err
}

// ReplyLost is the error of a request that ran, and whose reply cannot cross.
func ReplyLost(cause error) error {
	return fmt.Errorf("%w: the request ran, but its reply cannot cross nodes: %w", engine.ErrOutcomeUnknown, cause)
}
