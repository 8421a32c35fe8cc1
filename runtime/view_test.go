package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestAPlayerSeesOnlyWhatTheViewsShow(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.Stepped)
		m.set(1, Sheep{Pen: 1, Name: "Dolly"})
		m.set(2, Sheep{Pen: 2, Name: "Elsewhere"})
		m.set(3, Sheep{Pen: 1, Name: "Hidden", Hiding: true})
		ana, ben := m.shepherd("ana", 1, 1), m.shepherd("ben")
		m.do(func(state *Meadow, w *world.World) {
			state.Weather = "rain"
			pouch := world.Get[Pouch](w.Player("ben"))
			pouch.Coins = 7
			pouch.Keys.Set("cellar", 1)
		})

		first := ana.next()
		assert.True(l, first.Reset)
		assert.NotRegexp(l, "Elsewhere|Hidden|Secret|cellar", string(first.AppendTo(nil)))
		assert.Equal(l, map[uint64]SeenSheep{1: {Name: "Dolly"}}, ana.sheep())
		assert.Equal(l, "rain", valueOf[string](ana, "weather"))
		assert.Equal(l, 0, valueOf[int](ana, "coins"))
		assert.Equal(l, map[string]int{"ana": 2, "ben": 0}, rowsOf[string, int](ana, "shepherds"))
		ben.next()
		assert.Empty(l, ben.sheep())
		assert.Equal(l, 7, valueOf[int](ben, "coins"))
		assert.Equal(l, map[string]int{"cellar": 1}, rowsOf[string, int](ben, "keys"))

		m.do(func(state *Meadow, _ *world.World) { state.Sheep.Edit(1).Secret, state.Sheep.Edit(2).X = 5, 5 })
		l.step(m.world, 3)
		ana.hearsNothing()

		m.do(func(state *Meadow, _ *world.World) { state.Sheep.Edit(1).X = 2 })
		moved := ana.next()
		assert.EqualValues(l, 3, moved.Tick)
		assert.False(l, moved.Reset)
		assert.NotContains(l, string(moved.AppendTo(nil)), "Dolly", "only the field that changed is sent")
		row, found, err := runtime.ViewRow[struct{ X float32 }](&ana.mirror, "Sheep", uint64(1))
		require.NoError(l, err)
		assert.True(l, found)
		assert.EqualValues(l, 2, row.X)

		require.NoError(l, ben.player.Leave(l.ctx))
		ana.next()
		assert.Equal(l, map[string]int{"ana": 2}, rowsOf[string, int](ana, "shepherds"))
	})
}

// Players join late and read at their own paces, while rows come, go, hide and return within one input.
func TestMirrorsEqualWhatTheirPlayersMaySee(t *testing.T) {
	for seed := range uint64(12) {
		inLab(t, func(l *lab) {
			random, m := rand.New(rand.NewPCG(seed, 1)), l.meadow(runtime.Stepped)
			var shepherds []*shepherd
			for round := range 150 {
				if round%30 == 0 {
					shepherds = append(shepherds, m.shepherd(fmt.Sprint("user", round), 0, 1))
				}
				if random.IntN(4) == 0 {
					shepherds[random.IntN(len(shepherds))].gaze(random.Perm(5)[:random.IntN(4)]...)
				}
				want := map[string]map[uint64]SeenSheep{}
				m.do(func(state *Meadow, w *world.World) {
					state.Weather = fmt.Sprint(round)
					for range random.IntN(12) {
						disturb(state, random)
					}
					for p := range w.Players() {
						want[p.User()] = visibleSheep(state, world.Get[Gaze](p).Pens)
					}
				})
				for i, s := range shepherds {
					if random.IntN(1+i*i) == 0 {
						s.next()
						require.Equal(l, want[s.player.User()], s.sheep(), "seed %d, round %d", seed, round)
					}
				}
			}
		})
	}
}

func disturb(state *Meadow, random *rand.Rand) {
	id := 1<<63 + random.Uint64N(40)
	sheep := state.Sheep.Edit(id)
	switch choice := random.IntN(100); {
	case choice == 0:
		var other world.Table[uint64, Sheep]
		for id, s := range state.Sheep.All() {
			if id%3 != 0 {
				other.Set(id, s)
			}
		}
		state.Sheep = other
	case sheep == nil || choice < 15:
		state.Sheep.Delete(id)
		state.Sheep.Set(id, Sheep{Pen: random.IntN(5), Name: "new"})
	case choice < 35:
		state.Sheep.Delete(id)
	case choice < 50:
		sheep.Pen = random.IntN(5)
	case choice < 60:
		sheep.Hiding = !sheep.Hiding
	case choice < 75:
		sheep.Name = strings.Repeat("a", random.IntN(200))
	default:
		sheep.X = random.Float32()
	}
}

func visibleSheep(state *Meadow, pens []int) map[uint64]SeenSheep {
	seen := map[uint64]SeenSheep{}
	for id, s := range state.Sheep.All() {
		if slices.Contains(pens, s.Pen) && !s.Hiding {
			seen[id] = SeenSheep{s.X, s.Name}
		}
	}
	return seen
}

func TestAChangeIsShownOnceWhateverTheWatchersAndTheRows(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.Stepped)
		m.do(func(state *Meadow, _ *world.World) {
			for id := range uint64(5000) {
				state.Sheep.Set(id, Sheep{Pen: int(id / 10)})
			}
		})
		var shepherds []*shepherd
		for i := range 20 {
			shepherds = append(shepherds, m.shepherd(fmt.Sprint("user", i), 0))
			shepherds[i].next()
		}
		m.do(func(state *Meadow, _ *world.World) { state.Sheep.Edit(3).X, state.Sheep.Edit(4000).X = 1, 1 })
		for _, s := range shepherds {
			s.next()
			assert.EqualValues(l, 1, s.sheep()[3].X)
		}
		assert.Equal(l, 10+1, m.shown, "the watched pen once, and then its one changed row")
	})
}

func TestASlowReaderGetsTheNewestStateInOnePatch(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.Stepped)
		m.set(1000, Sheep{Name: "Still"})
		quick, slow := m.shepherd("quick", 0), m.shepherd("slow", 0)
		slow.next()
		for id := range uint64(300) {
			m.do(func(state *Meadow, _ *world.World) {
				state.Sheep.Delete(id - 1)
				state.Sheep.Set(id, Sheep{Name: "Passing"})
			})
			quick.next()
		}
		caughtUp := slow.next()
		assert.Equal(l, map[uint64]SeenSheep{299: {Name: "Passing"}, 1000: {Name: "Still"}}, slow.sheep())
		assert.Less(l, len(caughtUp.AppendTo(nil)), 30, "neither what it missed nor what it has")
		slow.hearsNothing()
	})
}

func TestARunningWorldPublishesOnceATick(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.TickRate(10))
		ana := m.shepherd("ana", 0)
		ana.next()
		time.Sleep(time.Hour + 10*time.Millisecond) // it has nothing to tick, so it coasts
		ana.hearsNothing()
		began := time.Now()
		for id := range uint64(5) {
			m.set(id, Sheep{})
		}
		ana.next()
		assert.Len(l, ana.sheep(), 5)
		assert.LessOrEqual(l, time.Since(began), 150*time.Millisecond)
	})
}

func TestAStreamOutlastsARestartASwitchAndASleep(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.SleepAfter(time.Hour))
		ana := m.shepherd("ana", 0)
		m.set(1, Sheep{Name: "Saved"})
		l.save(m.world)
		m.set(2, Sheep{Name: "Undone"})
		ana.next()
		require.Len(l, ana.sheep(), 2)
		saved := map[uint64]SeenSheep{1: {Name: "Saved"}}

		require.Error(l, m.try(func(*Meadow, *world.World) { panic("boom") }))
		assert.True(l, ana.next().Reset)
		assert.Equal(l, saved, ana.sheep())

		require.NoError(l, m.world.Switch(l.ctx, "?Experience=Fallow"))
		assert.False(l, ana.next().Reset)
		assert.Empty(l, ana.sheep())
		_, found, err := runtime.ViewValue[string](&ana.mirror, "weather")
		require.NoError(l, err)
		assert.False(l, found)
		require.NoError(l, m.world.Switch(l.ctx, "?Experience=Grazing"))
		ana.next()
		assert.Equal(l, saved, ana.sheep())

		m.set(3, Sheep{Name: "Unseen"})
		time.Sleep(2 * time.Hour)
		require.True(l, l.status(m.world).Asleep)
		assert.True(l, ana.next().Reset, "a reader that has missed something wakes the world")
		assert.Len(l, ana.sheep(), 2)

		_, err = ana.within(2 * time.Hour)
		require.Equal(l, context.DeadlineExceeded, err)
		require.True(l, l.status(m.world).Asleep, "a reader that waits keeps no world awake")
		m.set(4, Sheep{})
		assert.True(l, ana.next().Reset)
		assert.Len(l, ana.sheep(), 3)
	})
}

func TestAStreamEndsWithItsReason(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.Stepped)
		ends := map[string]chan error{}
		shepherds := map[string]*shepherd{}
		for _, user := range []string{"kicked", "replaced", "closed", "last"} {
			shepherds[user], ends[user] = m.shepherd(user), make(chan error, 1)
		}
		for user, s := range shepherds {
			go func() {
				var err error
				for err == nil {
					_, err = s.stream.Next(l.ctx)
				}
				ends[user] <- err
			}()
		}
		away := m.shepherd("away")
		m.do(func(_ *Meadow, w *world.World) { w.Player("kicked").Kick("rude"); w.Player("away").Kick("idle") })
		assert.ErrorContains(l, <-ends["kicked"], "rude")
		_, err := away.within(time.Second)
		assert.ErrorIs(l, err, runtime.ErrStale)
		assert.ErrorContains(l, err, "idle")
		_, err = runtime.OpenView(l.ctx, away.player)
		assert.ErrorIs(l, err, runtime.ErrStale)

		again := m.shepherd("replaced")
		assert.ErrorIs(l, <-ends["replaced"], runtime.ErrStale)
		shepherds["replaced"].stream.Close()
		assert.True(l, again.next().Reset, "closing the old stream leaves the new one alone")

		shepherds["closed"].stream.Close()
		assert.Equal(l, runtime.ErrUnsubscribed, <-ends["closed"])
		require.NoError(l, m.world.Close(l.ctx))
		assert.ErrorIs(l, <-ends["last"], runtime.ErrClosed)
	})
}

func TestStreamsAreLimited(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Limits.Subscribers = 1 })
		ana := l.join(l.open(rt, "without views"), "ana")
		stream, err := runtime.OpenView(l.ctx, ana)
		require.NoError(l, err)
		first, err := stream.Next(l.ctx)
		require.NoError(l, err)
		assert.NoError(l, new(runtime.Mirror).Apply(first.AppendTo(nil)))
		_, err = runtime.OpenView(l.ctx, ana)
		assert.ErrorIs(l, err, runtime.ErrOverloaded)
		stream.Close()
		_, err = runtime.OpenView(l.ctx, ana)
		assert.NoError(l, err)
	})
}

func TestAPanicInAViewEndsItsStreamsAndNotTheWorld(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.Stepped)
		m.set(1, Sheep{Name: "Unsaved"})
		ana, cursed := m.shepherd("ana", 0), m.shepherd("cursed")
		ana.next()
		assert.Len(l, ana.sheep(), 1)
		_, err := cursed.within(time.Second)
		assert.ErrorContains(l, err, "a cursed gaze")

		m.set(2, Sheep{Name: "wolf"})
		_, err = ana.within(time.Second)
		assert.ErrorContains(l, err, "a wolf")
		assert.Contains(l, l.log.String(), "game code panicked in a view")
		m.do(func(state *Meadow, _ *world.World) { assert.Equal(l, 2, state.Sheep.Len()) })
	})
}

func TestALargePatchArrivesWhole(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.Stepped)
		want := map[uint64]SeenSheep{}
		for id := range uint64(4) {
			want[id] = SeenSheep{Name: strings.Repeat(fmt.Sprint(id), 900_000)}
			m.set(id, Sheep{Pen: int(id / 3), Name: want[id].Name})
		}
		ana := m.shepherd("ana", 0, 1)
		ana.next()
		assert.True(l, assert.ObjectsAreEqual(want, ana.sheep()))
	})
}

func TestShowOnlyDurableShowsNothingThatIsUndone(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow(runtime.Stepped, runtime.ShowOnlyDurable())
		ana := m.shepherd("ana", 0)
		ana.next()
		events, err := runtime.Subscribe(l.ctx, ana.player)
		require.NoError(l, err)
		nextEvent := func(from *runtime.Subscription) (runtime.Event, error) {
			ctx, cancel := context.WithTimeout(l.ctx, time.Minute)
			defer cancel()
			return from.Next(ctx)
		}
		bleat := func(n int) {
			m.do(func(state *Meadow, w *world.World) {
				state.Sheep.Set(uint64(n), Sheep{})
				world.Emit(w, Bleat{n})
			})
		}
		failSaves := func() {
			l.store.onCheckpoint("meadow", func() error { return errors.Join(saveload.ErrUnavailable, errDisk) })
		}

		failSaves()
		bleat(1)
		ana.hearsNothing()
		_, err = nextEvent(events)
		require.ErrorIs(l, err, context.DeadlineExceeded)
		late, err := runtime.Subscribe(l.ctx, m.world)
		require.NoError(l, err)
		l.store.set(nil)
		ana.next()
		assert.Len(l, ana.sheep(), 1)
		event, err := nextEvent(events)
		require.NoError(l, err)
		assert.Equal(l, Bleat{1}, event.Value)
		_, err = nextEvent(late)
		assert.ErrorIs(l, err, context.DeadlineExceeded, "an event is for those who were subscribed when it was emitted")

		failSaves()
		bleat(2)
		_, err = runtime.Ask[int](l.ctx, ana.player, Earn{})
		assert.ErrorIs(l, err, runtime.ErrOutcomeUnknown, "a reply is something that a player sees")
		ana.hearsNothing()
		require.Error(l, m.try(func(*Meadow, *world.World) { panic("boom") }))
		synctest.Wait()
		l.store.set(nil)
		assert.True(l, ana.next().Reset)
		assert.Len(l, ana.sheep(), 1)
		event, err = nextEvent(events)
		require.NoError(l, err)
		assert.Error(l, event.Reset, "the event that was undone is never told")

		m.do(func(_ *Meadow, w *world.World) {
			world.EmitTo(w.Player("ana"), Bleat{3})
			w.Player("ana").Kick("rude")
		})
		event, err = nextEvent(events)
		require.NoError(l, err)
		assert.Equal(l, Bleat{3}, event.Value, "the last word comes before the end")
		_, err = nextEvent(events)
		assert.ErrorContains(l, err, "rude")
	})
}

func TestHeldEventsAreBoundedAndCounted(t *testing.T) {
	inLab(t, func(l *lab) {
		const emitted = 40_000
		m := l.meadow(runtime.Stepped, runtime.ShowOnlyDurable())
		events, err := runtime.Subscribe(l.ctx, m.world)
		require.NoError(l, err)
		l.store.onCheckpoint("meadow", taking(time.Second))
		m.do(func(_ *Meadow, w *world.World) {
			for n := range emitted {
				world.Emit(w, Bleat{n})
			}
		})
		require.NoError(l, m.world.Close(l.ctx))
		event, err := events.Next(l.ctx)
		require.NoError(l, err)
		assert.Equal(l, Bleat{event.Missed}, event.Value)
		assert.Positive(l, event.Missed)
	})
}

func TestAnImpatientReaderOpensOneStreamInTheWorldThatItFollowsTo(t *testing.T) {
	inLab(t, func(l *lab) {
		m := &meadow{lab: l}
		m.rt = l.start(func(c *runtime.Config) {
			c.Content, c.Registry, c.Limits.Subscribers = tree(meadowContent), m.registry(), 1
		})
		m.world = l.open(m.rt, "meadow")
		valley := l.open(m.rt, "valley")
		ana := m.shepherd("ana", 0)
		ana.next()
		m.do(func(_ *Meadow, w *world.World) { assert.NoError(l, world.Travel(w.Player("ana"), "valley", Earn{})) })
		ask[int](l, ana.player, Earn{})

		m.world = valley
		go func() { assert.NoError(l, m.try(func(*Meadow, *world.World) { time.Sleep(3500 * time.Millisecond) })) }()
		for range 3 {
			ana.hearsNothing()
		}
		assert.True(l, ana.next().Reset)
		assert.Equal(l, 2, valueOf[int](ana, "coins"))
	})
}

func TestAStreamFollowsItsPlayerToAnotherWorld(t *testing.T) {
	inLab(t, func(l *lab) {
		m := l.meadow()
		l.open(m.rt, "valley")
		m.set(1, Sheep{})
		ana := m.shepherd("ana", 0)
		ask[int](l, ana.player, Earn{})
		ana.next()
		require.Len(l, ana.sheep(), 1)
		m.do(func(_ *Meadow, w *world.World) { assert.NoError(l, world.Travel(w.Player("ana"), "valley", Earn{})) })
		assert.True(l, ana.next().Reset)
		assert.Empty(l, ana.sheep())
		assert.Equal(l, 2, valueOf[int](ana, "coins"))
	})
}
