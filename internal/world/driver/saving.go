package driver

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/save/buffers"
)

// part is one component's fields in a capture: bytes already, or a snapshot that finish turns into bytes. The next capture
// may share it, since a world has one checkpoint in flight.
type part struct {
	kind        *ComponentType
	saved       Saved
	snapshot    any
	withoutRows bool
	shared      bool            // its component keeps it for the next capture
	buffer      *buffers.Buffer // holds saved.Data, if that can be reused after the checkpoint
}

func (p *part) clone(data []byte) []byte {
	if !p.shared {
		p.buffer = buffers.Copy(data)
	}
	if p.buffer == nil {
		return bytes.Clone(data)
	}
	return p.buffer.Bytes
}

// Release lets the memory of the components be reused, once the rows of the capture's Content have been read. A capture with a
// view keeps it, since the view is read later.
func (c *Capture) Release() {
	if c.view != nil {
		return
	}
	for _, component := range c.components {
		if p := component.part; p.buffer != nil {
			p.buffer.Release()
			p.buffer, p.saved.Data = nil, nil
		}
	}
}

func (p *part) finish() error {
	if p.snapshot == nil {
		return nil
	}
	saved, err := p.kind.encode(p.snapshot, p.withoutRows, p.clone)
	if err == nil {
		p.saved, p.snapshot = saved, nil
	}
	return err
}

// fingerprint stands for a component's stored fields, so that they can be compared without being kept.
type fingerprint struct {
	sum           uint64
	size, version int
}

// The seed is secret, so that no player can make two states look alike.
var fingerprintSeed = maphash.MakeSeed()

func fingerprintOf(saved Saved) fingerprint {
	return fingerprint{sum: maphash.Bytes(fingerprintSeed, saved.Data), size: len(saved.Data), version: saved.Version}
}

// generation identifies, by its address, the stored rows that a component's changes build on. A component keeps its generation
// when it goes from dormant to live and back, unless it is migrated, its stored keys are outdated, or its cursors lose track of
// its changes.
type generation struct{ _ byte }

// encode leaves it to clone to find the memory for fields without rows.
func (t *ComponentType) encode(value any, withoutRows bool, clone func([]byte) []byte) (saved Saved, err error) {
	saved.Version = t.Version
	if withoutRows {
		saved.Data, err = codec.MarshalWithoutRowsBy(value, clone)
	} else {
		saved.Data, err = codec.Marshal(value)
	}
	if err != nil {
		return Saved{}, fmt.Errorf("component %s: %w", t.Name, err)
	}
	saved.print = fingerprintOf(saved)
	return saved, nil
}

// capture takes a component's fields for a checkpoint.
func (c *instance) capture(w *World) (*part, error) {
	if w.host.Observe != nil {
		w.host.Observe(Captured{World: w.host.Name, Component: c.kind.Name, Value: c.value})
	}
	hooks := c.kind.Hooks
	if len(c.tables) > 0 && c.inProfile {
		// Its rows are stored among its fields. Changed knows nothing of them, and a Snapshot would share them.
		hooks.Snapshot = nil
		if hooks.Changed != nil && c.tablesChanged() {
			c.encoded = nil
		}
		for _, table := range c.tables {
			table.watchFromNow()
		}
	}
	if hooks.Changed != nil && !hooks.Changed(c.value) && c.encoded != nil {
		return c.encoded, nil
	}
	p := &part{kind: c.kind, snapshot: c.value, withoutRows: !c.inProfile, shared: hooks.Changed != nil}
	c.encoded = nil
	if hooks.Snapshot != nil {
		p.snapshot = hooks.Snapshot(c.value)
	} else if err := p.finish(); err != nil {
		return nil, err
	}
	if hooks.Changed != nil {
		c.encoded = p
	}
	return p, nil
}

// save returns all of a component's state. Its tables are frozen rather than encoded, so that costs little however large they are.
func (c *instance) save() (Saved, error) {
	saved, err := c.kind.encode(c.value, true, bytes.Clone)
	saved.generation = c.generation
	if c.tablesChanged() {
		saved.generation = new(generation)
	}
	for _, table := range c.tables {
		setIn(&saved.frozen, table.Path, frozenTable{table.Table.Freeze(), table.bytes()})
	}
	return saved, err
}

func (c *instance) tablesChanged() bool {
	for _, table := range c.tables {
		if table.replaced() || table.cursor.Count() > 0 {
			return true
		}
	}
	return false
}

// restore loads a saved state, and reports whether the component now is exactly what is stored, so that changes can build on that.
func (c *instance) restore(saved Saved) (asStored bool, err error) {
	if saved.Version == c.kind.Version && codec.HasTables(c.kind.GoType) && saved.loadTables(c.value) {
		return !slices.ContainsFunc(codec.Tables(c.value), func(f codec.TableField) bool { return f.Table.HasOutdatedKeys() }), nil
	}
	return !codec.HasTables(c.kind.GoType) && len(saved.Tables) == 0, c.kind.decode(saved, c.value)
}
