// Package history answers "what happened?" from the recordings that runtime.Record has stored. It needs no game code.
//
//	for entry, err := range rt.History().Entries(ctx, history.Query{User: "eve"}) { ... }
//
// To see the state of a world at any of those moments, use package replay.
package history

import (
	"container/heap"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/saveload"
)

// Archive is the recordings in a store, or the one in an exported file. It only reads, and goroutines may share it.
type Archive recording.Archive

// In returns the recordings in a store. Worlds may go on running, in this process or in others.
func In(store saveload.Store) *Archive { return (*Archive)(recording.InStore(store)) }

// ReadFile reads an incident that [Archive.Export] has written.
func ReadFile(path string) (*Archive, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := recording.ReadFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return (*Archive)(recording.InFile(file)), nil
}

func (a *Archive) core() *recording.Archive { return (*recording.Archive)(a) }

// Query selects entries. A zero field selects all.
type Query struct {
	World string
	// User selects what the user did and what was done to them, and the panics, crashes, rollbacks and gaps of the worlds that
	// they were in at the time.
	User string
	// From and To are included.
	From, To time.Time
}

// Kind says what happened.
type Kind string

// The kinds.
const (
	Command Kind = "command" // from a player or the host; queries are not recorded
	Key     Kind = "key"     // a key press; Reply names the commands that ran
	Reply   Kind = "reply"   // to a command that waited for background work

	Join      Kind = "join"  // Error says why it was refused
	Leave     Kind = "leave" // Error says why, unless the host asked for it
	Drop      Kind = "drop"
	Reconnect Kind = "reconnect"
	Travel    Kind = "travel"  // a journey begins
	Arrival   Kind = "arrival" // a journey ends; Error says why it has failed

	Sent     Kind = "sent"     // a command to another world, or to a user
	Letter   Kind = "letter"   // a command from another world
	Returned Kind = "returned" // a command that another world has refused
	Inbox    Kind = "inbox"    // a command from SendToPlayer
	Alarm    Kind = "alarm"

	Open     Kind = "open"   // the world is created, resumes, wakes or restarts; Name is its experience
	Switch   Kind = "switch" // of the experience, or of a game feature
	Close    Kind = "close"  // Name says why: closed, stopped, asleep or failed
	Panic    Kind = "panic"  // Error is its value, and Stack its stack
	Crash    Kind = "crash"  // the process has gone; Time is that of the last thing that it recorded
	Rollback Kind = "rollback"
	Gap      Kind = "gap" // something is missing here, and Detail says why
)

// Entry is one thing that happened.
type Entry struct {
	Time  time.Time `json:"time"`
	World string    `json:"world"`
	Tick  uint64    `json:"tick"`
	Kind  Kind      `json:"kind"`
	User  string    `json:"user"` // empty for the host, and for the world itself
	// Name is that of the command, the key or the experience.
	Name string `json:"name,omitempty"`
	// Arguments and Reply are the game's data. A reply over 4 KiB is left out.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Reply     json.RawMessage `json:"reply,omitempty"`
	// Error is the text of an error, which may hold the game's data too.
	Error string `json:"error,omitempty"`
	// Detail is the runtime's own words, such as where a letter went.
	Detail string `json:"detail,omitempty"`
	Stack  string `json:"stack,omitempty"`
	// Undone says that a panic, a crash or a rollback has taken this back: the world went on from a checkpoint without it.
	Undone bool `json:"undone,omitempty"`
}

// Entries lists what happened, oldest first. It ends at the first error. A part of a recording that is damaged is no error, but a
// [Gap].
func (a *Archive) Entries(ctx context.Context, q Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		worlds, err := a.narrators(ctx, q)
		for err == nil && len(worlds) > 0 {
			if !yield(worlds[0].ready[0].Entry, nil) {
				return
			}
			worlds[0].ready = worlds[0].ready[1:]
			if err = worlds[0].fill(ctx); errors.Is(err, io.EOF) {
				heap.Pop(&worlds)
				err = nil
			} else if err == nil {
				heap.Fix(&worlds, 0)
			}
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// narrators returns one for each world that has something to say.
func (a *Archive) narrators(ctx context.Context, q Query) (worlds byNextEntry, err error) {
	if !q.From.IsZero() && !q.To.IsZero() && q.To.Before(q.From) {
		return nil, fmt.Errorf("%w: the span ends at %v, before it begins at %v", saveload.ErrInvalid, q.To, q.From)
	}
	for r, err := range a.core().Recordings(ctx, q.World) {
		var n *narrator
		if err == nil {
			n, err = newNarrator(ctx, a.core(), r, q)
		}
		if err == nil {
			err = n.fill(ctx)
		}
		if err == nil {
			heap.Push(&worlds, n)
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return worlds, nil
}

// byNextEntry is a heap.
type byNextEntry []*narrator

func (h byNextEntry) Len() int      { return len(h) }
func (h byNextEntry) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byNextEntry) Push(n any)   { *h = append(*h, n.(*narrator)) }

func (h byNextEntry) Less(i, j int) bool {
	a, b := &h[i].ready[0], &h[j].ready[0]
	return a.Time.Before(b.Time) || a.Time.Equal(b.Time) && a.World < b.World
}

func (h *byNextEntry) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// Span is how much is recorded of one world.
type Span struct {
	World    string
	From, To time.Time
	// Bytes is the size of the recording, before compression.
	Bytes int64
}

// Worlds lists the worlds that have a recording, or only the one that is named. It ends at the first error.
func (a *Archive) Worlds(ctx context.Context, world string) iter.Seq2[Span, error] {
	return func(yield func(Span, error) bool) {
		for r, err := range a.core().Recordings(ctx, world) {
			if err != nil {
				yield(Span{}, err)
				return
			}
			if n := len(r.Segments); n > 0 && !yield(Span{r.World, r.Segments[0].From.Time.UTC(), r.Segments[n-1].To.Time.UTC(), r.Bytes()}, nil) {
				return
			}
		}
	}
}
