package actors

import (
	"fmt"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// checkCommit refuses a commit that no head could allow.
func checkCommit(m *messages.Commit, o *saveload.Options) error {
	if len(m.Changes) == 0 {
		return fmt.Errorf("%w: a transaction needs at least one change", saveload.ErrInvalid)
	}
	var seen map[saveload.Key]bool
	if len(m.Changes) > 1 {
		seen = make(map[saveload.Key]bool, len(m.Changes))
	}
	for i := range m.Changes {
		c := &m.Changes[i]
		err := checkChange(c, o)
		if err == nil && seen != nil {
			if seen[c.Key] {
				err = fmt.Errorf("%w: the transaction changes it twice", saveload.ErrInvalid)
			}
			seen[c.Key] = true
		}
		if err != nil {
			return &saveload.Error{Key: c.Key, Err: err}
		}
	}
	return nil
}

func checkChange(c *messages.Change, o *saveload.Options) error {
	if size := int64(len(c.Payload)); size > o.MaxPayloadBytes {
		return request.TooLarge(saveload.ErrTooLarge, "the payload", size, "MaxPayloadBytes", o.MaxPayloadBytes)
	}
	if err := checkKey(c.Key, o); err != nil {
		return err
	}
	if err := checkName("the schema's name", c.Schema, o); err != nil {
		return err
	}
	return checkName("the holder", c.Holder, o)
}

func checkErase(m *messages.Erase, o *saveload.Options) error {
	if err := headrules.ValidateErase(m.User); err != nil {
		return err
	}
	return checkKey(m.Key(), o)
}

func checkKey(key saveload.Key, o *saveload.Options) error {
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
