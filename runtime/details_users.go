package runtime

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// UserContents is what is stored for a user, for people to look at.
type UserContents struct {
	// Profile describes the revision that was read, and is zero if the user has no profile.
	Profile saveload.Info
	// ReplacedAt is as in [ProfileRevision].
	ReplacedAt time.Time
	// Components have their State, and no Tables: the rows are in the State.
	Components []ComponentInfo
	// TravelingTo is the world that the user is on the way to, or empty.
	TravelingTo string
	// Inbox holds the commands that had not run when the profile was saved, the oldest first.
	Inbox []WaitingCommand
}

// StoredUser reads a user's profile and inbox as they were last saved. It claims nothing, and disturbs no world.
func (rt *Runtime) StoredUser(ctx context.Context, user string) (UserContents, error) {
	if err := driver.CheckName("user", user); err != nil {
		return UserContents{}, err
	}
	loaded, err := rt.stored().Load(ctx, driver.ProfileKey(user), 0)
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		return UserContents{}, err
	}
	contents, ranUpTo, err := userContents(user, loaded.Info, loaded.Value)
	if err != nil {
		return UserContents{}, err
	}
	inbox, err := rt.stored().ReadInbox(ctx, user)
	for _, entry := range inbox.After(ranUpTo) {
		contents.Inbox = append(contents.Inbox, WaitingCommand{Name: entry.Command.Name, Arguments: excerptOf(driver.ExcerptOf(entry.Command.Data)), From: entry.From})
	}
	return contents, err
}

// StoredUserAt reads the revision of a profile that [ProfileAt] would, and no inbox.
func (rt *Runtime) StoredUserAt(ctx context.Context, user string, at time.Time) (UserContents, error) {
	if err := driver.CheckName("user", user); err != nil {
		return UserContents{}, err
	}
	found, err := retention.Find(ctx, rt.stored(), driver.ProfileKey(user), at)
	if err != nil {
		return UserContents{}, err
	}
	contents, _, err := userContents(user, found.Info, found.Value)
	contents.ReplacedAt = found.ReplacedAt
	return contents, err
}

// userContents describes a stored profile, and says how far the user's inbox had run when it was saved.
func userContents(user string, info saveload.Info, payload []byte) (contents UserContents, ranUpTo driver.InboxPlace, err error) {
	profile, err := driver.DecodeProfile(info, payload)
	if err != nil {
		return contents, ranUpTo, &saveload.Error{Key: driver.ProfileKey(user), Err: err}
	}
	contents = UserContents{Profile: info, TravelingTo: profile.Books.Journey.To}
	for _, name := range slices.Sorted(maps.Keys(profile.Components)) {
		saved := profile.Components[name]
		state, err := codec.ToJSON(saved.Data)
		if err != nil {
			return contents, ranUpTo, &saveload.Error{Key: driver.ProfileKey(user), Err: fmt.Errorf("%w: component %s: %w", saveload.ErrCorrupt, name, err)}
		}
		contents.Components = append(contents.Components, ComponentInfo{Name: name, Version: saved.Version, State: state})
	}
	return contents, profile.Books.Inbox, nil
}

// StoredUsers walks the users who have a profile or an inbox, in the order of their names, and ends at the first error. The name is
// in Slot.User. The rest of a listing describes the profile, and is zero for a user who has only an inbox.
func (rt *Runtime) StoredUsers(ctx context.Context) iter.Seq2[saveload.Listing, error] {
	return func(yield func(saveload.Listing, error) bool) {
		last := ""
		for listing, err := range rt.list(ctx, saveload.SpaceProfiles, "") {
			key := saveload.Key{Space: saveload.SpaceProfiles, Slot: listing.Slot}
			switch {
			case err != nil:
			case key.User == last:
				continue // a profile comes before its inbox
			case driver.IsInbox(key):
				listing = saveload.Listing{Slot: saveload.Slot{User: key.User}}
			case key != driver.ProfileKey(key.User):
				continue
			}
			last = key.User
			if !yield(listing, err) {
				return
			}
		}
	}
}
