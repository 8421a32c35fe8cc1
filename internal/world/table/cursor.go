package table

import (
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
)

// cursor is a codec.Cursor. No key is both changed and deleted.
type cursor[K comparable, V any] struct {
	store   *store[K, V] // nil once closed
	changed slotSet
	deleted Table[K, struct{}] // not a map, which would lose a NaN, and has no order
	bySlot  bool               // it serves a Follower, so a deleted row stays in changed, and deleted is not used
}

func (c *cursor[K, V]) noteAdded(key K) { c.deleted.Delete(key) }

func (c *cursor[K, V]) noteDeleted(key K, at slot) {
	if c.bySlot {
		c.changed.add(at)
		return
	}
	c.changed.remove(at.page(), at.bit())
	c.deleted.Set(key, struct{}{})
}

func (c *cursor[K, V]) Watches(table codec.Table) bool {
	t, ok := table.(*Table[K, V])
	return ok && c.store != nil && t.store == c.store
}

func (c *cursor[K, V]) Count() int { return c.changed.count + c.deleted.Len() }

func (c *cursor[K, V]) Take() codec.Rows {
	if c.store == nil {
		return &changes[K, V]{rules: rulesOf[K, V]()}
	}
	c.store.settle()
	taken := &changes[K, V]{rules: c.store.rules, rows: make([]row[K, V], 0, c.changed.count), deleted: c.deleted}
	c.changed.sortPages()
	for at := range c.changed.all {
		taken.rows = append(taken.rows, *c.store.pages.row(at))
	}
	c.Clear()
	return taken
}

func (c *cursor[K, V]) Clear() {
	if c.store != nil {
		c.store.settle()
	}
	c.changed.clear()
	c.deleted = Table[K, struct{}]{}
}

func (c *cursor[K, V]) Close() {
	if c.store != nil {
		c.store.cursors = slices.DeleteFunc(c.store.cursors, func(other *cursor[K, V]) bool { return other == c })
	}
	*c = cursor[K, V]{}
}
