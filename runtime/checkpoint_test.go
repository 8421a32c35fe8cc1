package runtime_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestAutosavesAreSpreadAndSkipAWorldThatHasNotChanged(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		for i := range 100 {
			l.open(rt, fmt.Sprint("w", i), runtime.Autosave(10*time.Second))
		}
		still := l.open(rt, "still", runtime.Autosave(time.Second), runtime.Paused())
		synctest.Wait()
		watcher := rt.Watch()
		total := 0
		for range 20 {
			time.Sleep(time.Second)
			l.view(still)
			saved := len(l.notices(watcher, runtime.NoticeSaved))
			assert.Less(l, saved, 40)
			total += saved
		}
		assert.InDelta(l, 200, total, 8, "an autosave before the first tick has nothing to save")
		assert.EqualValues(l, 1, l.save(still))
	})
}

func TestFailingAutosavesAreReportedAndRetried(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w", runtime.Stepped)
		l.save(w)
		watcher := rt.Watch()
		l.store.onCheckpoint("w", func() error { return errDisk })
		ask[int](l, w, Note{"precious"})
		_, err := w.Save(l.ctx)
		require.ErrorIs(l, err, errDisk)
		assert.ErrorIs(l, l.status(w).SaveErr, errDisk)
		time.Sleep(time.Minute)
		assert.InDelta(l, 17, len(l.notices(watcher, runtime.NoticeSaveFailed)), 2, "it backs off")
		assert.Contains(l, l.log.String(), `msg="a checkpoint failed" world=w`)

		l.store.set(nil)
		time.Sleep(5 * time.Second)
		assert.NoError(l, l.status(w).SaveErr)
		require.Error(l, l.crash(w))
		assert.Equal(l, []string{"precious"}, l.view(w).Notes)
	})
}

func TestOnlyChangedProfilesAreWritten(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		ana := l.join(w, "ana")
		l.join(w, "bo")
		l.save(w)
		kinds := map[string]saveload.WriteKind{}
		l.store.set(func(txn saveload.Txn) error {
			for _, write := range txn.Writes {
				kinds[write.Key.String()] = write.Kind
			}
			return nil
		})
		ask[int](l, ana, Take{Items: 1}, runtime.Durable())
		assert.Equal(l, map[string]saveload.WriteKind{
			"world w": saveload.WritePut, "profile ana": saveload.WritePut, "profile bo": saveload.WriteTouch,
		}, kinds)
	})
}

// costly counts its encodings, each of which takes a second.
type costly struct {
	value     byte
	encodings *atomic.Int64
}

func (c costly) MarshalBinary() ([]byte, error) {
	if c.encodings != nil {
		c.encodings.Add(1)
		time.Sleep(time.Second)
	}
	return []byte{c.value}, nil
}

func (c *costly) UnmarshalBinary(data []byte) error {
	c.value = data[0]
	return nil
}

type Terrain struct {
	Cells   costly
	changed bool
}

func (t *Terrain) Snapshot() *Terrain { return &Terrain{Cells: t.Cells} }

func (t *Terrain) Changed() bool {
	changed := t.changed
	t.changed = false
	return changed
}

func TestASnapshotIsEncodedOffTheWorldAndOnlyWhenItChanged(t *testing.T) {
	inLab(t, func(l *lab) {
		var encodings atomic.Int64
		rt := l.start(func(c *runtime.Config) {
			world.Component[Terrain](c.Registry, "Terrain")
			c.Content = tree(`{kind: Experience, name: E, default: true, actions: [{type: AddComponents, world: [Vault, Terrain]}]}`)
		})
		w := l.open(rt, "w")
		l.save(w)
		l.in(w, func(_ *Vault, w *world.World) { *world.Get[Terrain](w) = Terrain{costly{7, &encodings}, true} })
		for range 3 {
			l.save(w)
			time.Sleep(time.Second)
		}
		assert.EqualValues(l, 1, encodings.Load())
		assert.Zero(l, l.status(w).LateTicks)
		require.NoError(l, w.Close(l.ctx))
		l.in(l.open(rt, "w"), func(_ *Vault, w *world.World) { assert.EqualValues(l, 7, world.Get[Terrain](w).Cells.value) })
	})
}

type (
	FarmV1 struct{ Cows int }
	FarmV2 struct{ Animals map[string]int }
	Count  struct{}
)

func withFarm[T any](name string, count func(*T) int, options ...world.ComponentOption) func(*runtime.Config) {
	return func(c *runtime.Config) {
		world.Component[T](c.Registry, name, options...)
		world.Handle(c.Registry, "Count", func(farm *T, _ *world.World, _ Count) (int, error) { return count(farm), nil })
		c.Content = tree(`{kind: Experience, name: E, default: true, actions: [{type: AddComponents, world: [` + name + `], player: [Bag]}]}`)
	}
}

func oldFarm() func(*runtime.Config) {
	return withFarm("Farm", func(f *FarmV1) int {
		f.Cows++
		return f.Cows
	})
}

func newFarm(options ...world.ComponentOption) func(*runtime.Config) {
	return withFarm("Ranch", func(f *FarmV2) int { return f.Animals["cow"] }, options...)
}

func TestADryRunFindsWhatANewBuildCouldNotLoad(t *testing.T) {
	inLab(t, func(l *lab) {
		old := l.start(oldFarm())
		w := l.open(old, "w")
		l.join(w, "ana")
		ask[int](l, w, Count{})
		require.NoError(l, old.Stop(l.ctx))

		problems := func(build func(*runtime.Config)) []*saveload.Error {
			found, err := l.start(build).CheckStored(l.ctx)
			require.NoError(l, err)
			return found
		}
		migrated := world.Version(2, saveload.Migrate(1, func(f FarmV1) (FarmV2, error) { return FarmV2{map[string]int{"cow": f.Cows}}, nil }))
		renamed, reshaped := problems(newFarm(migrated)), problems(newFarm(world.Formerly("Farm")))
		require.Len(l, renamed, 1)
		assert.ErrorIs(l, renamed[0], runtime.ErrOrphaned)
		require.Len(l, reshaped, 1)
		assert.ErrorContains(l, reshaped[0], "world w: component Ranch")
		assert.ErrorContains(l, reshaped[0], "Cows")
		assert.Empty(l, problems(newFarm(migrated, world.Formerly("Farm"))))

		assert.Equal(l, 1, ask[int](l, l.open(l.start(newFarm(migrated, world.Formerly("Farm"))), "w"), Count{}))
	})
}

func TestAWorldWhoseCheckpointCannotBeReadFailsToOpenAndOverwritesNothing(t *testing.T) {
	inLab(t, func(l *lab) {
		newer := l.start(withFarm("Farm", func(*FarmV1) int { return 0 }, world.Version(2)))
		require.NoError(l, l.open(newer, "w").Close(l.ctx))
		before, err := newer.Revisions(l.ctx, "w")
		require.NoError(l, err)

		_, err = l.start(oldFarm()).Open(l.ctx, "w", "")
		assert.ErrorIs(l, err, saveload.ErrTooNew)
		assert.ErrorContains(l, err, "component Farm")
		after, err := newer.Revisions(l.ctx, "w")
		require.NoError(l, err)
		assert.Equal(l, before, after)

		began := time.Now()
		l.open(newer, "w")
		assert.Zero(l, time.Since(began), "the claim was released")
	})
}

func TestTheFinalCheckpointComesBeforeTeardown(t *testing.T) {
	inLab(t, func(l *lab) {
		stops := 0
		l.game.onStop = func(v *Vault) { stops, v.Items = stops+1, 0 }
		rt := l.start()
		w := l.open(rt, "w")
		ask[int](l, l.join(w, "ana"), Take{Items: 1})
		require.NoError(l, rt.Stop(l.ctx))
		assert.Equal(l, 1, stops)

		w = l.open(l.start(), "w")
		assert.Equal(l, 1, ask[int](l, l.join(w, "ana"), Take{}))
		assert.Equal(l, vaultItems-1, l.view(w).Items)
	})
}
