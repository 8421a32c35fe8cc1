package rules

import (
	"fmt"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// CheckCommit refuses a commit that no head could allow.
func CheckCommit(m *messages.Commit, o *saveload.Options) error {
	if len(m.Changes) == 0 {
		return fmt.Errorf("%w: a transaction needs at least one change", saveload.ErrInvalid)
	}
	repeat := headrules.FirstRepeat(len(m.Changes), func(i int) saveload.Key { return m.Changes[i].Key })
	for i := range m.Changes {
		c := &m.Changes[i]
		err := checkChange(c, o)
		if err == nil && i == repeat {
			err = fmt.Errorf("%w: the transaction changes it twice", saveload.ErrInvalid)
		}
		if err != nil {
			return &saveload.Error{Key: c.Key, Err: err}
		}
	}
	return nil
}

// CheckPayload refuses a payload that is past the limit.
func CheckPayload(payload []byte, o *saveload.Options) error {
	if size := int64(len(payload)); size > o.MaxPayloadBytes {
		return request.TooLarge(saveload.ErrTooLarge, "the payload", size, "MaxPayloadBytes", o.MaxPayloadBytes)
	}
	return nil
}

func checkChange(c *messages.Change, o *saveload.Options) error {
	if err := CheckPayload(c.Payload, o); err != nil {
		return err
	}
	if err := CheckKey(c.Key, o); err != nil {
		return err
	}
	if err := checkName("the schema's name", c.Schema, o); err != nil {
		return err
	}
	return checkName("the holder", c.Holder, o)
}

// CheckErase refuses an erase of no user, or of one who could not have saved.
func CheckErase(m *messages.Erase, o *saveload.Options) error {
	if err := headrules.ValidateErase(m.User); err != nil {
		return err
	}
	return CheckKey(m.Key(), o)
}

// CheckKey refuses a key whose user or name is too long, or is not UTF-8. The runtime itself names the pieces of worlds.
func CheckKey(key saveload.Key, o *saveload.Options) error {
	if chain.IsPiece(key) {
		return nil
	}
	if err := checkName("the user", key.User, o); err != nil {
		return err
	}
	return checkName("the name", key.Name, o)
}

func checkName(what, name string, o *saveload.Options) error {
	if len(name) > o.MaxNameBytes {
		return request.TooLarge(saveload.ErrTooLarge, what, int64(len(name)), "MaxNameBytes", int64(o.MaxNameBytes))
	}
	if !utf8.ValidString(name) {
		return fmt.Errorf("%w: %s is not UTF-8", saveload.ErrInvalid, what)
	}
	return nil
}
