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
	w.capturedAt = w.step
	t := reflect.TypeOf(c.Value).Elem()
	if w.Memo.refers(t) {
		if a, b, shared := codec.Shared(c.Value); shared {
			w.failf(RoundTrip, "in world %s, %s and %s share memory, and would load as two copies", w.name, a, b)
			return
		}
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
