package runtime

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// RowQuery asks for a page of a table in one of a world's own components.
type RowQuery struct {
	// Table is a [TableInfo.Field] of the Component.
	Component, Table string
	// At is the Next or the Previous of an earlier page, or empty for the first page.
	At string
	// Key, if At is empty, makes the page begin at this key, or at the next that exists. The table's keys must be whole numbers or text.
	Key string
}

// RowPage is up to 50 rows of a table, for people to look at, in the order of their keys.
type RowPage struct {
	Rows []Row
	// Previous and Next are the places of the pages beside this one. Each is empty if there is no such page.
	Previous, Next string
	// Total counts the table's rows, and Before those before this page. Only [World.Rows] sets them.
	Total, Before int
	// Checkpoint says which one was read. Only [Runtime.StoredRows] sets it.
	Checkpoint saveload.Info
}

// Row is a row of a table, with its key as JSON.
type Row struct {
	Key   json.RawMessage
	Value Excerpt
}

// Rows returns a page of a table of a running world, which takes about as long for a large table as for a small one. It does not wake
// the world, and its error matches saveload.ErrNotFound if that is not running. It counts toward Limits.Commands.
func (w *World) Rows(ctx context.Context, query RowQuery) (RowPage, error) {
	q, err := query.parse()
	if err != nil {
		return RowPage{}, err
	}
	page, err := askWorld(ctx, w, &messages.ReadRows{Query: q})
	if err != nil {
		return RowPage{}, err
	}
	return rowPageOf(page)
}

// StoredRows returns a page of a table in a world's newest checkpoint. It reads only the store, and goes through the whole
// checkpoint, of which it holds a few MiB at a time.
func (rt *Runtime) StoredRows(ctx context.Context, name string, query RowQuery) (RowPage, error) {
	q, err := query.parse()
	if err != nil {
		return RowPage{}, err
	}
	return readStored(ctx, rt, name, 0, func(s *chain.Snapshot, outline *driver.Outline) (RowPage, error) {
		stored, err := outline.ReadRows(ctx, q)
		if err != nil {
			return RowPage{}, err
		}
		page, err := rowPageOf(stored)
		page.Checkpoint = s.Info
		return page, err
	})
}

// The place of a page is one of these letters, and then its key in base64.
const forwardMark, backwardMark = "f", "b"

func (query RowQuery) parse() (driver.RowQuery, error) {
	q := driver.RowQuery{Component: query.Component, Field: query.Table}
	if query.At == "" {
		q.Typed = query.Key
		return q, nil
	}
	mark := query.At[:1]
	key, err := base64.RawURLEncoding.DecodeString(query.At[1:])
	if err == nil {
		_, err = codec.ToJSON(key) // it checks that the key is CBOR
	}
	q.Key, q.Backward = key, mark == backwardMark
	return q, invalidUnless(err == nil && (mark == forwardMark || mark == backwardMark), "%.64q is not the place of a page", query.At)
}

func rowPageOf(p driver.RowPage) (RowPage, error) {
	place := func(mark string, key []byte) string {
		if len(key) == 0 {
			return ""
		}
		return mark + base64.RawURLEncoding.EncodeToString(key)
	}
	page := RowPage{Previous: place(backwardMark, p.Previous), Next: place(forwardMark, p.Next), Total: p.Total, Before: p.Before}
	for _, row := range p.Rows {
		key, err := codec.ToJSON(row.Key)
		if err != nil {
			return RowPage{}, fmt.Errorf("%w: a table's key: %w", saveload.ErrCorrupt, err)
		}
		page.Rows = append(page.Rows, Row{Key: key, Value: excerptOf(row.Row)})
	}
	return page, nil
}
