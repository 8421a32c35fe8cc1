package codec

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// RowBatch is some changes to a table. Either part may be nil, and no key is in both.
type RowBatch struct {
	Put     []byte // a CBOR map of key to row
	Deleted []byte // a CBOR array of keys
}

// open validates the batch, and returns a reader for each part, which stands at its first key.
func (b RowBatch) open() (put, deleted batchPart, err error) {
	if put, err = openPart(b.Put, majorMap); err != nil {
		return put, deleted, fmt.Errorf("%w: the rows of a batch: %w", ErrMismatch, err)
	}
	if deleted, err = openPart(b.Deleted, majorArray); err != nil {
		return put, deleted, fmt.Errorf("%w: the deleted keys of a batch: %w", ErrMismatch, err)
	}
	return put, deleted, nil
}

type batchPart struct {
	reader
	count int
}

func openPart(data []byte, major byte) (batchPart, error) {
	if len(data) == 0 {
		return batchPart{}, nil
	}
	if err := validator.Wellformed(data); err != nil {
		return batchPart{}, err
	}
	r := reader{data: data}
	if r.major() != major {
		return batchPart{}, errors.New("the save holds " + r.describe())
	}
	count := int(r.head())
	return batchPart{r, count}, nil
}

// EachRow calls put for each row of b, and then deleted for each deleted key, with parts of b's own bytes. It calls
// neither unless the whole batch is well formed. A nil function skips its part.
func EachRow(b RowBatch, put func(key, row []byte) error, deleted func(key []byte) error) error {
	rows, keys, err := b.open()
	for i := 0; err == nil && put != nil && i < rows.count; i++ {
		err = put(rows.item(), rows.item())
	}
	for i := 0; err == nil && deleted != nil && i < keys.count; i++ {
		err = deleted(keys.item())
	}
	return err
}

// rowShapes returns the shapes of a table's keys and rows, or why they cannot be saved.
func rowShapes[K, V any]() (key, row *root, err error) {
	k, v := rootOf(reflect.TypeFor[K]()), rootOf(reflect.TypeFor[V]())
	return k, v, errors.Join(k.strict, v.strict)
}

// ReadBatch calls deleted for each deleted key of b, and then put for each row. The row's memory is put's to keep.
//
// It reports whether any key is outdated, which means that it would now be saved as other bytes than b has for it. If normal
// is not nil, it gives the form in which a key would be saved, as [Keys.Normal] does.
func ReadBatch[K, V any](b RowBatch, normal func(K) K, deleted func(K), put func(K, *V)) (outdated bool, err error) {
	keyShape, rowShape, err := rowShapes[K, V]()
	if err != nil {
		return false, err
	}
	rows, keys, err := b.open()
	if err != nil {
		return false, err
	}
	checker := newKeyChecker(keyShape, normal)
	key, row := new(K), new(V)
	keyValue, rowValue := reflect.ValueOf(key).Elem(), reflect.ValueOf(row).Elem()
	d := decoder{reader: keys.reader}
	for range keys.count {
		start := d.at
		keyValue.SetZero()
		if err := d.value(keyShape.shape, keyValue); err != nil {
			return false, err.under("table[key]")
		}
		outdated = outdated || checker.applies(d.data[start]) && checker.isOutdated(key, d.data[start:])
		deleted(*key)
	}
	d = decoder{reader: rows.reader}
	hasLayouts := keyShape.layout != nil && rowShape.layout != nil
	for range rows.count {
		start := d.at
		if !hasLayouts || !keyShape.layout.load(&d.reader, unsafe.Pointer(key)) || !rowShape.layout.load(&d.reader, unsafe.Pointer(row)) {
			d.at = start
			if err := d.pair(keyShape.shape, rowShape.shape, keyValue, rowValue); err != nil {
				return false, err.under("table")
			}
		}
		outdated = outdated || checker.applies(d.data[start]) && checker.isOutdated(key, d.data[start:])
		put(*key, row)
	}
	return outdated, nil
}

// BatchWriter encodes rows and deleted keys, and yields a batch whenever it has enough of them.
type BatchWriter[K, V any] struct {
	key, row           *root
	maxBytes           int
	yield              func(RowBatch) error
	put, deleted       encoder
	buffer             *[]byte // what put.out came from, until the next Flush
	putCount, keyCount int
}

// NewBatchWriter fails if a K or a V cannot be saved.
func NewBatchWriter[K, V any](maxBytes int, yield func(RowBatch) error) (*BatchWriter[K, V], error) {
	key, row, err := rowShapes[K, V]()
	return &BatchWriter[K, V]{key: key, row: row, maxBytes: maxBytes, yield: yield}, err
}

// rowBuffers holds the *[]byte in which batches are put together. Growing a new one would cost several times its size.
var rowBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Put adds a row.
func (w *BatchWriter[K, V]) Put(key *K, row *V) error {
	if w.buffer == nil {
		w.buffer = rowBuffers.Get().(*[]byte)
		w.put.out = (*w.buffer)[:0]
	}
	if w.key.layout != nil && w.row.layout != nil {
		w.put.out = w.row.layout.save(w.key.layout.save(w.put.out, unsafe.Pointer(key)), unsafe.Pointer(row))
	} else if _, err := w.put.pair(w.key.shape, w.row.shape, reflect.ValueOf(key).Elem(), reflect.ValueOf(row).Elem(), (*encoder).row); err != nil {
		return err.under("table")
	}
	w.putCount++
	return w.flushIfFull()
}

// Delete adds the key of a deleted row.
func (w *BatchWriter[K, V]) Delete(key *K) error {
	if err := w.deleted.value(w.key.shape, reflect.ValueOf(key).Elem()); err != nil {
		return err.under("table[key]")
	}
	w.keyCount++
	return w.flushIfFull()
}

func (w *BatchWriter[K, V]) flushIfFull() error {
	if len(w.put.out)+len(w.deleted.out) < w.maxBytes {
		return nil
	}
	return w.Flush()
}

// Flush yields what is left, if anything is.
func (w *BatchWriter[K, V]) Flush() error {
	if w.putCount+w.keyCount == 0 {
		return nil
	}
	batch := RowBatch{Put: withHead(majorMap, w.putCount, w.put.out), Deleted: withHead(majorArray, w.keyCount, w.deleted.out)}
	if w.buffer != nil {
		*w.buffer = w.put.out
		rowBuffers.Put(w.buffer)
	}
	w.buffer, w.put.out, w.deleted.out = nil, nil, w.deleted.out[:0]
	w.putCount, w.keyCount = 0, 0
	return w.yield(batch)
}

func withHead(major byte, count int, items []byte) []byte {
	if count == 0 {
		return nil
	}
	return slices.Concat(appendHead(nil, major, uint64(count)), items)
}

// Splice returns data with the map at path, which is that of a TableField, replaced by the result of applying the
// batches to it in order. It needs no Go type, and gives the bytes that Marshal would. It matches keys by their bytes, so
// all the batches must encode them in the same way: see [Table.HasOutdatedKeys].
func Splice(data []byte, path string, batches []RowBatch) ([]byte, error) {
	start, end, err := findTable(data, path)
	if err != nil {
		return nil, err
	}
	if data[start] != cborNull {
		batches = slices.Concat([]RowBatch{{Put: data[start:end]}}, batches)
	}
	rows, err := mergeBatches(batches)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", ShowPath(path), err)
	}
	const longestHead = 9
	size := len(data) - (end - start) + longestHead
	for _, r := range rows {
		size += len(r.key) + len(r.row)
	}
	out := append(make([]byte, 0, size), data[:start]...)
	out = appendHead(out, majorMap, uint64(len(rows)))
	for _, r := range rows {
		out = append(append(out, r.key...), r.row...)
	}
	return append(out, data[end:]...), nil
}

// findTable returns where in data the item at path lies.
func findTable(data []byte, path string) (start, end int, err error) {
	if err := validator.Wellformed(data); err != nil {
		return 0, 0, fmt.Errorf("%w: the save is not CBOR: %w", ErrMismatch, err)
	}
	r := reader{data: data}
	if r.skip(scopePrefix) {
		r.skip(sharedPrefix)
	}
	keys, found := splitPath(path)
	for _, key := range keys {
		found = found && r.enterField(key)
	}
	if !found {
		return 0, 0, fmt.Errorf("%w: the save has no table %s", ErrMismatch, ShowPath(path))
	}
	start = r.at
	return start, start + len(r.item()), nil
}

// enterField moves to the value under key in the next item, if that is a map and has the key.
func (r *reader) enterField(key []byte) bool {
	if r.major() != majorMap {
		return false
	}
	for range r.head() {
		if bytes.Equal(r.item(), key) {
			return true
		}
		r.item()
	}
	return false
}

// encodedRow is one change in a batch. Its row is nil if the key was deleted.
type encodedRow struct {
	key, row []byte
	batch    int
}

// mergeBatches returns the rows that are left after the batches, in the order of their keys' bytes.
func mergeBatches(batches []RowBatch) ([]encodedRow, error) {
	var changes []encodedRow
	for i, batch := range batches {
		put := func(key, row []byte) error {
			changes = append(changes, encodedRow{key, row, i})
			return nil
		}
		if err := EachRow(batch, put, func(key []byte) error { return put(key, nil) }); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(changes, func(a, b encodedRow) int {
		if order := bytes.Compare(a.key, b.key); order != 0 {
			return order
		}
		return a.batch - b.batch
	})
	rows := changes[:0]
	for i, change := range changes {
		replaced := i+1 < len(changes) && bytes.Equal(changes[i+1].key, change.key)
		if replaced && changes[i+1].batch == change.batch {
			return nil, fmt.Errorf("%w: a batch has the key %s twice", ErrMismatch, showItem(change.key))
		}
		if !replaced && change.row != nil {
			rows = append(rows, change)
		}
	}
	return rows, nil
}

// PutCount returns how many rows a batch that this package has encoded puts.
func (b RowBatch) PutCount() int {
	if len(b.Put) == 0 {
		return 0
	}
	r := reader{data: b.Put}
	return int(r.head())
}
