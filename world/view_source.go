package world

import (
	"cmp"
	"iter"
	"reflect"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/table"
	"github.com/greenroom/greenroom/internal/world/view"
)

// viewSource is a driver.ViewSource. It takes the rows that may have changed to the index of their groups, which has it
// encode those that somebody watches.
type viewSource[K comparable, V, S any] struct {
	groupIndex[K, V]
	described *patch.View
	rows      viewRows[K, V]
	show      func(K, V) (S, bool)

	// The row that is being encoded lies here, so that reflection need not allocate it.
	key   K
	shown S
}

func (s *viewSource[K, V, S]) Update(o driver.Owner) {
	s.rows.changes(o, func(slot int) {
		if key, value, found := s.rows.row(slot); found {
			s.set(slot, key, value)
		} else {
			s.Remove(slot)
		}
	})
}

func (s *viewSource[K, V, S]) encode(slot int, into *patch.Row) (visible bool) {
	key, value, _ := s.rows.row(slot)
	return s.encodeRow(key, value, into)
}

func (s *viewSource[K, V, S]) encodeRow(key K, value V, into *patch.Row) (visible bool) {
	s.key = key
	s.shown, visible = s.show(key, value)
	if visible {
		into.Encode(s.described, reflect.ValueOf(&s.key).Elem(), reflect.ValueOf(&s.shown).Elem())
	}
	return visible
}

func (s *viewSource[K, V, S]) Close() {
	s.rows.close()
	s.groupIndex.Close()
}

// groupIndex is a [groups], whatever the type of their names.
type groupIndex[K comparable, V any] interface {
	set(slot int, key K, value V)
	Remove(slot int)
	Watch(p *driver.Player, r *view.Reader)
	Sweep()
	Close()
}

type groups[K comparable, V any, G comparable] struct {
	*view.Index[G]
	groupOf func(K, V) G
	watched func(*Player) []G
}

func (g *groups[K, V, G]) set(slot int, key K, value V) { g.Set(slot, g.groupOf(key, value)) }

func (g *groups[K, V, G]) Watch(p *driver.Player, r *view.Reader) {
	for _, name := range g.watched((*Player)(p)) {
		g.Index.Watch(r, name)
	}
}

// viewRows are what a view shows. Each row lies in a numbered slot.
type viewRows[K comparable, V any] interface {
	// changes reports, once each, the slots that may have changed since the last call.
	changes(o driver.Owner, changed func(slot int))
	row(slot int) (key K, value V, found bool)
	close()
	// all walks the rows as game code would, with no regard to slots.
	all(o driver.Owner) iter.Seq2[K, V]
}

type tableRows[T any, K comparable, V any] struct {
	table    func(*T) *Table[K, V]
	follower table.Follower[K, V]
}

// find returns nil if the owner has no such table.
func (t *tableRows[T, K, V]) find(o driver.Owner) *table.Table[K, V] {
	if component, live := o.Find(reflect.TypeFor[T]()).(*T); live {
		if shown := t.table(component); shown != nil {
			return &shown.rows
		}
	}
	return nil
}

func (t *tableRows[T, K, V]) changes(o driver.Owner, changed func(slot int)) {
	t.follower.Changes(t.find(o), changed)
}

func (t *tableRows[T, K, V]) all(o driver.Owner) iter.Seq2[K, V] {
	return cmp.Or(t.find(o), new(table.Table[K, V])).All()
}

func (t *tableRows[T, K, V]) row(slot int) (K, V, bool) { return t.follower.Row(slot) }
func (t *tableRows[T, K, V]) close()                    { t.follower.Close() }

// componentRow is the one row of a view of a component. Nothing tracks a component's changes, so it may always have changed.
type componentRow[T any] struct{ component *T }

func (c *componentRow[T]) changes(o driver.Owner, changed func(slot int)) {
	c.component, _ = o.Find(reflect.TypeFor[T]()).(*T)
	changed(0)
}

func (c *componentRow[T]) all(o driver.Owner) iter.Seq2[struct{}, *T] {
	return func(yield func(struct{}, *T) bool) {
		if component, live := o.Find(reflect.TypeFor[T]()).(*T); live {
			yield(struct{}{}, component)
		}
	}
}

func (c *componentRow[T]) row(int) (struct{}, *T, bool) {
	return struct{}{}, c.component, c.component != nil
}
func (c *componentRow[T]) close() {}

// playerRows are the present players, each of whom may always have changed.
type playerRows struct {
	players []*Player // by slot; nil for a free one
	slots   map[*Player]int
}

func (r *playerRows) changes(o driver.Owner, changed func(slot int)) {
	for slot, p := range r.players {
		if p != nil && !p.Present() {
			delete(r.slots, p)
			r.players[slot] = nil
		}
	}
	free := 0
	for p := range (*World)(o.World).Players() {
		if _, known := r.slots[p]; known {
			continue
		}
		for free < len(r.players) && r.players[free] != nil {
			free++
		}
		if free == len(r.players) {
			r.players = append(r.players, nil)
		}
		r.players[free], r.slots[p] = p, free
	}
	for slot := range r.players {
		changed(slot)
	}
}

func (r *playerRows) row(slot int) (string, *Player, bool) {
	if p := r.players[slot]; p != nil {
		return p.User(), p, true
	}
	return "", nil, false
}

func (r *playerRows) all(o driver.Owner) iter.Seq2[string, *Player] {
	return func(yield func(string, *Player) bool) {
		for p := range (*World)(o.World).Players() {
			if !yield(p.User(), p) {
				return
			}
		}
	}
}

func (r *playerRows) close() {}
