package simcheck

import (
	"bytes"
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// The memo remembers this many values, of at most this size, that load as they were saved.
const maxMemoValues, maxMemoBytes = 4096, 1024

type savedValue struct {
	of   reflect.Type
	data string
}

func (w *world) captured(c driver.Captured) {
	if w.capturedAt != w.step {
		w.capturedAt, w.flatValues, w.sharing, w.encoded = w.step, w.flatValues[:0], nil, w.encoded[:0]
	}
	t := reflect.TypeOf(c.Value).Elem()
	if a, b, shared := w.findShared(t, c.Value); shared {
		w.failf(RoundTrip, "in world %s, %s and %s share memory, and would load as two copies", w.name, a, b)
		return
	}
	if w.Contracts.Rows && w.life != nil && codec.HasTables(t) {
		w.checkRows(c.Value)
	}
	data, err := codec.Marshal(c.Value)
	w.encoded = append(w.encoded, encodedValue{c.Value, data})
	var differs string
	if err == nil {
		differs, err = w.Memo.saveAndLoad(t, c.Value, data)
	}
	switch {
	case err != nil:
		w.failf(RoundTrip, "component %s of world %s: %v", c.Component, w.name, err)
	case differs != "":
		w.failf(RoundTrip, "in world %s, %s loads as another value than was saved", w.name, differs)
	}
}

// findShared looks at a component together with the others of its capture. Those that refer to nothing matter only
// as something to point to, so they wait until there is one that does.
func (w *world) findShared(t reflect.Type, value any) (pathA, pathB string, found bool) {
	if w.sharing == nil && !w.Memo.refers(t) {
		w.flatValues = append(w.flatValues, value)
		return "", "", false
	}
	if w.sharing == nil {
		w.sharing = new(codec.SharedFinder)
		for _, flat := range w.flatValues {
			w.sharing.Add(flat)
		}
	}
	return w.sharing.Add(value)
}

func (m *Memo) refers(t reflect.Type) bool {
	flat, known := m.flat[t]
	if !known {
		flat = codec.IsFlat(t)
		m.flat[t] = flat
	}
	return !flat
}

// saveAndLoad returns the path of the first field that loads as another value than was saved, or "". Diff compares fields by
// their saved form, so the answer follows from the bytes.
func (m *Memo) saveAndLoad(t reflect.Type, value any, data []byte) (differs string, err error) {
	if m.faithful[savedValue{t, string(data)}] {
		return "", nil
	}
	loaded := reflect.New(t).Interface()
	if err := codec.Unmarshal(data, loaded); err != nil {
		return "", err
	}
	if again, err := codec.Marshal(loaded); err != nil || !bytes.Equal(again, data) {
		return codec.Diff(value, loaded), nil //nolint:nilerr // a value that cannot be saved again is a difference
	}
	if len(data) <= maxMemoBytes && len(m.faithful) < maxMemoValues {
		m.faithful[savedValue{t, string(data)}] = true
	}
	return "", nil
}
