package driver

import (
	"github.com/greenroom/greenroom/internal/codec"
)

// selection is the rows that a checkpoint writes: those that have changed, or all.
type selection struct {
	seats      rowChanges[Seat, string]
	private    rowChanges[PrivateRow, string]
	timers     rowChanges[Timer, uint64]
	replies    rowChanges[Remembered, uint64]
	outbox     rowChanges[Letter, uint64]
	received   rowChanges[ReceivedRow, uint64]
	dropped    []Place
	components []selectedComponent
}

type rowChanges[Row, Key any] struct {
	put     []Row
	deleted []Key
}

type selectedComponent struct {
	*componentRecord
	part   *part
	whole  bool // it replaces all that is stored of the component
	tables []selectedTable
}

type selectedTable struct {
	path  string
	rows  codec.Rows
	whole bool
}

// selectChanged takes the changed rows out of the components' tables.
func (s *selection) selectChanged(components []capturedComponent) {
	for _, c := range components {
		selected := selectedComponent{componentRecord: c.componentRecord, part: c.part, whole: c.replacesAll()}
		for _, table := range c.tables {
			if selected.whole || table.replaced() {
				selected.tables = append(selected.tables, selectedTable{table.Path, table.takeAll(), true})
			} else if table.cursor.Count() > 0 {
				selected.tables = append(selected.tables, selectedTable{table.Path, table.takeChanged(), false})
			}
		}
		s.components = append(s.components, selected)
	}
}

// selectAll freezes the components' tables. A view that goes with a selection of changes must not take the rows again.
func (s *selection) selectAll(components []capturedComponent, take bool) {
	s.components = make([]selectedComponent, len(components))
	for i, c := range components {
		s.components[i] = selectedComponent{componentRecord: c.componentRecord, part: c.part, whole: true}
		for _, table := range c.tables {
			rows := table.Table.Freeze
			if take {
				rows = table.takeAll
			}
			s.components[i].tables = append(s.components[i].tables, selectedTable{table.Path, rows(), true})
		}
	}
}

func (s *selection) write(w *RowWriter) {
	w.Seats(s.seats.put, s.seats.deleted)
	w.Private(s.private.put, s.private.deleted)
	for _, place := range s.dropped {
		w.DropComponent(place.Holder, place.Component)
	}
	for _, c := range s.components {
		if c.whole {
			w.Component(c.place.Holder, c.place.Component, c.part.saved)
		} else if !c.unchanged {
			w.Fields(c.place.Holder, c.place.Component, c.part.saved)
		}
		for _, table := range c.tables {
			w.Table(c.place.Holder, c.place.Component, table.path, table.whole, table.rows)
		}
	}
	w.Timers(s.timers.put, s.timers.deleted)
	w.Replies(s.replies.put, s.replies.deleted)
	w.Outbox(s.outbox.put, s.outbox.deleted)
	w.Received(s.received.put, s.received.deleted)
}
