package driver

import "github.com/greenroom/greenroom/internal/engine"

// AddTo lists the memory that every tick touches.
func (w *World) AddTo(f *engine.Footprint) {
	f.Add(w, w.stored, &w.effects, &w.deed)
	for i, c := range w.components.live {
		if i == 0 {
			f.Add(&w.components.live[0])
		}
		f.AddStarts(c)
		if c.kind.Hooks.Tick != nil {
			f.Add(c.value)
		}
	}
}
