package runtime_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestStopReturnsOnlyWhenEveryWorldIsDurable(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		for i := range 100 {
			ask[int](l, l.open(rt, fmt.Sprint("w", i)), Note{"last words"})
		}
		synctest.Wait()
		l.store.onCheckpoint("w", func() error { return taking(rand.N(50 * time.Millisecond))() })
		var stoppers sync.WaitGroup
		for range 2 {
			stoppers.Go(func() { assert.NoError(l, rt.Stop(l.ctx)) })
		}
		synctest.Wait()
		_, err := rt.Open(l.ctx, "new", "")
		assert.ErrorIs(l, err, runtime.ErrStopped)
		_, err = saveload.Raw.Save(l.ctx, rt.Saves(), saveload.Slot{Name: "new"}, []byte("x"))
		assert.ErrorIs(l, err, runtime.ErrStopped)
		stoppers.Wait()

		l.store.onCheckpoint("w", func() error { return errDisk })
		began, again := time.Now(), l.start()
		for i := range 100 {
			assert.Equal(l, []string{"last words"}, l.view(l.open(again, fmt.Sprint("w", i))).Notes)
		}
		assert.Zero(l, time.Since(began), "every claim was released")
	})
}

func TestStopNamesWhatIsNotDurableAtItsDeadline(t *testing.T) {
	for name, timeout := range map[string]time.Duration{"the context's": time.Second, "its own": time.Hour} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				rt := l.start()
				for _, name := range []string{"bad1", "good", "bad2"} {
					l.join(l.open(rt, name), "player of "+name)
				}
				synctest.Wait()
				l.store.onCheckpoint("bad", func() error { return errDisk })
				began := time.Now()
				deadline, cancel := context.WithTimeout(l.ctx, timeout)
				defer cancel()
				err := rt.Stop(deadline)
				assert.Equal(l, min(timeout, time.Minute), time.Since(began))
				assert.ErrorIs(l, err, errDisk)
				assert.ErrorContains(l, err, "not durable: world bad1, world bad2: stopping timed out")
				assert.Equal(l, err, rt.Stop(l.ctx))
			})
		})
	}
}

func TestStopSucceedsWhenTheStoreRecoversInTime(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		l.save(l.open(rt, "w"))
		l.store.onCheckpoint("w", func() error { return errDisk })
		time.AfterFunc(3*time.Second, func() { l.store.set(nil) })
		assert.NoError(l, rt.Stop(l.ctx))
	})
}

func TestAWorldOpenedDuringItsFinalSaveResumesFromIt(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		old := l.open(rt, "w")
		ask[int](l, old, Note{"last words"})
		l.store.onCheckpoint("w", taking(time.Second))
		go func() { assert.NoError(l, old.Close(l.ctx)) }()
		synctest.Wait()
		w := l.open(rt, "w")
		assert.Equal(l, []string{"last words"}, l.view(w).Notes)
		assert.Equal(l, experience.SourceCheckpoint, l.status(w).Source)
		require.NoError(l, old.Close(l.ctx))
		l.view(w)
	})
}

func TestTheNumberOfWorldsIsLimited(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Limits.Worlds = 1 })
		first := l.open(rt, "first")
		_, err := rt.Open(l.ctx, "second", "")
		assert.ErrorIs(l, err, runtime.ErrOverloaded)
		require.NoError(l, first.Close(l.ctx))
		l.open(rt, "second")
	})
}

func TestBadInputIsRefusedAndChangesNothing(t *testing.T) {
	dir := t.TempDir() + "/data"
	good := runtime.Config{Content: tree(testContent), Registry: (&game{}).registry(), DataDir: dir}
	for want, spoil := range map[string]func(*runtime.Config){
		"set DataDir or Store":    func(c *runtime.Config) { c.DataDir = "" },
		"not both":                func(c *runtime.Config) { c.Store = memstore.New() },
		"a limit is negative":     func(c *runtime.Config) { c.Limits.Commands = -1 },
		"the tick rate is 0":      func(c *runtime.Config) { c.Worlds = []runtime.WorldOption{runtime.TickRate(0)} },
		"content.yaml:2":          func(c *runtime.Config) { c.Content = tree("kind: Experience\n  name: [") },
		`did you mean "Trading"?`: func(c *runtime.Config) { c.Sources.CommandLine = "Tradin" },
		`"Vault"`:                 func(c *runtime.Config) { c.Registry = nil },
	} {
		cfg := good
		spoil(&cfg)
		_, err := runtime.Start(t.Context(), cfg)
		assert.ErrorContains(t, err, want)
		assert.NoDirExists(t, dir)
	}
	inLab(t, func(l *lab) {
		rt := l.start()
		running := l.open(rt, "running", runtime.Assigned("Bare"))
		assert.ErrorIs(l, running.Switch(l.ctx, "NothingLikeIt"), experience.ErrUnknown)
		_, err := running.Join(l.ctx, "ana", runtime.WithPawn("Tradr"))
		assert.ErrorContains(l, err, `did you mean "Trader"?`)
		l.store.set(func(saveload.Txn) error { return errDisk })
		for want, open := range map[error][2]string{
			experience.ErrUnknown: {"w", "?Experience=Tradin"}, saveload.ErrInvalid: {"", ""}, saveload.ErrTooLarge: {string(make([]byte, 256)), ""},
		} {
			_, err := rt.Open(l.ctx, open[0], open[1])
			assert.ErrorIs(l, err, want)
		}
	})
}

func TestCloseGivesUpOnAStateThatCanNeverBeSaved(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Saves.MaxPayloadBytes = 4096 })
		w := l.open(rt, "w")
		ask[int](l, w, Note{"small"}, runtime.Durable())
		ask[int](l, w, Note{string(make([]byte, 8192))})
		patient, cancel := context.WithTimeout(l.ctx, time.Hour)
		defer cancel()
		require.ErrorIs(l, w.Close(patient), saveload.ErrTooLarge)
		assert.Equal(l, []string{"small"}, l.view(l.open(rt, "w")).Notes)
	})
}

type neverErasing struct{ saveload.Store }

func (neverErasing) Erase(ctx context.Context, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestStopNamesAnErasureThatItGaveUp(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Store = neverErasing{l.store} })
		go func() { assert.ErrorIs(l, saveload.Erase(l.ctx, rt.Saves(), "ana"), saveload.ErrOutcomeUnknown) }()
		synctest.Wait()
		assert.ErrorContains(l, rt.Stop(l.ctx), "not durable: profile ana")
	})
}
