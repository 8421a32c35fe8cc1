package saveload

import (
	"context"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/request"
)

// Saves is a runtime's save service, and is safe for concurrent use. Get one from the runtime and pass it to the
// methods of a [Schema] and the functions of this package. It has no methods to call, and only a runtime implements it.
type Saves interface{ request.Sealed }

func serviceOf(saves Saves) service { return request.Unseal[service](saves) }

// service is what package runtime seals into a Saves.
type service interface {
	reader
	Write(change call) *Op[uint64]
	Transact(changes []call) *Op[[]uint64]
	Stat(slot Slot) *Op[Head]
	List(query Query) *Op[[]Listing]
	Erase(user string) *Op[struct{}]
	Claim(ctx context.Context, slot Slot, holder string, asked func(grant)) (grant, error)
}

// reader is all that a load needs, and all that package simtest seals.
type reader interface {
	Read(slot Slot, revision uint64, refusal error) *Op[Loaded[[]byte]]
}

// Loaded is a value and the revision that it was loaded from.
type Loaded[T any] struct {
	Value T
	Info  Info
}

// Change is one slot's part in a [Commit]. [Schema.Change] and [Deletion] make one.
type Change struct{ call call }

type (
	call  = request.Call[Key, WriteKind, Info]
	grant = request.SlotState[Info]
)

func newCall(slot Slot, kind WriteKind, options ...SaveOption) call {
	c := call{Made: true}
	c.Key.Slot, c.Kind = slot, kind
	for _, option := range options {
		if option != nil {
			c = option.adjust(c)
		}
	}
	return c
}

// Deletion returns the change that deletes a slot, as [DeleteAsync] does.
func Deletion(slot Slot, options ...SaveOption) Change {
	return Change{newCall(slot, WriteDelete, options...)}
}

// CommitAsync applies changes to different slots, all of them or none, and gives the new revision of each. It queues
// on all its slots at once, unless one of the changes has the option [Reject].
func CommitAsync(saves Saves, changes ...Change) *Op[[]uint64] {
	requests := make([]call, len(changes))
	for i := range changes {
		requests[i] = changes[i].call
	}
	return serviceOf(saves).Transact(requests)
}

// Commit is [CommitAsync], waited for as in [Schema.Save].
func Commit(ctx context.Context, saves Saves, changes ...Change) ([]uint64, error) {
	var first Slot
	if len(changes) > 0 {
		first = changes[0].call.Key.Slot
	}
	return awaitWrite(ctx, Key{Slot: first}, func() *Op[[]uint64] { return CommitAsync(saves, changes...) })
}

// DeleteAsync drops a slot's value and history, if it has any, and gives the revision that the delete used up. It
// queues behind the slot's accepted saves, unless it has the option [Reject].
func DeleteAsync(saves Saves, slot Slot, options ...SaveOption) *Op[uint64] {
	return serviceOf(saves).Write(Deletion(slot, options...).call)
}

// Delete is [DeleteAsync], waited for as in [Schema.Save].
func Delete(ctx context.Context, saves Saves, slot Slot, options ...SaveOption) error {
	_, err := awaitWrite(ctx, Key{Slot: slot}, func() *Op[uint64] { return DeleteAsync(saves, slot, options...) })
	return err
}

// ExistsAsync reports whether a slot holds a value, without reading it. It is ordered like a load.
func ExistsAsync(saves Saves, slot Slot) *Op[bool] {
	return derive(serviceOf(saves).Stat(slot), func(head Head, exists *engine.Promise[bool]) {
		exists.Resolve(len(head.Kept) > 0, nil)
	})
}

// Exists is [ExistsAsync], waited for.
func Exists(ctx context.Context, saves Saves, slot Slot) (bool, error) {
	return awaitRead(ctx, Key{Slot: slot}, func() *Op[bool] { return ExistsAsync(saves, slot) })
}

// ListAsync gives one page of the slots that hold a value, ordered by user and name, and reads no payload. For the
// next page, set query.After to the last slot of this one; a page shorter than the limit is the last. A list shows
// the saves that have completed, and does not wait for others.
func ListAsync(saves Saves, query Query) *Op[[]Listing] {
	return serviceOf(saves).List(query)
}

// List is [ListAsync], waited for.
func List(ctx context.Context, saves Saves, query Query) ([]Listing, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return ListAsync(saves, query).Wait(ctx)
}

// Read loads a slot's payload as it was encoded, whatever its schema and version. It is for tools, which write a
// payload back through a Schema[[]byte] of the same name and version.
func Read(ctx context.Context, saves Saves, slot Slot, options ...LoadOption) ([]byte, Info, error) {
	stored, err := awaitRead(ctx, Key{Slot: slot}, func() *Op[Loaded[[]byte]] {
		return serviceOf(saves).Read(slot, revisionOf(options), nil)
	})
	return stored.Value, stored.Info, err
}

// History describes the revisions that a slot keeps, newest first. It fails with [ErrNotFound] if there are none.
func History(ctx context.Context, saves Saves, slot Slot) ([]Info, error) {
	head, err := awaitRead(ctx, Key{Slot: slot}, func() *Op[Head] { return serviceOf(saves).Stat(slot) })
	if err == nil && len(head.Kept) == 0 {
		err = named(Key{Slot: slot}, ErrNotFound)
	}
	return slices.Clone(head.Kept), err
}

// Restore saves a kept revision again, with its own schema and version, and returns the new revision. It queues unless
// it has the option [Reject], and does not bring back a slot that is deleted meanwhile.
func Restore(ctx context.Context, saves Saves, slot Slot, revision uint64, options ...SaveOption) (uint64, error) {
	payload, info, err := Read(ctx, saves, slot, AtRevision(revision))
	if err != nil {
		return 0, err
	}
	put := newCall(slot, WritePut, options...)
	put.Schema, put.Version, put.Payload = info.Schema, info.Version, payload
	put.Replace, put.IfPresent = true, true
	if put.Policy == 0 {
		put.Policy = uint8(Queue)
	}
	return awaitWrite(ctx, put.Key, func() *Op[uint64] { return serviceOf(saves).Write(put) })
}

// Erase removes a user's slots, profile, history and name from the store, after their accepted saves, and voids their
// claims. The store says when the bytes leave the disk. It is waited for as in [Schema.Save], and is safe to repeat.
func Erase(ctx context.Context, saves Saves, user string) error {
	_, err := awaitWrite(ctx, Key{Space: SpaceProfiles, Slot: Slot{User: user}}, func() *Op[struct{}] {
		return serviceOf(saves).Erase(user)
	})
	return err
}
