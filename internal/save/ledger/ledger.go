// Package ledger decides which writes and reads may run. It does no I/O and reads no clock: an event goes in, and
// effects come out.
package ledger

import (
	"container/list"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// Lanes that belong to no key borrow spaces that no store has.
const (
	spaceGlobal  saveload.Space = 254 // the one lane that all saves share in ScopeGlobal
	spaceErasing saveload.Space = 255 // a lane for each user's erases
)

// Ledger orders writes of type W and reads of type R. Each busy key has a lane, in which its writes stand in order of
// acceptance. A write joins all its lanes at once, so no two writes can wait for each other.
//
// Invariants: a write runs exactly while it is first in all its lanes. No lane is empty. Each lane of a user holds all
// of that user's erases.
type Ledger[W, R any] struct {
	options   saveload.Options
	mergeable func(older, newer W) bool
	lanes     map[saveload.Key]*lane[W]
	erases    int
	reads     list.List // of *read[W, R], in order of deadline
	effects   []Effect[W, R]
}

type lane[W any] struct {
	key     saveload.Key
	entries []*Entry[W]
	first   [1]*Entry[W] // most lanes never hold more
	saves   int          // the entries that have a policy
}

func (l *lane[W]) last() *Entry[W] { return l.entries[len(l.entries)-1] }

// Entry is an accepted write's place in the ledger.
type Entry[W any] struct {
	write  W
	lanes  []*lane[W]
	first  [1]*lane[W]
	ahead  int // lanes in which it is not yet first
	save   bool
	latest bool
	erase  bool
	reads  []*list.Element // that wait for it, oldest first
}

type read[W, R any] struct {
	value    R
	deadline time.Time
	behind   *Entry[W]
}

// Kind says what an effect asks for.
type Kind uint8

// The kinds of effect.
const (
	Start  Kind = iota // run Write, and pass Entry to End afterwards
	Merge              // Write will never start: the write being submitted has taken its place
	Serve              // run Read
	Expire             // fail Read, which has waited too long
)

// Effect is something that the ledger's owner must do. A list of effects is valid until the next call.
type Effect[W, R any] struct {
	Kind  Kind
	Write W
	Entry *Entry[W]
	Read  R
}

// New returns an empty ledger. The options must have their defaults filled in. mergeable says whether one Latest write to
// a single key can stand in for an older one.
func New[W, R any](options saveload.Options, mergeable func(older, newer W) bool) *Ledger[W, R] {
	return &Ledger[W, R]{options: options, mergeable: mergeable, lanes: map[saveload.Key]*lane[W]{}}
}

// Idle reports whether nothing runs or waits.
func (l *Ledger[W, R]) Idle() bool { return len(l.lanes) == 0 }

// Submit accepts a write to one or more different keys, or refuses it. A write with no policy, such as a claim, is
// outside the scope and the limits: it always queues, and gets no other write rejected.
func (l *Ledger[W, R]) Submit(write W, keys []saveload.Key, policy saveload.Policy) ([]Effect[W, R], error) {
	l.reset()
	latest := policy == saveload.Latest && len(keys) == 1
	if latest && l.merge(write, keys[0]) {
		return l.effects, nil
	}
	global := policy != 0 && l.options.Scope == saveload.ScopeGlobal
	if err := l.admit(keys, policy, global); err != nil {
		return nil, err
	}
	entry := &Entry[W]{write: write, save: policy != 0, latest: latest}
	for _, key := range keys {
		l.join(entry, key)
	}
	if global {
		l.join(entry, saveload.Key{Space: spaceGlobal})
	}
	l.startIfFirst(entry)
	return l.effects, nil
}

func (l *Ledger[W, R]) merge(write W, key saveload.Key) bool {
	busy := l.lanes[key]
	if busy == nil {
		return false
	}
	older := busy.last()
	if !older.latest || older.ahead == 0 || !l.mergeable(older.write, write) {
		return false
	}
	l.effects = append(l.effects, Effect[W, R]{Kind: Merge, Write: older.write})
	older.write = write
	return true
}

func (l *Ledger[W, R]) admit(keys []saveload.Key, policy saveload.Policy, global bool) error {
	if policy == 0 {
		return nil
	}
	for _, key := range keys {
		busy := l.laneAhead(key)
		switch {
		case busy == nil:
		case policy == saveload.Reject && busy.saves > 0:
			return &saveload.Error{Key: key, Err: saveload.ErrSaveInFlight}
		case len(busy.entries) > l.options.MaxWaitingPerSlot:
			return &saveload.Error{Key: key, Err: fmt.Errorf("%w: %d saves are waiting for it, which is MaxWaitingPerSlot",
				saveload.ErrOverloaded, l.options.MaxWaitingPerSlot)}
		}
	}
	if global && policy == saveload.Reject && l.lanes[saveload.Key{Space: spaceGlobal}] != nil {
		return &saveload.Error{Key: keys[0], Err: fmt.Errorf("%w to another slot, and the scope is global", saveload.ErrSaveInFlight)}
	}
	return nil
}

// Erase accepts a write that runs after all accepted writes to a user's keys, and before all later ones.
func (l *Ledger[W, R]) Erase(write W, user string) []Effect[W, R] {
	l.reset()
	var keys []saveload.Key
	for key := range l.lanes {
		if key.User == user && key.Space < spaceGlobal {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, headrules.Compare)
	entry := &Entry[W]{write: write, erase: true}
	for _, key := range append(keys, erasingKey(user)) {
		l.join(entry, key)
	}
	l.erases++
	l.startIfFirst(entry)
	return l.effects
}

func erasingKey(user string) saveload.Key {
	return saveload.Key{Space: spaceErasing, Slot: saveload.Slot{User: user}}
}

// laneAhead returns the lane of the writes that a newcomer to key must follow, or nil.
func (l *Ledger[W, R]) laneAhead(key saveload.Key) *lane[W] {
	if busy := l.lanes[key]; busy != nil || l.erases == 0 || key.Space == spaceGlobal {
		return busy
	}
	return l.lanes[erasingKey(key.User)]
}

func (l *Ledger[W, R]) join(entry *Entry[W], key saveload.Key) {
	own := l.laneAhead(key)
	if own == nil || own.key.Space != key.Space {
		erasing := own
		own = &lane[W]{key: key}
		own.entries = own.first[:0]
		l.lanes[key] = own
		if erasing != nil {
			for _, erase := range erasing.entries {
				own.add(erase)
			}
		}
	}
	own.add(entry)
}

func (l *lane[W]) add(entry *Entry[W]) {
	if len(l.entries) > 0 {
		entry.ahead++
	}
	if entry.save {
		l.saves++
	}
	if entry.lanes == nil {
		entry.lanes = entry.first[:0]
	}
	l.entries, entry.lanes = append(l.entries, entry), append(entry.lanes, l)
}

func (l *Ledger[W, R]) startIfFirst(entry *Entry[W]) {
	if entry.ahead == 0 {
		l.effects = append(l.effects, Effect[W, R]{Kind: Start, Write: entry.write, Entry: entry})
	}
}

// End frees the keys of a write that was started.
func (l *Ledger[W, R]) End(entry *Entry[W]) []Effect[W, R] {
	l.reset()
	for _, waiting := range entry.reads {
		l.effects = append(l.effects, Effect[W, R]{Kind: Serve, Read: l.reads.Remove(waiting).(*read[W, R]).value})
	}
	if entry.erase {
		l.erases--
	}
	for _, own := range entry.lanes {
		if entry.save {
			own.saves--
		}
		own.first[0], own.entries[0], own.entries = nil, nil, own.entries[1:]
		if len(own.entries) == 0 {
			delete(l.lanes, own.key)
			continue
		}
		own.entries[0].ahead--
		l.startIfFirst(own.entries[0])
	}
	return l.effects
}

// Read serves a read once the writes to its key that were accepted before it have ended. It holds up no later write.
func (l *Ledger[W, R]) Read(value R, key saveload.Key, now time.Time) []Effect[W, R] {
	l.reset()
	if busy := l.laneAhead(key); busy != nil {
		behind := busy.last()
		waiting := &read[W, R]{value: value, deadline: now.Add(l.options.LoadWait), behind: behind}
		behind.reads = append(behind.reads, l.reads.PushBack(waiting))
	} else {
		l.effects = append(l.effects, Effect[W, R]{Kind: Serve, Read: value})
	}
	return l.effects
}

// Deadline returns when the oldest waiting read expires.
func (l *Ledger[W, R]) Deadline() (_ time.Time, waiting bool) {
	if oldest := l.reads.Front(); oldest != nil {
		return oldest.Value.(*read[W, R]).deadline, true
	}
	return time.Time{}, false
}

// Expire gives up on the reads whose deadline is not after now.
func (l *Ledger[W, R]) Expire(now time.Time) []Effect[W, R] {
	l.reset()
	for deadline, ok := l.Deadline(); ok && !deadline.After(now); deadline, ok = l.Deadline() {
		oldest := l.reads.Remove(l.reads.Front()).(*read[W, R])
		behind := oldest.behind
		behind.reads[0], behind.reads = nil, behind.reads[1:]
		l.effects = append(l.effects, Effect[W, R]{Kind: Expire, Read: oldest.value})
	}
	return l.effects
}

func (l *Ledger[W, R]) reset() {
	clear(l.effects)
	l.effects = l.effects[:0]
}
