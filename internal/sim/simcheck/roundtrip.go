package simcheck

import (
	"reflect"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// The memo keeps the loaded form of this many values of at most this size.
const maxMemoValues, maxMemoBytes = 4096, 1024

type savedValue struct {
	of   reflect.Type
	data string
}

func (w *world) captured(c driver.Captured) {
	if w.capturedAt != w.step {
		w.capturedAt, w.flatValues, w.sharing = w.step, w.flatValues[:0], nil
	}
	t := reflect.TypeOf(c.Value).Elem()
	if a, b, shared := w.findShared(t, c.Value); shared {
		w.failf(RoundTrip, "in world %s, %s and %s share memory, and would load as two copies", w.name, a, b)
		return
	}
	loaded, err := w.Memo.saveAndLoad(t, c.Value)
	switch {
	case err != nil:
		w.failf(RoundTrip, "component %s of world %s: %v", c.Component, w.name, err)
	case reflect.DeepEqual(c.Value, loaded): // stricter than Diff, and quicker
	case codec.Diff(c.Value, loaded) != "":
		w.failf(RoundTrip, "in world %s, %s loads as another value than was saved", w.name, codec.Diff(c.Value, loaded))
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

func (m *Memo) saveAndLoad(t reflect.Type, value any) (any, error) {
	data, err := codec.Marshal(value)
	if err != nil {
		return nil, err
	}
	if loaded, known := m.loaded[savedValue{t, string(data)}]; known {
		return loaded, nil
	}
	loaded := reflect.New(t).Interface()
	if err = codec.Unmarshal(data, loaded); err == nil && len(data) <= maxMemoBytes && len(m.loaded) < maxMemoValues {
		m.loaded[savedValue{t, string(data)}] = loaded
	}
	return loaded, err
}
