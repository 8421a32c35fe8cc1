package driver

import (
	"math"

	"github.com/greenroom/greenroom/internal/codec"
)

// trackedTable is a table of a live component, with the cursor from which checkpoints read its changes.
type trackedTable struct {
	codec.TableField
	cursor   codec.Cursor
	shown    string  // empty until name has been called
	rowBytes float64 // about how large a stored row is; 0 until there is one

	// The checkpoint in flight counts here what it encodes. The world reads that once the checkpoint has ended.
	encodedRows, encodedBytes int
}

// name returns the table's field as people see it.
func (t *trackedTable) name() string {
	if t.shown == "" {
		t.shown = codec.ShowPath(t.Path)
	}
	return t.shown
}

// frozenTable is the rows of a table whose component is not live.
type frozenTable struct {
	rows  codec.Rows
	bytes int64 // about
}

// trackTables begins to watch the tables of a component that was made from saved, which may be zero.
func trackTables(value any, saved Saved) (tables []*trackedTable) {
	for _, field := range codec.Tables(value) {
		table := &trackedTable{TableField: field, cursor: field.Table.Watch()}
		if rows := field.Table.Len(); rows > 0 {
			table.rowBytes = float64(batchBytes(saved.Tables[field.Path])+saved.frozen[field.Path].bytes) / float64(rows)
		}
		tables = append(tables, table)
	}
	return tables
}

// replaced reports whether game code has assigned another table to the field.
func (t *trackedTable) replaced() bool { return !t.cursor.Watches(t.Table) }

func (t *trackedTable) watchFromNow() {
	if t.replaced() {
		t.cursor.Close()
		t.cursor = t.Table.Watch()
	}
	t.cursor.Clear()
}

func (t *trackedTable) takeAll() codec.Rows {
	t.watchFromNow()
	return measuredRows{t.Table.Freeze(), t}
}

func (t *trackedTable) takeChanged() codec.Rows { return measuredRows{t.cursor.Take(), t} }

func (t *trackedTable) bytes() int64 {
	rows := t.Table.Len()
	if t.rowBytes == 0 && rows > 0 {
		t.sample()
	}
	return int64(math.Round(t.rowBytes * float64(rows)))
}

func (t *trackedTable) changedBytes(all bool) int64 {
	if all || t.replaced() {
		return t.bytes()
	}
	return int64(t.rowBytes * float64(t.cursor.Count()))
}

// sample measures the first rows of a table that no checkpoint has measured. A row that cannot be saved is left to the checkpoint.
func (t *trackedTable) sample() {
	const sampled = 8
	rows, bytes := 0, 0
	t.Table.(codec.TableStorage).Visit(func(key, row any) bool {
		keyData, _ := codec.Marshal(key)
		rowData, _ := codec.Marshal(row)
		rows, bytes = rows+1, bytes+len(keyData)+len(rowData)
		return rows < sampled
	})
	t.rowBytes = float64(max(bytes, rows)) / float64(rows)
}

// learn weighs what a checkpoint has encoded by its share of the table. Rows that change often may be the large ones, so the
// result is kept below what the whole world takes in the store.
func (t *trackedTable) learn(storedBytes int64) {
	if rows := float64(t.Table.Len()); t.encodedRows > 0 && rows > 0 {
		measured := float64(t.encodedBytes) / float64(t.encodedRows)
		t.rowBytes += (measured - t.rowBytes) * min(1, float64(t.encodedRows)/rows)
		t.rowBytes = min(t.rowBytes, max(float64(storedBytes)/rows, 1))
	}
	t.encodedRows, t.encodedBytes = 0, 0
}

// measuredRows tells its table how large the rows turn out to be.
type measuredRows struct {
	codec.Rows
	table *trackedTable
}

func (m measuredRows) Encode(maxBytes int, yield func(codec.RowBatch) error) error {
	return m.Rows.Encode(maxBytes, func(batch codec.RowBatch) error {
		m.table.encodedRows += batch.PutCount()
		m.table.encodedBytes += len(batch.Put)
		return yield(batch)
	})
}

func batchBytes(batches []codec.RowBatch) (bytes int64) {
	for _, batch := range batches {
		bytes += int64(len(batch.Put))
	}
	return bytes
}

// tableBytes returns about how much of a state is not in its Data.
func (s Saved) tableBytes() (bytes int64) {
	for _, batches := range s.Tables {
		bytes += batchBytes(batches)
	}
	for _, table := range s.frozen {
		bytes += table.bytes
	}
	return bytes
}

// tableBytes returns about how large the tables of the live components are.
func (s *set) tableBytes() (bytes int64) {
	for _, c := range s.live {
		for _, table := range c.tables {
			bytes += table.bytes()
		}
	}
	return bytes
}

// eachTable visits the tables of all live components.
func (w *World) eachTable(visit func(*trackedTable)) {
	if !w.game.hasTables {
		return
	}
	each := func(s *set) {
		for _, c := range s.live {
			for _, table := range c.tables {
				visit(table)
			}
		}
	}
	each(&w.components)
	for _, p := range w.players {
		each(&p.profile)
		each(&p.pawn)
	}
}
