package loading

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// maxParallelAssets keeps a large experience from opening thousands of files at once.
const maxParallelAssets = 32

// Library decides when the items that worlds share are raised (read, registered or loaded) and lowered again.
//
// Invariants: a lease holds all that its items need, each after its needs, and gives them up one at a time in reverse; so
// an item is raised after its needs and lowered before them. An item has at most one job.
type Library struct {
	entries map[Item]*entry
	leases  map[LeaseID]*lease
	worlds  users
	reading int
	unread  []*entry
	effects []LibraryEffect
}

// LeaseID names a lease. Its holder chooses it.
type LeaseID struct{ Holder, Number uint64 }

// Value is what raising an item made.
type Value struct {
	Asset   any
	Actions []*driver.Action
}

// Grant is what a lease gives its holder.
type Grant struct {
	Assets  map[string]any
	Actions []*driver.Action // of the features that were asked for, in that order
}

type entryState uint8

const (
	down       entryState = iota // not started, or failed
	queued                       // an asset that waits for its turn to be read
	rising                       // its Raise runs
	cancelling                   // its Raise runs, and was asked to stop when its last user left
	up
	falling // its Lower runs
)

type entry struct {
	item  Item
	state entryState
	value Value
	uses  int
	// watchers are the leases that wait for its job to end, on their way up or down.
	watchers []*lease
}

type lease struct {
	id       LeaseID
	wanted   []Item
	held     []*entry
	missing  []*entry
	forWorld bool
	answered bool
	leaving  bool
}

// Acquire takes a lease on items and all that they need. With forWorld, its features count as active in a world.
func (l *Library) Acquire(id LeaseID, items []Item, forWorld bool) []LibraryEffect {
	if l.entries == nil {
		l.entries, l.leases, l.worlds = map[Item]*entry{}, map[LeaseID]*lease{}, users{}
	}
	taken := &lease{id: id, wanted: items, forWorld: forWorld}
	l.leases[id] = taken
	l.hold(taken, items, map[Item]bool{})
	l.ascend(taken)
	return l.flush()
}

func (l *Library) hold(taken *lease, items []Item, seen map[Item]bool) {
	for _, item := range items {
		if seen[item] {
			continue
		}
		seen[item] = true
		l.hold(taken, item.needs(), seen)
		e := l.entries[item]
		if e == nil {
			e = &entry{item: item}
			l.entries[item] = e
		}
		e.uses++
		l.worlds.count(taken, item, 1)
		taken.held = append(taken.held, e)
		if e.state != up {
			taken.missing = append(taken.missing, e)
			e.watchers = append(e.watchers, taken)
		}
	}
}

// ascend starts whatever a lease can start now, and grants it once nothing is missing.
func (l *Library) ascend(taken *lease) {
	taken.missing = slices.DeleteFunc(taken.missing, func(e *entry) bool { return e.state == up })
	if len(taken.missing) == 0 {
		taken.answered = true
		l.effects = append(l.effects, Granted{Lease: taken.id, Grant: l.grant(taken.held, taken.wanted)})
		return
	}
	var running []string
	for _, e := range taken.missing {
		if e.state == down && !slices.ContainsFunc(e.item.needs(), func(need Item) bool { return l.entries[need].state != up }) {
			l.raise(e)
		}
		if e.state != down && len(running) < 3 {
			running = append(running, e.item.String())
		}
	}
	total := len(taken.held)
	l.effects = append(l.effects, Waiting{Lease: taken.id, Done: total - len(taken.missing), Total: total, For: strings.Join(running, ", ")})
}

func (l *Library) raise(e *entry) {
	var given Grant
	switch {
	case e.item.Feature == nil && l.reading == maxParallelAssets:
		e.state, l.unread = queued, append(l.unread, e)
		return
	case e.item.Feature == nil:
		l.reading++
	case e.item.Level == experience.Loaded:
		given = l.grant(l.closure(e.item, map[Item]bool{}), []Item{e.item.Edition.featureItem(e.item.Feature, experience.Registered)})
	}
	e.state = rising
	l.effects = append(l.effects, Raise{Item: e.item, Given: given})
}

func (l *Library) closure(item Item, seen map[Item]bool) (entries []*entry) {
	for _, need := range item.needs() {
		if !seen[need] {
			seen[need] = true
			entries = append(append(entries, l.closure(need, seen)...), l.entries[need])
		}
	}
	return entries
}

func (l *Library) grant(assetsOf []*entry, actionsOf []Item) (g Grant) {
	for _, e := range assetsOf {
		if e.item.Feature == nil {
			if g.Assets == nil {
				g.Assets = map[string]any{}
			}
			g.Assets[names.Fold(e.item.Asset.Path)] = e.value.Asset
		}
	}
	for _, item := range actionsOf {
		g.Actions = append(g.Actions, l.entries[item].value.Actions...)
	}
	return g
}

// Raised ends a Raise.
func (l *Library) Raised(item Item, value Value, err error) []LibraryEffect {
	e := l.entries[item]
	cancelled := e.state == cancelling
	e.state, e.value = up, value
	if item.Feature == nil {
		l.readNext()
	}
	switch {
	case err == nil && e.uses == 0:
		l.lower(e)
	case err == nil:
		l.wake(e)
	default:
		e.state = down
		// A cancelled attempt fails no lease: those that came after the cancellation get a new attempt.
		if !cancelled {
			l.fail(e, fmt.Errorf("%v: %w", item, err))
		}
		l.wake(e)
	}
	return l.flush()
}

func (l *Library) readNext() {
	l.reading--
	for len(l.unread) > 0 && l.reading < maxParallelAssets {
		next := l.unread[0]
		l.unread = l.unread[1:]
		if next.state == queued {
			l.raise(next)
		}
	}
}

func (l *Library) fail(e *entry, err error) {
	for _, watcher := range e.watchers {
		if !watcher.answered {
			watcher.answered = true
			l.effects = append(l.effects, Granted{Lease: watcher.id, Err: err})
		}
	}
}

// Lowered ends a Lower.
func (l *Library) Lowered(item Item) []LibraryEffect {
	e := l.entries[item]
	e.state, e.value = down, Value{}
	l.wake(e)
	return l.flush()
}

// wake moves on the leases that waited for an entry's job.
func (l *Library) wake(e *entry) {
	watchers := e.watchers
	e.watchers = nil
	if e.uses == 0 {
		delete(l.entries, e.item)
	}
	for _, watcher := range watchers {
		switch {
		case watcher.leaving:
			l.descend(watcher)
		case !watcher.answered:
			if e.state != up {
				e.watchers = append(e.watchers, watcher)
			}
			l.ascend(watcher)
		}
	}
}

// Release gives a lease up, whether or not it was granted.
func (l *Library) Release(id LeaseID) []LibraryEffect {
	given := l.leases[id]
	given.answered, given.leaving = true, true
	for _, e := range given.missing {
		e.watchers = slices.DeleteFunc(e.watchers, func(watcher *lease) bool { return watcher == given })
	}
	l.descend(given)
	return l.flush()
}

func (l *Library) descend(given *lease) {
	for len(given.held) > 0 {
		e := given.held[len(given.held)-1]
		given.held = given.held[:len(given.held)-1]
		e.uses--
		l.worlds.count(given, e.item, -1)
		if e.uses == 0 && l.drop(e) {
			e.watchers = append(e.watchers, given)
			return
		}
	}
	delete(l.leases, given.id)
	l.effects = append(l.effects, Released{Lease: given.id})
}

// drop takes down an entry that has lost its last user, and reports whether a job must end first.
func (l *Library) drop(e *entry) bool {
	switch e.state {
	case down, queued:
		e.state = down
		delete(l.entries, e.item)
		return false
	case rising:
		e.state = cancelling
		l.effects = append(l.effects, Cancel{Item: e.item})
	case up:
		l.lower(e)
	}
	return true
}

func (l *Library) lower(e *entry) {
	e.state = falling
	l.effects = append(l.effects, Lower{Item: e.item, Value: e.value})
}

func (l *Library) flush() []LibraryEffect {
	effects := l.effects
	l.effects = nil
	return effects
}
