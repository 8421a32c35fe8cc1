package driver

import (
	"errors"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/saveload"
)

// sizing is how the growth guard knows the size of its world.
type sizing uint8

const (
	// estimating costs a command no encoding. Only a checkpoint shows what has happened to plain fields, to the size of rows
	// and to pawns.
	estimating sizing = iota
	// measuring is for a world that is near or past Limits.WorldBytes, or may be. It is measured before and after each command.
	measuring
	// unsavable is measuring, for a world whose last checkpoint had a record that was too large. Only in this state does the size
	// of a single record get a command refused, so a world whose checkpoints succeed never sees that refusal.
	unsavable
)

// measurableTable is the part of a table that keeps its exact size.
type measurableTable interface {
	Measure(maxRowBytes int64) (bytes, excess int64)
	StopMeasuring()
}

// sizeMargin is how far a world must be from Limits.WorldBytes to go back to estimates. The first measurement encodes every row,
// and the margin keeps that rare.
func (l *Limits) sizeMargin() int64 { return l.WorldBytes / 8 }

// CheckpointFailed tells the growth guard why a checkpoint was not stored. It is no input, since the guard's refusals are recorded.
func (w *World) CheckpointFailed(err error) {
	if errors.Is(err, saveload.ErrTooLarge) {
		w.guard.sizing = unsavable
	}
}

// noteCheckpoint follows a checkpoint that was stored. The estimate of a table can be far too low if its rows differ in size, so
// a world that takes more than its limit in the store is measured, and again whenever that has grown by the margin.
func (w *World) noteCheckpoint(storedBytes int64) {
	g, limits := &w.guard, &w.host.Limits
	if g.sizing == unsavable {
		g.sizing, g.excess = measuring, 0
	}
	g.leastStored = min(g.leastStored, storedBytes)
	if storedBytes > limits.WorldBytes && storedBytes-g.leastStored > limits.sizeMargin() {
		g.sizing, g.leastStored = measuring, storedBytes
	}
	w.doubtEstimate(w.size())
}

// doubtEstimate has the world measured from the next command on, if an estimate of its size is past the limit.
func (w *World) doubtEstimate(bytes int64) {
	if bytes > w.host.Limits.WorldBytes && w.guard.sizing == estimating {
		w.guard.sizing = measuring
	}
}

// measureBeforeCommand goes back to estimates if the world turns out to be well within its limit.
func (w *World) measureBeforeCommand() {
	g, limits := &w.guard, &w.host.Limits
	if g.sizing == estimating {
		return
	}
	w.measure()
	if g.sizing == measuring && w.size() < limits.WorldBytes-limits.sizeMargin() {
		g.sizing = estimating
		w.eachTable(func(t *trackedTable) { t.Table.(measurableTable).StopMeasuring() })
	}
}

// measure replaces the estimates by exact sizes. It encodes the fields of every component, and the rows that have changed. It
// must not run inside game code.
func (w *World) measure() {
	m := measurement{maxRecordBytes: w.host.Limits.entryBytes()}
	if !w.host.Ephemeral {
		_ = w.eachSet(func(_ Holder, s *set) error { // only this function could fail
			m.addSet(s)
			return nil
		})
		w.guard.captured = m.bytes + rowOverhead*int64(len(w.seats)) - w.components.tableBytes()
	}
	if w.guard.sizing != unsavable {
		return
	}
	for _, p := range w.players {
		if !p.private {
			m.addProfile(&p.profile)
		}
	}
	w.guard.excess = m.excess
}

// measurement sums the size of a checkpoint's components, and what single records take beyond maxRecordBytes.
type measurement struct{ maxRecordBytes, bytes, excess int64 }

func (m *measurement) addSet(s *set) {
	for _, c := range s.live {
		fields := encodedSize(codec.MarshalWithoutRowsBy, c.value)
		m.bytes += fields
		m.excess += max(0, fields-m.maxRecordBytes)
		for _, table := range c.tables {
			bytes, excess := table.Table.(measurableTable).Measure(m.maxRecordBytes)
			m.bytes, m.excess = m.bytes+bytes, m.excess+excess
			if rows := table.Table.Len(); rows > 0 {
				table.rowBytes = float64(bytes) / float64(rows)
			}
		}
	}
	for _, name := range sortedKeys(s.dormant) {
		m.bytes += int64(len(s.dormant[name].Data)) + s.dormant[name].tableBytes()
	}
}

// addProfile is for a profile that is a record of its own, and so no part of the world's size.
func (m *measurement) addProfile(s *set) {
	var bytes int64
	for _, c := range s.live {
		bytes += encodedSize(codec.MarshalBy, c.value)
	}
	for _, name := range sortedKeys(s.dormant) {
		bytes += int64(len(s.dormant[name].Data))
	}
	m.excess += max(0, bytes-m.maxRecordBytes)
}

// encodedSize returns 0 for a component that cannot be encoded, which the checkpoint reports.
func encodedSize(marshal func(any, func([]byte) []byte) ([]byte, error), component any) (size int64) {
	_, _ = marshal(component, func(data []byte) []byte {
		size = int64(len(data))
		return nil
	})
	return size
}
