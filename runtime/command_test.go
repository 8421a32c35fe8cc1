package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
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

func TestCommandsThatCannotRunSayWhy(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		ana := l.join(w, "ana")
		ended, cancel := context.WithCancel(l.ctx)
		cancel()
		refusal := func(_ int, err error) error { return err }
		for reason, err := range map[error]error{
			runtime.ErrNotGranted:     refusal(runtime.Ask[int](l.ctx, ana, Note{})),
			runtime.ErrUnknownCommand: refusal(runtime.Ask[int](l.ctx, w, "no command")),
			saveload.ErrInvalid:       refusal(runtime.Ask[int](l.ctx, ana, Act{})),
			context.Canceled:          refusal(runtime.Ask[int](ended, ana, Take{Items: 1})),
		} {
			assert.ErrorIs(l, err, reason)
			assert.ErrorIs(l, err, runtime.ErrNotRun)
			assert.NotErrorIs(l, err, runtime.ErrOutcomeUnknown)
		}
		assert.ErrorIs(l, refusal(runtime.Ask[int](l.ctx, w, Take{})), runtime.ErrNotGranted)
		assert.Same(l, errShort, refusal(runtime.Ask[int](l.ctx, ana, Take{Items: 1000})))
		assert.Equal(l, vaultItems, l.view(w).Items)
	})
}

func TestACallerWhoGivesUpIsToldThatTheOutcomeIsUnknown(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		resume := l.stall(w)
		impatient, cancel := context.WithTimeout(l.ctx, time.Second)
		defer cancel()
		_, err := runtime.Ask[int](impatient, w, Note{"ran all the same"})
		assert.ErrorIs(l, err, runtime.ErrOutcomeUnknown)
		assert.ErrorIs(l, err, context.DeadlineExceeded)
		resume()
		assert.Equal(l, []string{"ran all the same"}, l.view(w).Notes)
	})
}

func TestCommandsAndRepliesShareNoMemoryWithTheWorld(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		ana := l.join(w, "ana")
		lines := []string{"kept"}
		coming := runtime.AskAsync[[]string](ana, Act{Lines: lines})
		lines[0] = "changed by the caller"
		reply, err := coming.Wait(l.ctx)
		require.NoError(l, err)
		reply[0] = "changed in the reply"
		assert.Equal(l, []string{"kept"}, l.view(w).Notes)
	})
}

func TestAGatewayDecodesACommandFromItsNameAndBytes(t *testing.T) {
	inLab(t, func(l *lab) {
		ana, reg := l.join(l.open(l.start(), "w"), "ana"), l.game.registry()
		command, err := reg.DecodeCommand("take", []byte(`{"items": 3}`))
		require.NoError(l, err)
		assert.Equal(l, 3, ask[any](l, ana, command))

		_, err = reg.DecodeCommand("Taek", nil)
		assert.ErrorIs(l, err, runtime.ErrUnknownCommand)
		for _, bad := range []string{`{"item": 3}`, `{"items": "3"}`, `{} {}`, `{`} {
			_, err = reg.DecodeCommand("Take", []byte(bad))
			assert.ErrorIs(l, err, saveload.ErrInvalid, bad)
		}
	})
}

func TestDurableRepliesWaitForACheckpointAndShareOne(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w", runtime.Stepped)
		before := l.save(w)
		l.store.onCheckpoint("w", taking(time.Second))
		began := time.Now()
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				_, err := runtime.Ask[int](l.ctx, w, Note{}, runtime.Durable())
				assert.NoError(l, err)
				assert.GreaterOrEqual(l, time.Since(began), time.Second)
			})
		}
		callers.Wait()
		assert.LessOrEqual(l, l.status(w).Revision, before+2)
		require.Error(l, l.crash(w))
		assert.Len(l, l.view(w).Notes, 50)
	})
}

func TestADurableCommandWhoseCheckpointFailsHasAnUnknownOutcome(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		l.store.onCheckpoint("w", func() error { return errDisk })
		_, err := runtime.Ask[int](l.ctx, w, Note{}, runtime.Durable(), runtime.IdempotencyKey("k"))
		assert.ErrorIs(l, err, runtime.ErrOutcomeUnknown)
		assert.ErrorIs(l, err, errDisk)

		_, err = runtime.Ask[int](l.ctx, w, Note{}, runtime.Durable(), runtime.IdempotencyKey("k"))
		assert.ErrorIs(l, err, errDisk, "a remembered reply is not durable either")
		l.store.set(nil)
		assert.Equal(l, 1, ask[int](l, w, Note{}, runtime.Durable(), runtime.IdempotencyKey("k")))
	})
}

func TestAKeyedCommandRunsOnceForEachSenderAcrossAResume(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Limits.IdempotencyKeys = 4 })
		w := l.open(rt, "w")
		assert.Equal(l, 5, ask[int](l, l.join(w, "ana"), Take{Items: 5}, runtime.IdempotencyKey("k")))
		assert.Equal(l, 2, ask[int](l, l.join(w, "bo"), Take{Items: 2}, runtime.IdempotencyKey("k")))
		require.NoError(l, w.Close(l.ctx))

		w = l.open(rt, "w")
		ana := l.join(w, "ana")
		assert.Equal(l, 5, ask[int](l, ana, Take{Items: 5}, runtime.IdempotencyKey("k")))
		_, err := runtime.Ask[int](l.ctx, ana, Give{}, runtime.IdempotencyKey("k"))
		assert.ErrorIs(l, err, saveload.ErrInvalid)
		assert.Equal(l, vaultItems-7, l.view(w).Items)

		for i := range 10 {
			ask[int](l, w, Note{}, runtime.IdempotencyKey(fmt.Sprint(i)))
		}
		notes := len(l.view(w).Notes)
		assert.Equal(l, notes, ask[int](l, w, Note{}, runtime.IdempotencyKey("9")))
		assert.Equal(l, 5, ask[int](l, ana, Take{Items: 5}, runtime.IdempotencyKey("k")), "a busy sender pushes out only its own keys")
		assert.Equal(l, notes+1, ask[int](l, w, Note{}, runtime.IdempotencyKey("0")), "its oldest are forgotten")
	})
}

func slowly(w *world.World, v *Vault) (int, error) {
	return world.Later(w, func(ctx context.Context) (int, error) {
		select {
		case <-time.After(time.Minute):
			return 5, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}, func(items int, err error) (int, error) {
		v.Items += items
		return v.Items, err
	})
}

func TestSlowWorkRepliesLaterAndItsTwinWaitsForIt(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		slow := l.script(func(v *Vault, w *world.World) (int, error) { return slowly(w, v) })
		first, twin := runtime.AskAsync[int](w, slow, runtime.IdempotencyKey("k")), runtime.AskAsync[int](w, slow, runtime.IdempotencyKey("k"))
		assert.Equal(l, vaultItems, l.view(w).Items, "the world goes on meanwhile")
		for _, coming := range []runtime.Reply[int]{first, twin} {
			items, err := coming.Wait(l.ctx)
			require.NoError(l, err)
			assert.Equal(l, vaultItems+5, items)
		}
		assert.GreaterOrEqual(l, l.view(w).Tick, uint64(1199))
	})
}

func TestSlowWorkEndsWithItsWorldsLife(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		coming := runtime.AskAsync[int](w, l.script(func(v *Vault, w *world.World) (int, error) { return slowly(w, v) }))
		require.Error(l, l.crash(w))
		_, err := coming.Wait(l.ctx)
		assert.ErrorIs(l, err, runtime.ErrOutcomeUnknown)
		synctest.Wait()
		assert.Zero(l, l.engines[0].Census().Jobs, "its context is cancelled")
		time.Sleep(2 * time.Minute)
		assert.Equal(l, vaultItems, l.view(w).Items)
	})
}

func TestGameCodeSavesOnItsOwnAndIsCalledBackInsideItsWorld(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) { c.Limits.Background = 1 }), "w")
		l.in(w, func(v *Vault, w *world.World) {
			op := saveload.Raw.SaveAsync(w.Saves(), saveload.Slot{User: "ana", Name: "replay"}, []byte("x"))
			assert.NoError(l, world.Go(w, op.Wait, func(revision uint64, err error) { v.Notes = append(v.Notes, fmt.Sprint(revision, err)) }))
			assert.ErrorIs(l, world.Go(w, op.Wait, func(uint64, error) {}), runtime.ErrOverloaded)
		})
		synctest.Wait()
		assert.Equal(l, []string{"1 <nil>"}, l.view(w).Notes)
	})
}

func TestAFloodedWorldRefusesButSaveAndStopGetThrough(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Limits.Commands = 10 })
		w := l.open(rt, "w")
		resume := l.stall(w)
		var refused atomic.Int64
		for range 10_000 {
			runtime.AskAsync[int](w, Note{}).Then(func(_ int, err error) {
				if errors.Is(err, runtime.ErrOverloaded) && errors.Is(err, runtime.ErrNotRun) {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		assert.EqualValues(l, 10_000-9, refused.Load())
		assert.Equal(l, 10, l.status(w).CommandsWaiting)

		var callers sync.WaitGroup
		callers.Go(func() { l.save(w) })
		synctest.Wait()
		callers.Go(func() { assert.NoError(l, rt.Stop(l.ctx)) })
		synctest.Wait()
		resume()
		callers.Wait()
		assert.Len(l, l.view(l.open(l.start(), "w")).Notes, 9)
	})
}

func TestSlowWorkDoesNotFinishOnAComponentThatWasSwitchedAway(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		slow := l.script(func(v *Vault, w *world.World) (int, error) { return slowly(w, v) })
		kept := runtime.AskAsync[int](w, slow)
		l.view(w)
		require.NoError(l, w.Switch(l.ctx, "Trading"))
		_, err := kept.Wait(l.ctx)
		require.NoError(l, err)

		lost := runtime.AskAsync[int](w, l.script(func(v *Vault, w *world.World) (int, error) {
			_, err := w.AddBot("bot") // other components start in between
			assert.NoError(l, err)
			return slowly(w, v)
		}))
		alsoLost := runtime.AskAsync[int](w, slow)
		l.view(w)
		require.NoError(l, errors.Join(w.Switch(l.ctx, "Bare"), w.Switch(l.ctx, "Trading")))
		for _, coming := range []runtime.Reply[int]{lost, alsoLost} {
			_, err = coming.Wait(l.ctx)
			assert.ErrorIs(l, err, runtime.ErrOutcomeUnknown)
		}
		assert.Equal(l, vaultItems+5, l.view(w).Items)
	})
}

func TestOldKeysOfManySendersMakeRoomForNewOnes(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) { c.Limits.IdempotencyKeys = 20 }), "w")
		for i := range 20 {
			ask[int](l, l.join(w, fmt.Sprint("user", i)), Take{}, runtime.IdempotencyKey("k"))
		}
		first := ask[int](l, w, Note{}, runtime.IdempotencyKey("first"))
		for i := range 9 {
			ask[int](l, w, Note{}, runtime.IdempotencyKey(fmt.Sprint(i)))
		}
		assert.Equal(l, first, ask[int](l, w, Note{}, runtime.IdempotencyKey("first")))
	})
}

func TestAQueryDrawsDifferentNumbersAndLeavesTheWorldsAlone(t *testing.T) {
	type Roll struct{}
	inLab(t, func(l *lab) {
		w := l.open(l.start(func(c *runtime.Config) {
			world.Query(c.Registry, "Roll", func(_ *Vault, w *world.World, _ Roll) ([2]uint64, error) {
				return [2]uint64{w.Rand().Uint64(), w.Rand().Uint64()}, nil
			})
		}), "w", runtime.Stepped)
		rolled := ask[[2]uint64](l, w, Roll{})
		assert.NotEqual(l, rolled[0], rolled[1])
		assert.Equal(l, rolled, ask[[2]uint64](l, w, Roll{}))
	})
}

func TestACommandFromInsideAWorldSharesNoMemoryWithItsHandler(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(), "w")
		l.join(w, "ana")
		l.in(w, func(v *Vault, w *world.World) {
			lines := []string{"kept"}
			reply, err := world.Do[[]string](w.Player("ana"), Act{Lines: lines})
			assert.NoError(l, err)
			lines[0], reply[0] = "through the command", "through the reply"
			assert.Equal(l, []string{"kept"}, v.Notes)
		})
	})
}
