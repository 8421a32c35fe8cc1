package runtime_test

import (
	"context"
	"errors"
	"slices"
	"strings"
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

func (l *lab) post(from *runtime.World, to string, parcels ...int) {
	l.Helper()
	l.in(from, func(v *Vault, w *world.World) {
		for _, items := range parcels {
			assert.NoError(l, v.send(w, to, items))
		}
	})
}

func TestLettersGoInOrderAndOnlyOnceTheyAreDurable(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from", runtime.Stepped), l.open(rt, "to", runtime.Stepped)
		l.save(from)
		l.store.onCheckpoint("from", taking(time.Second))
		l.post(from, "to", 1, 2)
		l.post(from, "to", 3)
		synctest.Wait()
		assert.Equal(l, vaultItems, l.view(to).Items)
		time.Sleep(1500 * time.Millisecond)
		assert.EqualValues(l, 12, l.view(to).Noise)
		time.Sleep(time.Minute)
		assert.EqualValues(l, 123, l.view(to).Noise)
	})
}

func TestALetterThatIsSentAgainIsAppliedOnce(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from", runtime.Stepped), l.open(rt, "to", runtime.Stepped)
		l.post(from, "to", 5)
		synctest.Wait()
		require.Equal(l, vaultItems+5, l.view(to).Items)
		// The sender's checkpoint still has the letter, and the receiver's must remember it.
		require.Error(l, l.crash(to))
		require.Error(l, l.crash(from))
		time.Sleep(time.Minute)
		assert.Equal(l, vaultItems+5, l.view(to).Items)
		assert.Equal(l, vaultItems-5, l.view(from).Items)
	})
}

func TestALetterThatTheReceiverDroppedUnsavedComesAgain(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from", runtime.Stepped), l.open(rt, "to", runtime.Stepped)
		l.save(to)
		l.store.onCheckpoint("to", func() error { return errDisk })
		l.post(from, "to", 5)
		synctest.Wait()
		require.Error(l, l.crash(to))
		l.store.set(nil)
		time.Sleep(time.Minute)
		assert.Equal(l, vaultItems+5, l.view(to).Items)
	})
}

func TestARefusedLetterComesBackWithItsError(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from"), l.open(rt, "to")
		l.post(from, "to", 13, 1)
		time.Sleep(time.Second)
		assert.Equal(l, vaultItems+1, l.view(to).Items)
		assert.Equal(l, vaultItems-1, l.view(from).Items)
		assert.Equal(l, []string{"returned"}, l.view(from).Notes)
	})
}

func TestLettersOpenAClosedReceiverAndWaitForOneThatDoesNotExist(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Limits.Outbox = 2 })
		require.NoError(l, l.open(rt, "closed").Close(l.ctx))
		from := l.open(rt, "from")
		l.post(from, "unborn", 2)
		l.post(from, "closed", 1)
		time.Sleep(time.Minute)
		closed, err := rt.Lookup(l.ctx, "closed")
		require.NoError(l, err)
		assert.Equal(l, vaultItems+1, l.view(closed).Items)
		_, err = rt.Revisions(l.ctx, "unborn")
		assert.ErrorIs(l, err, saveload.ErrNotFound)

		l.post(from, "unborn", 3)
		l.in(from, func(v *Vault, w *world.World) { assert.ErrorIs(l, v.send(w, "unborn", 1), runtime.ErrOverloaded) })
		unborn := l.open(rt, "unborn")
		time.Sleep(time.Minute)
		assert.Equal(l, vaultItems+5, l.view(unborn).Items)
	})
}

func TestALetterThatKeepsFailingItsReceiverComesBack(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from"), l.open(rt, "to")
		l.post(from, "to", 1, 66, 2)
		time.Sleep(time.Minute)
		assert.Equal(l, vaultItems+3, l.view(to).Items)
		assert.Equal(l, vaultItems-3, l.view(from).Items)
		assert.Equal(l, 2, l.status(to).Restarts)
	})
}

func TestALetterDoesNotWaitToReturnToADeletedWorld(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from"), l.open(rt, "to", runtime.SleepAfter(time.Minute))
		resume := l.stall(to)
		l.post(from, "to", 13)
		synctest.Wait()
		require.NoError(l, from.Close(l.ctx))
		require.NoError(l, rt.ForceDelete(l.ctx, "from"))
		resume()
		time.Sleep(time.Hour)
		assert.True(l, l.status(to).Asleep)
		assert.Contains(l, l.log.String(), "no world to return to")
	})
}

func TestCloseAndDeleteDeliverFirst(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		l.open(rt, "to")
		from := l.open(rt, "from")
		l.post(from, "to", slices.Repeat([]int{1}, 300)...)
		require.NoError(l, from.Close(l.ctx))
		assert.Equal(l, vaultItems+300, l.view(l.open(rt, "to")).Items)

		l.store.onCheckpoint("to", func() error { return errDisk })
		from = l.open(rt, "from")
		l.post(from, "to", 2, 3)
		require.NoError(l, from.Close(l.ctx))
		require.ErrorIs(l, rt.Delete(l.ctx, "from"), runtime.ErrUndelivered)
		require.Error(l, l.crash(l.open(rt, "to")))
		l.store.set(nil)
		require.NoError(l, rt.Delete(l.ctx, "from"))
		assert.Equal(l, vaultItems+305, l.view(l.open(rt, "to")).Items)
	})
}

func TestAWorldThatALetterHasOpenedCanBeDeleted(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		require.NoError(l, l.open(rt, "to").Close(l.ctx))
		l.post(l.open(rt, "from"), "to", 1)
		time.Sleep(time.Second)
		require.NoError(l, rt.Delete(l.ctx, "to"))
	})
}

func TestManyFatalLettersComeBackAndTheReceiverLives(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from"), l.open(rt, "to")
		l.post(from, "to", 66, 66, 66, 66, 1)
		time.Sleep(time.Minute)
		assert.Equal(l, vaultItems+1, l.view(to).Items)
		assert.Equal(l, vaultItems-1, l.view(from).Items)
		assert.Contains(l, l.log.String(), "command=Parcel")
	})
}

func TestLettersToAMissingWorldComeBackOnceAndBlockNoOthers(t *testing.T) {
	for _, missing := range []string{"unborn", "deleted"} {
		inLab(t, func(l *lab) {
			rt := l.start(func(c *runtime.Config) { c.Limits.Outbox = 2 })
			require.NoError(l, l.open(rt, "deleted").Close(l.ctx))
			require.NoError(l, rt.Delete(l.ctx, "deleted"))
			from, healthy := l.open(rt, "from", runtime.Stepped), l.open(rt, "healthy", runtime.Stepped)
			l.post(from, missing, 2, 3)
			time.Sleep(time.Second)
			l.post(from, "healthy", 1)
			time.Sleep(4 * time.Minute)
			assert.Equal(l, vaultItems+1, l.view(healthy).Items)
			assert.Equal(l, 2, l.status(from).Outbox)
			require.ErrorIs(l, l.status(from).OutboxErr, saveload.ErrNotFound)

			require.Error(l, l.crash(from))
			time.Sleep(2 * time.Minute)
			require.Error(l, l.crash(from))
			late := l.open(rt, missing, runtime.Stepped)
			time.Sleep(time.Hour)
			assert.Equal(l, vaultItems-1, l.view(from).Items)
			assert.Equal(l, []string{"undelivered", "undelivered"}, l.view(from).Notes)
			assert.Equal(l, vaultItems, l.view(late).Items)
			assert.Zero(l, l.status(from).Outbox)
			require.NoError(l, l.status(from).OutboxErr)
		})
	}
}

func TestLettersToAMissingWorldLeaveBytesForOthers(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(func(c *runtime.Config) { c.Limits.OutboxBytes = 2500 })
		from, healthy := l.open(rt, "from", runtime.Stepped), l.open(rt, "healthy", runtime.Stepped)
		note := Note{strings.Repeat("x", 1000)}
		send := func(to string) (err error) {
			l.in(from, func(_ *Vault, w *world.World) { err = world.Send(w, to, note) })
			time.Sleep(time.Second)
			return err
		}
		require.NoError(l, errors.Join(send("unborn"), send("unborn")))
		require.ErrorIs(l, send("unborn"), runtime.ErrOverloaded)
		require.NoError(l, send("healthy"))
		assert.Equal(l, []string{note.Text}, l.view(healthy).Notes)
		require.NoError(l, errors.Join(send("nowhere"), send("nowhere")))
		assert.ErrorIs(l, send("elsewhere"), runtime.ErrOverloaded, "at twice the limit")
	})
}

func TestAReturnThatCannotBeTakenBackWaitsAndHoldsNoLetterUp(t *testing.T) {
	type Bomb struct{}
	inLab(t, func(l *lab) {
		mended := false
		rt := l.start(func(c *runtime.Config) {
			world.Handle(c.Registry, "Bomb", func(*Vault, *world.World, Bomb) (int, error) { return 0, errShort },
				world.OnReturn(func(v *Vault, _ *world.World, _ Bomb, cause error) {
					if !mended {
						panic("boom")
					}
					assert.ErrorIs(l, cause, errShort)
					v.Notes = append(v.Notes, "defused")
				}))
		})
		a, b := l.open(rt, "a", runtime.Stepped), l.open(rt, "b", runtime.Stepped)
		l.in(a, func(_ *Vault, w *world.World) { assert.NoError(l, world.Send(w, "b", Bomb{})) })
		time.Sleep(time.Minute)
		l.post(b, "a", 1)
		time.Sleep(time.Hour)
		assert.Equal(l, vaultItems+1, l.view(a).Items)
		assert.Zero(l, l.status(b).Outbox)
		assert.Equal(l, 1, l.status(a).Outbox)
		require.Error(l, l.status(a).OutboxErr)

		require.NoError(l, a.Close(l.ctx))
		mended = true
		a = l.open(rt, "a", runtime.Stepped)
		time.Sleep(time.Minute)
		assert.Equal(l, []string{"defused"}, l.view(a).Notes)
		assert.Zero(l, l.status(a).Outbox)
	})
}

func TestALetterThatMayHaveLandedIsNeverReturned(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		from, to := l.open(rt, "from", runtime.Stepped), l.open(rt, "to", runtime.Stepped)
		l.post(from, "to", 5)
		synctest.Wait()
		require.Equal(l, vaultItems+5, l.view(to).Items)
		require.NoError(l, to.Close(l.ctx))
		require.NoError(l, rt.Delete(l.ctx, "to"))
		require.Error(l, l.crash(from)) // its checkpoint still has the letter
		time.Sleep(time.Hour)
		assert.Equal(l, vaultItems-5, l.view(from).Items)
		assert.Zero(l, l.status(from).Outbox)
		assert.Contains(l, l.log.String(), "may have run them")
	})
}

func TestALetterDoesNotStartAClockThatWasStopped(t *testing.T) {
	for _, stopped := range []runtime.WorldOption{runtime.Stepped, runtime.Paused()} {
		inLab(t, func(l *lab) {
			rt := l.start()
			require.NoError(l, l.open(rt, "to", stopped).Close(l.ctx))
			l.post(l.open(rt, "from"), "to", 1)
			time.Sleep(time.Minute)
			to, err := rt.Lookup(l.ctx, "to")
			require.NoError(l, err)
			assert.Equal(l, vaultItems+1, l.view(to).Items)
			assert.Zero(l, l.view(to).Tick)
			l.open(rt, "to")
			time.Sleep(time.Second)
			assert.Positive(l, l.view(to).Tick)
		})
	}
}

// lateReplyStore keeps the answer to a commit back while its gate is shut.
type lateReplyStore struct {
	saveload.Store
	gate atomic.Pointer[chan struct{}]
}

func (s *lateReplyStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	outcomes := s.Store.Commit(ctx, txns)
	if gate := s.gate.Swap(nil); gate != nil {
		<-*gate
	}
	return outcomes
}

func TestAWorldThatHasBeenTakenOverDoesNotSendWhatItsSuccessorHasParked(t *testing.T) {
	inLab(t, func(l *lab) {
		store, gate := &lateReplyStore{Store: l.store}, make(chan struct{})
		first, second := l.start(func(c *runtime.Config) { c.Store = store }), l.start()
		from := l.open(first, "from", runtime.Stepped)
		l.save(from)
		store.gate.Store(&gate)
		l.post(from, "to", 5)
		synctest.Wait()

		l.save(l.open(second, "from", runtime.Stepped))
		synctest.Wait()
		to := l.open(second, "to", runtime.Stepped)
		require.NoError(l, to.Close(l.ctx))
		close(gate)
		synctest.Wait()
		_ = first.Stop(l.ctx) // it has lost the world

		time.Sleep(time.Minute)
		assert.Equal(l, vaultItems+5, l.view(l.open(second, "to")).Items)
	})
}
