package headrules

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/saveload"
)

// Spaces lists the key spaces in their stored order.
func Spaces() []saveload.Space {
	return []saveload.Space{saveload.SpaceSaves, saveload.SpaceWorlds, saveload.SpaceProfiles}
}

// Compare orders keys by space, then by the bytes of the user, then by those of the name.
func Compare(a, b saveload.Key) int {
	return cmp.Or(cmp.Compare(a.Space, b.Space), strings.Compare(a.User, b.User), strings.Compare(a.Name, b.Name))
}

// Find returns the index in h.Kept of a revision, or of the newest for revision 0, or else -1.
func Find(h saveload.Head, revision uint64) int {
	return slices.IndexFunc(h.Kept, func(info saveload.Info) bool { return revision == 0 || info.Revision == revision })
}

// Bucket returns the bucket of a user's floor.
func Bucket(user string) uint32 {
	sum := sha256.Sum256([]byte(user))
	return binary.BigEndian.Uint32(sum[:])
}

// Blank returns the head of a key that has none, under a floor.
func Blank(level uint64) saveload.Head {
	return saveload.Head{Serial: level, Revision: level, Epoch: level}
}

// Highest returns the largest number in a head. Erase sets the floor to one more than the highest of the old floor
// and of every head that it removes.
func Highest(h saveload.Head) uint64 { return max(h.Serial, h.Revision, h.Epoch) }

// ValidateErase refuses the empty user, to whom every world would belong.
func ValidateErase(user string) error {
	if user == "" {
		return fmt.Errorf("%w: erasing needs a user", saveload.ErrInvalid)
	}
	return nil
}

// ValidateQuery refuses a query with no limit, or of an unknown space.
func ValidateQuery(space saveload.Space, q saveload.Query) error {
	if space > saveload.SpaceProfiles {
		return fmt.Errorf("%w: there is no key space %d", saveload.ErrInvalid, space)
	}
	if q.Limit < 1 {
		return fmt.Errorf("%w: a list's limit is %d, and must be at least 1", saveload.ErrInvalid, q.Limit)
	}
	return nil
}

// Start returns the lowest key that a query can select.
func Start(space saveload.Space, q saveload.Query) saveload.Key {
	start := saveload.Key{Space: space}
	if !q.AllUsers {
		start.Slot = saveload.Slot{User: q.User, Name: q.Prefix}
	}
	if q.After != nil {
		next := saveload.Key{Space: space, Slot: saveload.Slot{User: q.After.User, Name: q.After.Name + "\x00"}}
		if Compare(next, start) > 0 {
			return next
		}
	}
	return start
}

// Selects reports whether a query selects a slot at or after its Start, and whether it could select a later one.
func Selects(q saveload.Query, slot saveload.Slot) (selected, more bool) {
	selected = strings.HasPrefix(slot.Name, q.Prefix) && (q.AllUsers || slot.User == q.User)
	return selected, selected || q.AllUsers
}

// ValidateFill refuses entries that no Dump could have produced.
func ValidateFill(entries []saveload.Entry) error {
	seen := make(map[saveload.Key]bool, len(entries))
	for _, e := range entries {
		switch {
		case e.Floor != nil:
			continue
		case e.Key.Space > saveload.SpaceProfiles:
			return fmt.Errorf("%w: %s is in an unknown space", saveload.ErrInvalid, e.Key)
		case len(e.Records) != len(e.Head.Kept):
			return fmt.Errorf("%w: %s keeps %d revisions and comes with %d records",
				saveload.ErrInvalid, e.Key, len(e.Head.Kept), len(e.Records))
		case !possible(e.Head):
			return fmt.Errorf("%w: %s has an impossible head", saveload.ErrInvalid, e.Key)
		case seen[e.Key]:
			return Occupied(e.Key)
		}
		seen[e.Key] = true
	}
	return nil
}

func possible(h saveload.Head) bool {
	for i, info := range h.Kept {
		if info.Revision != h.Revision-uint64(i) {
			return false
		}
	}
	return h.History >= 0 && len(h.Recent) <= RecentWrites
}

// Occupied is the error of a Fill that meets a head.
func Occupied(key saveload.Key) error {
	return fmt.Errorf("%s is already in the store: %w", key, saveload.ErrConflict)
}
