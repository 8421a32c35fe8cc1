package runtime_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

type (
	// Diary has no Tick, so its world has nothing to tick unless it also has a Metronome.
	Diary     struct{ Lines []string }
	Metronome struct{}

	Remind    struct{ After time.Duration }
	Dawdle    struct{ For time.Duration }
	ReadDiary struct{}
)

func (*Metronome) Tick(*world.World) {}

func (d *Diary) write(w *world.World, what string) {
	players := 0
	for range w.Players() {
		players++
	}
	d.Lines = append(d.Lines, fmt.Sprint(what, " at ", w.Tick(), w.Time(), players))
}

func (l *lab) startDiaries(components string) *runtime.Runtime {
	reg := world.NewRegistry()
	world.Component[Diary](reg, "Diary")
	world.Component[Metronome](reg, "Metronome")
	world.Handle(reg, "Note", func(d *Diary, w *world.World, c Note) (int, error) { d.write(w, c.Text); return 0, nil })
	world.Handle(reg, "Remind", func(_ *Diary, w *world.World, c Remind) (int, error) {
		world.After(w, c.After, Note{"reminder"})
		return 0, nil
	})
	world.Handle(reg, "Dawdle", func(_ *Diary, _ *world.World, c Dawdle) (int, error) { time.Sleep(c.For); return 0, nil })
	world.Query(reg, "ReadDiary", func(d *Diary, _ *world.World, _ ReadDiary) ([]string, error) { return d.Lines, nil })
	return l.start(func(c *runtime.Config) {
		c.Content = tree("{kind: Experience, name: Quiet, default: true, actions: [{type: AddComponents, world: [" + components + "]}]}")
		c.Registry, c.Timeouts.Grace = reg, 700*time.Millisecond
	})
}

func TestAWorldWithNothingToTickIsLikeOneThatTicks(t *testing.T) {
	run := func(seed uint64, components string) (seen []string) {
		inLab(t, func(l *lab) {
			random, rt := rand.New(rand.NewPCG(seed, 0)), l.startDiaries(components)
			w := l.open(rt, "w", runtime.TickRate([]int{7, 20, 60}[seed%3]))
			span := func() time.Duration { return time.Duration(random.Int64N(int64(time.Second))) }
			for range 40 {
				time.Sleep(span())
				synctest.Wait()
				s := l.status(w)
				seen = append(seen, fmt.Sprint(s.Tick, s.LateTicks, s.SkippedTicks, s.Lateness, s.Players, s.SavedTick))
				switch random.IntN(9) {
				case 0:
					ask[int](l, w, Note{"note"})
				case 1, 2:
					ask[int](l, w, Remind{3 * span()})
				case 3:
					require.NoError(l, l.join(w, "ana").Drop(l.ctx))
				case 4:
					ask[int](l, w, Dawdle{span()})
				case 5:
					l.save(w)
				case 6:
					require.NoError(l, w.Close(l.ctx))
					w = l.open(rt, "w")
				}
			}
			seen = append(seen, ask[[]string](l, w, ReadDiary{})...)
		})
		return seen
	}
	for seed := range uint64(9) {
		assert.Equal(t, run(seed, "Diary, Metronome"), run(seed, "Diary"), "seed %d", seed)
	}
}

func TestAWorldWithNothingToTickIsNotVisited(t *testing.T) {
	inLab(t, func(l *lab) {
		var turns atomic.Int64
		l.observe(func(event any) {
			if turn, ok := event.(engine.Turn); ok && turn.Actor == "GameState w" {
				turns.Add(1)
			}
		})
		w := l.open(l.startDiaries("Diary"), "w")
		ask[int](l, w, Remind{5 * time.Minute})
		time.Sleep(10*time.Minute + time.Millisecond)
		assert.EqualValues(l, 12_000, l.status(w).Tick)
		assert.Equal(l, []string{"reminder at 6000 5m0s 0"}, ask[[]string](l, w, ReadDiary{}))
		assert.InDelta(l, 15, turns.Load(), 14)
	})
}

func TestAnAutosaveAfterQuietTicksEncodesNoComponent(t *testing.T) {
	inLab(t, func(l *lab) {
		var encoded atomic.Int64
		l.observe(func(event any) {
			if _, ok := event.(driver.Captured); ok {
				encoded.Add(1)
			}
		})
		rt := l.startDiaries("Diary")
		w := l.open(rt, "w", runtime.Autosave(time.Second))
		long := strings.Repeat("a large world ", 100_000)
		ask[int](l, w, Note{long}, runtime.Durable())
		before := encoded.Load()
		require.Positive(l, before)
		time.Sleep(10 * time.Second)
		assert.GreaterOrEqual(l, l.status(w).SavedTick, uint64(180))
		assert.Equal(l, before, encoded.Load())

		require.NoError(l, w.Pause(l.ctx))
		tick := l.status(w).Tick
		require.NoError(l, w.Close(l.ctx))
		w = l.open(rt, "w", runtime.Paused())
		assert.Equal(l, tick, l.status(w).Tick)
		assert.True(l, strings.HasPrefix(ask[[]string](l, w, ReadDiary{})[0], long))
	})
}

// observe shows fn the events of the runtimes that start from now on.
func (l *lab) observe(fn func(event any)) {
	open := l.ctx
	l.ctx = engine.WithFactory(open, func(log *slog.Logger) *engine.Engine {
		e := engine.Open(open, log)
		e.SetObserver(fn)
		return e
	})
}
