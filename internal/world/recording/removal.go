package recording

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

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
	for i := range slices.Backward(r.Segments) { // the newest is read before its writer has added to it
		s := &r.Segments[i]
		data, err := r.Load(ctx, s)
		switch {
		case errors.Is(err, errTrimmed):
			continue
		case errors.Is(err, ErrMissing), err == nil && s.Content.IsKeyframe() && names(data, user):
			err = deleteRecords(store, r.World, s.records)
		case err == nil && !s.Content.IsKeyframe():
			err = r.eraseEntries(store, s, data, user)
		}
		if err != nil {
			return err
		}
	}
	return deleteRecords(store, r.World, r.unlabelled)
}

func (r *Recording) eraseEntries(store Store, s *Segment, data []byte, user string) error {
	batches, err := tape.Read(data)
	if err != nil {
		return deleteRecords(store, r.World, s.records)
	}
	label, changed := s.Label, false
	label.Users, data = 0, nil
	for _, batch := range batches {
		var rest tape.Writer
		for _, e := range batch.Entries {
			if concerns(&e, user) {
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

func concerns(e *tape.Entry, user string) bool {
	if e.Kind == tape.Mark {
		return false
	}
	isInput := e.Kind != tape.Panic // whose Data is a stack, which names no user
	return e.User == user || isInput && names(e.Data, user) || names(e.Reply, user) ||
		slices.ContainsFunc([]string{e.Key, e.Receipt, e.Error}, func(text string) bool { return names([]byte(" "+text), user) })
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

// names reports whether CBOR holds a user's name, as it is or in lower case: as a whole string, or next to punctuation within
// one, as in "guild:ana". So it passes over "banana". The bytes around a string may look like punctuation too, and it then errs
// toward erasing.
func names(data []byte, user string) bool {
	for _, name := range slices.Compact([]string{user, strings.ToLower(user)}) {
		header := []byte{0x60 + byte(len(name))} // of a text string
		if len(name) >= 24 {
			header = []byte{0x78, byte(min(len(name), driver.MaxNameBytes))}
		}
		for from := 0; ; from++ {
			found := bytes.Index(data[from:], []byte(name))
			if found < 0 {
				break
			}
			from += found
			before, after := data[:from], data[from+len(name):]
			if bytes.HasSuffix(before, header) || len(before) > 0 && separates(before[len(before)-1]) && !goesOn(after) || len(after) > 0 && separates(after[0]) {
				return true
			}
		}
	}
	return false
}

func separates(b byte) bool {
	r := rune(b)
	return b < 0x7f && unicode.IsPrint(r) && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// goesOn reports whether a digit follows, so that "player-1" is not found in "guild:player-12".
func goesOn(after []byte) bool { return len(after) > 0 && unicode.IsDigit(rune(after[0])) }
