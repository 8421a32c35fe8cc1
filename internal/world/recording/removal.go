package recording

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// attempts bounds how often a removal starts again because the world's writer has got in between.
const attempts = 8

// change lists a recording and changes it, again if that conflicts. r is a listing that is at hand, or nil.
func change(ctx context.Context, store Store, world string, r *Recording, do func(*Recording) error) (err error) {
	for range attempts {
		if r == nil {
			if r, err = Open(ctx, store, world); err != nil {
				return err
			}
		}
		if err = do(r); !errors.Is(err, saveload.ErrConflict) && !errors.Is(err, saveload.ErrNotFound) {
			return err
		}
		r = nil
	}
	return err
}

// Delete removes a world's recording.
func Delete(ctx context.Context, store Store, world string) error {
	return change(ctx, store, world, nil, func(r *Recording) error { return r.delete(store) })
}

func (r *Recording) delete(store Store) error {
	records := slices.Clone(r.unlabelled)
	for _, s := range r.Segments {
		records = append(records, s.records...)
	}
	return deleteRecords(store, r.World, records)
}

// Expire removes the recordings to which nothing has been added for as long as they are kept. An open world trims its own.
func Expire(ctx context.Context, store Store, now tape.Time, isOpen func(world string) (bool, error)) error {
	for r, err := range All(ctx, store) {
		if err != nil {
			return err
		}
		if len(r.Segments) == 0 {
			continue
		}
		newest := &r.Segments[len(r.Segments)-1]
		if newest.To.Time.Add(newest.Keep) >= now {
			continue
		}
		open := false
		if !newest.Closed {
			open, err = isOpen(r.World)
		}
		if err == nil && !open {
			err = r.delete(store)
		}
		if err != nil && !errors.Is(err, saveload.ErrConflict) && !errors.Is(err, saveload.ErrNotFound) { // else it has been opened again
			return err
		}
	}
	return nil
}

// Erase removes a user from every recording: the entries that are about the user or name them, and the keyframes that name them.
// What cannot be read goes too. It reads all that is recorded, and reports whether it has found anything to remove.
func Erase(ctx context.Context, store Store, user string) (found bool, err error) {
	watched := &watchedStore{Store: store}
	for r, err := range All(ctx, store) {
		if err != nil {
			return watched.written, err
		}
		if err := change(ctx, store, r.World, r, func(r *Recording) error { return r.erase(ctx, watched, user) }); err != nil {
			return watched.written, fmt.Errorf("the recording of world %q: %w", r.World, err)
		}
	}
	return watched.written, nil
}

// watchedStore notes whether it has been written to.
type watchedStore struct {
	Store
	written bool
}

func (s *watchedStore) Commit(changes []Change) ([]request.SlotState[saveload.Info], error) {
	s.written = true
	return s.Store.Commit(changes)
}

func (r *Recording) erase(ctx context.Context, store Store, user string) error {
	search := driver.NewUserSearch(r.World, user)
	for i := range slices.Backward(r.Segments) { // the newest is read before its writer has added to it
		s := &r.Segments[i]
		data, err := r.Load(ctx, s)
		switch {
		case errors.Is(err, errTrimmed):
			continue
		case errors.Is(err, ErrMissing), err == nil && s.Content.IsKeyframe() && search.InKeyframe(ctx, data):
			err = deleteRecords(store, r.World, s.records)
		case err == nil && !s.Content.IsKeyframe():
			err = r.eraseEntries(store, s, data, search)
		}
		if err != nil {
			return err
		}
	}
	return deleteRecords(store, r.World, r.unlabelled)
}

func (r *Recording) eraseEntries(store Store, s *Segment, data []byte, search driver.UserSearch) error {
	batches, err := tape.Read(data)
	if err != nil {
		return deleteRecords(store, r.World, s.records)
	}
	label, changed := s.Label, false
	label.Users, data = 0, nil
	for _, batch := range batches {
		var rest tape.Writer
		for _, e := range batch.Entries {
			if search.InEntry(&e) {
				e, changed = withoutUser(e), true
			}
			if e.Kind != 0 {
				rest.Add(&e)
			}
		}
		written, summary := rest.Take(batch.Number)
		data, label.Users = append(data, written...), label.Users|summary.Users
	}
	if !changed {
		return nil
	}
	changes := make([]Change, len(s.records))
	for i, record := range s.records {
		changes[i] = record.change(r.World, &label, data[i*len(data)/s.Parts:(i+1)*len(data)/s.Parts])
	}
	_, err = store.Commit(changes)
	return err
}

// ErasedInput is the name of the gap that stands for an input of an erased user. It is short, so that a record never grows.
const ErasedInput = "-"

// withoutUser returns what is left of an entry that concerns an erased user. It has no kind if nothing is.
func withoutUser(e tape.Entry) tape.Entry {
	switch {
	case e.Kind.IsInput(), e.Kind == tape.Gap:
		return tape.Entry{Kind: tape.Gap, Moment: e.Moment, Name: ErasedInput}
	case e.Kind == tape.Panic, e.Kind == tape.Close:
		e.User, e.Error = "", ""
		return e
	}
	return tape.Entry{}
}
