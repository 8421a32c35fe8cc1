package runtime_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// Sentry does nothing in its ticks, apart from one.
type Sentry struct {
	act func(*world.World)
}

func (s *Sentry) Tick(w *world.World) {
	if w.Name() == "sentry" && w.Tick() == 10 {
		s.act(w)
	}
}

// No autosave and no request gives the world another kind of turn.
func TestWhatATickBeginsAfterARowOfEmptyOnesIsCarriedOut(t *testing.T) {
	for name, act := range map[string]func(*world.World){
		"a letter": func(w *world.World) { assert.NoError(t, world.Send(w, "other", Note{})) },
		"an alarm": func(w *world.World) { world.At(w, w.Now().Add(100*time.Millisecond), Note{}) },
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				var notes atomic.Int64
				reg := world.NewRegistry()
				world.Component[Sentry](reg, "Sentry", world.Construct(func(struct{}) (*Sentry, error) { return &Sentry{act}, nil }))
				world.Handle(reg, "Note", func(*Sentry, *world.World, Note) (int64, error) { return notes.Add(1), nil })
				rt := l.start(func(c *runtime.Config) {
					c.Content = tree("{kind: Experience, name: Watch, default: true, actions: [{type: AddComponents, world: [Sentry]}]}")
					c.Registry = reg
				})
				l.open(rt, "other", runtime.Autosave(0))
				l.open(rt, "sentry", runtime.Autosave(0))
				time.Sleep(time.Second)
				assert.EqualValues(l, 1, notes.Load())
			})
		})
	}
}
