package wire

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

func pack(value any) (data []byte, err error) {
	err = engine.Catch(func() (err error) {
		data, err = codec.Marshal(value)
		return err
	})
	return data, err
}

func unpack(t reflect.Type, data []byte) (value any, err error) {
	err = engine.Catch(func() (err error) {
		value, err = driver.Unpack(t, data)
		return err
	})
	return value, err
}

// Event is a messages.Event on its way.
type Event struct {
	Name   string   `cbor:"1,keyasint,omitempty"`
	Value  []byte   `cbor:"2,keyasint,omitempty"`
	Tick   uint64   `cbor:"3,keyasint,omitempty"`
	Missed int      `cbor:"4,keyasint,omitempty"`
	Reset  *Failure `cbor:"5,keyasint,omitempty"`
}

// PackEvent encodes an event, and the number that were dropped just before it.
func (c Codec) PackEvent(e messages.Event, missed int) (packed Event, err error) {
	packed = Event{Tick: e.Tick, Missed: missed, Reset: c.Describe(e.Reset)}
	if e.Type != nil {
		packed.Name = e.Type.Name
		packed.Value, err = pack(e.Value)
	}
	return packed, err
}

// UnpackEvent decodes an event.
func (c Codec) UnpackEvent(packed Event) (e messages.Event, err error) {
	e = messages.Event{Tick: packed.Tick, Reset: c.Revive(packed.Reset)}
	if packed.Reset != nil {
		return e, nil
	}
	e.Type = c.Game.EventNamed(packed.Name)
	if e.Type == nil {
		return e, fmt.Errorf("%w: this node has no event %.64q", saveload.ErrWrongSchema, packed.Name)
	}
	e.Value, err = unpack(e.Type.GoType, packed.Value)
	return e, err
}

// status holds the parts of a messages.Status that do not encode by themselves.
type status struct {
	Rest                                                 messages.Status
	URL                                                  string
	Err, Ended, SaveErr, ReleaseErr, OutboxErr, AlarmErr *Failure
}

func (c Codec) packStatus(s messages.Status) ([]byte, error) {
	packed := status{URL: s.Choice.URL.String(), Err: c.Describe(s.Err), Ended: c.Describe(s.Ended), SaveErr: c.Describe(s.SaveErr)}
	s.Err, s.Ended, s.SaveErr = nil, nil, nil
	packed.ReleaseErr, s.ReleaseErr = c.Describe(s.ReleaseErr), nil
	packed.OutboxErr, s.OutboxErr = c.Describe(s.OutboxErr), nil
	packed.AlarmErr, s.AlarmErr = c.Describe(s.AlarmErr), nil
	packed.Rest = s
	return encoding.Marshal(packed)
}

func (c Codec) unpackStatus(data []byte) (messages.Status, error) {
	var packed status
	err := decoding.Unmarshal(data, &packed)
	s := packed.Rest
	s.Err, s.Ended, s.SaveErr = c.Revive(packed.Err), c.Revive(packed.Ended), c.Revive(packed.SaveErr)
	s.ReleaseErr, s.OutboxErr, s.AlarmErr = c.Revive(packed.ReleaseErr), c.Revive(packed.OutboxErr), c.Revive(packed.AlarmErr)
	if err == nil {
		s.Choice.URL, err = experience.ParseURL(packed.URL)
	}
	return s, err
}
