package driver

import (
	"fmt"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// MaxNameBytes bounds the name of a world or a user, and an idempotency key.
const MaxNameBytes = 255

// CheckName refuses what cannot name a world or a user.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: the %s's name is empty", saveload.ErrInvalid, what)
	case len(name) > MaxNameBytes:
		return fmt.Errorf("%w: the %s's name has %d bytes, and the limit is %d", saveload.ErrTooLarge, what, len(name), MaxNameBytes)
	case !utf8.ValidString(name):
		return fmt.Errorf("%w: the %s's name %q is not UTF-8", saveload.ErrInvalid, what, name)
	}
	return nil
}

// WorldKey returns where a world is stored.
func WorldKey(name string) saveload.Key { return chain.RootKey(name) }

// ProfileKey returns where a user's profile is stored.
func ProfileKey(user string) saveload.Key {
	return saveload.Key{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: user}}
}
