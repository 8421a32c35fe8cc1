package loading

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/experience"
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
	Assets  driver.AssetMap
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
	// assets is what a feature at Loaded may read. It is set when the entry is raised.
	assets *featureAssets
	// watchers are the leases that wait for its job to end, on their way up or down.
	watchers []*lease
}

type lease struct {
	id       LeaseID
	wanted   []Item
	held     []*entry
	missing  backlog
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
	l.ascend(taken, taken.missing.unblockedEntries())
	return l.flush()
}

func (l *Library) hold(taken *lease, items []Item, seen map[Item]bool) {
	for _, item := range items {
		if seen[item] {
			continue
		}
		seen[item] = true
		needs := item.needs()
		l.hold(taken, needs, seen)
		e := l.entries[item]
		if e == nil {
			e = &entry{item: item}
			l.entries[item] = e
		}
		e.uses++
		l.worlds.count(taken, item, 1)
		taken.held = append(taken.held, e)
		if e.state != up {
			taken.missing.add(e, len(taken.held), l.entriesOf(needs))
			e.watchers = append(e.watchers, taken)
		}
	}
}

func (l *Library) entriesOf(items []Item) []*entry {
	entries := make([]*entry, len(items))
	for i, item := range items {
		entries[i] = l.entries[item]
	}
	return entries
}

// ascend starts those of the entries that have no job, and grants the lease once nothing is missing. All that the
// entries need is up.
func (l *Library) ascend(taken *lease, unblocked []*entry) {
	if taken.missing.len() == 0 {
		taken.answered, taken.missing = true, backlog{}
		l.effects = append(l.effects, Granted{Lease: taken.id, Grant: l.grant(taken)})
		return
	}
	for _, e := range unblocked {
		if e.state == down {
			l.raise(e)
		}
	}
	total := len(taken.held)
	l.effects = append(l.effects, Waiting{Lease: taken.id, Done: total - taken.missing.len(), Total: total, For: taken.missing.describe()})
}

func (l *Library) raise(e *entry) {
	raise := Raise{Item: e.item}
	switch {
	case e.item.Feature == nil && l.reading == maxParallelAssets:
		e.state, l.unread = queued, append(l.unread, e)
		return
	case e.item.Feature == nil:
		l.reading++
	case e.item.Level == experience.Loaded:
		e.assets = newFeatureAssets(l.entriesOf(e.item.needs()))
		raise.Assets = driver.Assets{e.assets}
		raise.Actions = l.entries[e.item.Edition.featureItem(e.item.Feature, experience.Registered)].value.Actions
	}
	e.state = rising
	l.effects = append(l.effects, raise)
}

func (l *Library) grant(taken *lease) Grant {
	g := Grant{Assets: assetsAmong(taken.held)}
	for _, item := range taken.wanted {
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
		case watcher.answered:
		case e.state == up:
			l.ascend(watcher, watcher.missing.remove(e))
		default: // its job had started, so all that it needs is up
			e.watchers = append(e.watchers, watcher)
			l.ascend(watcher, []*entry{e})
		}
	}
}

// Release gives a lease up, whether or not it was granted.
func (l *Library) Release(id LeaseID) []LibraryEffect {
	given := l.leases[id]
	given.answered, given.leaving = true, true
	for e := range given.missing.waits {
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
