package simcheck

import (
	"bytes"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
)

const keptPointerAdvice = "A table saves only the rows that Set or Edit has marked, so keep no pointer from Edit for a later call."

// encodedRows holds a table's rows by their encoded keys.
type encodedRows map[string][]byte

// checkRows looks at a component that is about to be captured. If more of a table's rows have changed than it has marked, a
// delta would lose some. A small world is written whole, so the store alone would not show that until the world has grown.
func (w *world) checkRows(value any) {
	live := w.life.LiveComponents()
	i := slices.IndexFunc(live, func(c driver.LiveComponent) bool { return c.Value == value })
	if i < 0 {
		return
	}
	live[i].EachTable(func(table codec.TableField, marked int) {
		before, now := w.tables[table.Table], rowsOf(table.Table)
		if w.tables == nil {
			w.tables = map[codec.Table]encodedRows{}
		}
		w.tables[table.Table] = now
		var changed []string
		for key, row := range now {
			if earlier, found := before[key]; found && !bytes.Equal(earlier, row) {
				changed = append(changed, key)
			}
		}
		if marked < 0 || len(changed) <= marked {
			return
		}
		slices.Sort(changed)
		name := strings.TrimSuffix(simstate.Name(live[i].Place)+"."+codec.ShowPath(table.Path), ".")
		var changes []simstate.Change
		for _, key := range changed {
			changes = append(changes, simstate.Diff(name+"["+strings.Trim(simstate.ShowData([]byte(key)), `"`)+"]", before[key], now[key])...)
		}
		w.failf(StoredIsLive, "in world %s, rows of %s were changed behind its back: %d differ, and it has marked %d.\n%s%s\n%s", w.name, name,
			len(changed), marked, simstate.Contrast(changes, "in the last checkpoint", "now"), w.writerOf(w.name, changes), keptPointerAdvice)
	})
}

func rowsOf(table codec.Table) encodedRows {
	rows := make(encodedRows, table.Len())
	table.(codec.TableStorage).Visit(func(key, row any) bool {
		keyData, _ := codec.Marshal(key) // the checkpoint reports what cannot be saved
		rows[string(keyData)], _ = codec.Marshal(row)
		return true
	})
	return rows
}
