package driver

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// maxPageWork ends a page of a live table early once it has encoded so many bytes, since the world waits meanwhile.
const maxPageWork = 1 << 20

// RowQuery asks for a page of a table in one of a world's own components.
type RowQuery struct {
	Component, Field string
	// The page begins at Key, which is CBOR, or with Backward it ends just before it. A nil Key is before all rows.
	Key      []byte
	Backward bool
	// Typed, unless empty, is a number or a text that a person has typed. It takes the place of Key.
	Typed string
}

// RowPage is some rows of a table, in the order of their keys.
type RowPage struct {
	Rows []RowExcerpt
	// Next is the key at which the next page begins, and Previous the one before which the previous page ends. Each is nil if there
	// is no such page.
	Previous, Next []byte
	// Total counts the table's rows, and Before those before this page. Only a live table knows them.
	Total, Before int
}

// RowExcerpt is a row and its key, as CBOR.
type RowExcerpt struct {
	Key []byte
	Row Excerpt
}

// browsable is what a table offers for paging.
type browsable interface {
	codec.TableStorage
	Browse(key any, backward bool, visit func(key, row any) bool) (before int)
}

func (q *RowQuery) errNoTable() error {
	return fmt.Errorf("the table %.64q of the component %.64q is %w", q.Field, q.Component, saveload.ErrNotFound)
}

// ReadRows changes nothing, and takes as long for a large table as for a small one. It calls the marshalers of the game's types.
func (w *World) ReadRows(q RowQuery) (RowPage, error) {
	for _, c := range w.components.live {
		for _, table := range c.tables {
			if c.kind.Name == q.Component && table.name() == q.Field {
				return readLiveRows(table.Table.(browsable), q)
			}
		}
	}
	return RowPage{}, q.errNoTable()
}

func readLiveRows(table browsable, q RowQuery) (RowPage, error) {
	page := RowPage{Total: table.Len()}
	from, err := liveKey(table, &q)
	if err != nil {
		return page, err
	}
	work := 0
	page.Before = table.Browse(from, q.Backward, func(key, row any) bool {
		var keyData, rowData []byte
		keyData, err = codec.Marshal(key)
		if len(page.Rows) == PageItems || work >= maxPageWork {
			page.Next = keyData
			return false
		}
		if err == nil {
			rowData, err = codec.Marshal(row)
		}
		page.Rows, work = append(page.Rows, RowExcerpt{keyData, ExcerptOf(rowData)}), work+len(keyData)+len(rowData)
		return err == nil
	})
	if q.Backward {
		slices.Reverse(page.Rows)
		page.Next = nil
		if page.Before < page.Total {
			page.Next = q.Key
		}
		page.Before -= len(page.Rows)
	}
	if page.Before > 0 {
		page.Previous = q.Key
		if len(page.Rows) > 0 {
			page.Previous = page.Rows[0].Key
		}
	}
	return page, err
}

// liveKey settles the query's Key, and returns it as a pointer to the table's type of key, or nil if there is none.
func liveKey(table browsable, q *RowQuery) (key any, err error) {
	if q.Typed != "" {
		table.Visit(func(first, _ any) bool {
			var example []byte
			example, err = codec.Marshal(first)
			if err == nil {
				q.Key, err = typedKey(q.Typed, example)
			}
			return false
		})
	}
	if err != nil || len(q.Key) == 0 {
		return nil, err
	}
	keyType, _ := table.Types()
	key = reflect.New(keyType).Interface()
	if err := codec.Unmarshal(q.Key, key); err != nil {
		return nil, fmt.Errorf("%w: that is no key of the table %s: %w", saveload.ErrInvalid, q.Field, err)
	}
	return key, nil
}

// The major types of CBOR that people can type a key of.
const (
	cborUnsigned, cborNegative, cborText = 0, 1, 3
)

func majorType(item []byte) byte { return item[0] >> 5 }

// typedKey encodes what a person has typed as a key of the same kind as example.
func typedKey(typed string, example []byte) ([]byte, error) {
	switch majorType(example) {
	case cborText:
		return codec.Marshal(typed)
	case cborUnsigned, cborNegative:
		number, ok := new(big.Int).SetString(typed, 10)
		switch {
		case ok && number.IsInt64():
			return codec.Marshal(number.Int64())
		case ok && number.IsUint64():
			return codec.Marshal(number.Uint64())
		}
		return nil, fmt.Errorf("%w: the keys of this table are whole numbers, and %.64q is none", saveload.ErrInvalid, typed)
	}
	return nil, fmt.Errorf("%w: a key can be looked up only in a table whose keys are whole numbers or text", saveload.ErrInvalid)
}
