package table

import (
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
)

// frozen is the codec.Rows of a whole table at one instant.
type frozen[K comparable, V any] struct{ contents[K, V] }

func (f *frozen[K, V]) Len() int { return f.index.count }

func (f *frozen[K, V]) Encode(maxBytes int, yield func(codec.RowBatch) error) error {
	w, err := codec.NewBatchWriter[K, V](maxBytes, yield)
	if err != nil {
		return err
	}
	for r := range f.inOrder {
		if err := w.Put(&r.key, &r.value); err != nil {
			return err
		}
	}
	return w.Flush()
}

// changes is the codec.Rows that a cursor took.
type changes[K comparable, V any] struct {
	rules   *rules[K, V]
	rows    []row[K, V] // in no order: sorting is left to the goroutine that encodes
	deleted Table[K, struct{}]
}

func (c *changes[K, V]) Len() int { return len(c.rows) + c.deleted.Len() }

func (c *changes[K, V]) Encode(maxBytes int, yield func(codec.RowBatch) error) error {
	w, err := codec.NewBatchWriter[K, V](maxBytes, yield)
	if err != nil {
		return err
	}
	for _, i := range c.sorted() {
		if err := w.Put(&c.rows[i].key, &c.rows[i].value); err != nil {
			return err
		}
	}
	if c.deleted.store != nil {
		for r := range c.deleted.store.inOrder {
			if err := w.Delete(&r.key); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}

// sorted returns the indexes of the rows in key order. It leaves the rows alone, since others may be reading them.
func (c *changes[K, V]) sorted() []uint32 {
	indexes := make([]uint32, len(c.rows))
	for i := range indexes {
		indexes[i] = uint32(i)
	}
	slices.SortFunc(indexes, func(a, b uint32) int { return c.rules.Compare(c.rows[a].key, c.rows[b].key) })
	return indexes
}
