package driver

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/btree"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// A window holds far more than a page, since the deltas may delete many of the rows in it.
const (
	windowRows  = 20_000
	windowBytes = 4 << 20
	// maxPasses bounds how often a checkpoint is read for one page, if the deltas have deleted all that each window held.
	maxPasses = 4
)

// ReadRows returns a page of a stored table. A checkpoint has no index, so this reads all of it, but holds few rows in memory.
func (o *Outline) ReadRows(ctx context.Context, q RowQuery) (RowPage, error) {
	place, found := o.findTable(q.Component, q.Field)
	if !found {
		return RowPage{}, q.errNoTable()
	}
	for pass := 1; ; pass++ {
		w := newRowWindow(q)
		err := o.EachTableBatch(ctx, func(of Place, batch codec.RowBatch) error {
			if of != place {
				return nil
			}
			if err := codec.EachRow(batch, w.put, w.remove); err != nil {
				return fmt.Errorf("%w: %v: %w", saveload.ErrCorrupt, place, err)
			}
			return w.badKey
		})
		if err != nil {
			return RowPage{}, err
		}
		if w.rows.Len() > 0 || w.limit == nil || pass == maxPasses {
			return w.page(), nil
		}
		q.Key, q.Typed = w.beyond(nil), ""
	}
}

func (o *Outline) findTable(component, field string) (Place, bool) {
	if c := o.components[Holder{}][component]; c != nil {
		for path := range c.tablesFrom {
			if codec.ShowPath(path) == field {
				return Place{Component: component, IsTable: true, Path: path}, true
			}
		}
	}
	return Place{}, false
}

// rowWindow follows the rows that are nearest to a query's key through a table's batches. When it is full it drops the farthest
// row, and from then on takes no row that is as far.
//
// Invariant: rows holds every row of the table between the query's key and limit.
type rowWindow struct {
	query  RowQuery
	rows   *btree.BTreeG[RowExcerpt] // the nearest first
	bytes  int
	limit  []byte // the nearest key that was dropped, or nil
	edge   []byte // the farthest key that was kept at that time
	passed bool   // a row was seen on the other side of the query's key
	badKey error  // what was typed is no key of this table
}

func newRowWindow(q RowQuery) *rowWindow {
	w := &rowWindow{query: q}
	w.rows = btree.NewG(16, func(a, b RowExcerpt) bool { return w.nearer(a.Key, b.Key) })
	return w
}

func (w *rowWindow) nearer(a, b []byte) bool {
	if w.query.Backward {
		a, b = b, a
	}
	return compareKeys(a, b) < 0
}

func (w *rowWindow) put(key, row []byte) error {
	if w.query.Typed != "" {
		w.query.Key, w.badKey = typedKey(w.query.Typed, key)
		w.query.Typed = ""
	}
	isBefore := len(w.query.Key) > 0 && compareKeys(key, w.query.Key) < 0
	if isBefore != w.query.Backward {
		w.passed = true
		return nil
	}
	if w.limit != nil && !w.nearer(key, w.limit) {
		return nil
	}
	// The copies keep the window from holding on to whole pieces.
	added := RowExcerpt{Key: bytes.Clone(key), Row: ExcerptOf(row)}
	added.Row.Data = bytes.Clone(added.Row.Data)
	replaced, _ := w.rows.ReplaceOrInsert(added)
	w.bytes += added.bytes() - replaced.bytes()
	for w.rows.Len() > windowRows || w.bytes > windowBytes && w.rows.Len() > 1 {
		dropped, _ := w.rows.DeleteMax()
		kept, _ := w.rows.Max()
		w.limit, w.edge, w.bytes = dropped.Key, kept.Key, w.bytes-dropped.bytes()
	}
	return nil
}

func (w *rowWindow) remove(key []byte) error {
	removed, _ := w.rows.Delete(RowExcerpt{Key: key})
	w.bytes -= removed.bytes()
	return nil
}

func (r RowExcerpt) bytes() int { return len(r.Key) + len(r.Row.Data) }

// beyond returns the key of the query that goes on, in the same direction, after a page of the nearest rows. It is nil at the end.
func (w *rowWindow) beyond(nearest []RowExcerpt) []byte {
	hasMore := len(nearest) > PageItems
	switch {
	case !hasMore && (w.limit == nil || !w.query.Backward):
		return w.limit
	case !w.query.Backward:
		return nearest[PageItems].Key
	case len(nearest) > 0:
		return nearest[min(len(nearest), PageItems)-1].Key
	}
	return w.edge
}

func (w *rowWindow) page() (page RowPage) {
	var nearest []RowExcerpt
	w.rows.Ascend(func(row RowExcerpt) bool {
		nearest = append(nearest, row)
		return len(nearest) <= PageItems
	})
	page.Rows, page.Next = nearest[:min(len(nearest), PageItems)], w.beyond(nearest)
	if w.passed {
		page.Previous = w.query.Key
	}
	if w.query.Backward {
		slices.Reverse(page.Rows)
		page.Previous, page.Next = page.Next, page.Previous
	}
	return page
}

// compareKeys orders encoded numbers and texts as a live table does, and all other keys by their bytes.
func compareKeys(a, b []byte) int {
	switch typeA, typeB := majorType(a), majorType(b); {
	case typeA == cborText && typeB == cborText:
		return bytes.Compare(afterHead(a), afterHead(b))
	case typeA == cborNegative && typeB == cborNegative:
		return bytes.Compare(b, a)
	case typeA == cborNegative || typeB == cborNegative:
		return cmp.Compare(rankOfType(typeA), rankOfType(typeB))
	}
	return bytes.Compare(a, b)
}

func rankOfType(major byte) int {
	if major == cborNegative {
		return -1
	}
	return int(major)
}

// afterHead returns what follows the type and the length of an item.
func afterHead(item []byte) []byte {
	const lengthInOneByte = 24 // the next three stand for 2, 4 and 8 bytes
	head := 1
	if size := int(item[0] & 0x1f); size >= lengthInOneByte {
		head += 1 << (size - lengthInOneByte)
	}
	return item[min(head, len(item)):]
}
