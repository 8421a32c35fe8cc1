package runtime_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

// SlowPurchase waits for a payment, and then puts a coin in the hall.
type SlowPurchase struct{}

// slowShop is a realm in which the test says how each payment ends.
type slowShop struct {
	*realm
	payments chan error
}

func inSlowShop(t *testing.T, test func(s slowShop)) {
	t.Helper()
	inRealm(t, func(r *realm) { test(slowShop{r, make(chan error, 2)}) })
}

func (s slowShop) start() *runtime.Runtime {
	return s.realm.start(func(c *runtime.Config) {
		world.Handle(c.Registry, "SlowPurchase", func(h *Hall, p *world.Player, _ SlowPurchase) (int, error) {
			return world.Later(p.World(), s.awaitPayment, func(_ struct{}, err error) (int, error) {
				if err == nil {
					h.Gold++
				}
				return h.Gold, err
			})
		}, world.AlwaysGranted())
	})
}

func (s slowShop) awaitPayment(ctx context.Context) (struct{}, error) {
	select {
	case err := <-s.payments:
		return struct{}{}, err
	case <-ctx.Done():
		return struct{}{}, ctx.Err()
	}
}

// begin leaves the purchase waiting for its payment.
func (s slowShop) begin(p *runtime.Player) {
	runtime.AskAsync[int](p, SlowPurchase{}, runtime.Receipt("order"))
	synctest.Wait()
}

func (s slowShop) endPayment(err error) {
	s.payments <- err
	synctest.Wait()
}

// retry gives the purchase again, with a payment that succeeds at once, and reports whether it took that payment.
func (s slowShop) retry(p *runtime.Player) (ran bool, gold int, err error) {
	s.payments <- nil
	gold, err = runtime.Ask[int](s.ctx, p, SlowPurchase{}, runtime.Receipt("order"))
	select {
	case unused := <-s.payments:
		assert.NoError(s, unused)
		return false, gold, err
	default:
		return true, gold, err
	}
}

func TestAReceiptFollowsAPlayerWhoLeavesDuringItsWork(t *testing.T) {
	for name, payment := range map[string]error{"the work succeeds": nil, "the work fails": errUnwanted} {
		t.Run(name, func(t *testing.T) {
			inSlowShop(t, func(s slowShop) {
				rt := s.start()
				town := s.open(rt, "town")
				s.begin(s.join(town, "ana"))
				ana := s.join(s.open(rt, "port"), "ana")
				s.endPayment(payment)
				ran, _, err := s.retry(ana)
				assert.False(t, ran)
				assert.ErrorIs(t, err, runtime.ErrReplyLost)
				assert.ErrorContains(t, err, "may have failed")

				ran, gold, err := s.retry(s.join(town, "ana"))
				assert.False(t, ran)
				if payment == nil {
					assert.NoError(t, err, "the first world has kept the reply")
					assert.Equal(t, 1, gold)
				} else {
					assert.ErrorIs(t, err, runtime.ErrReplyLost)
				}
			})
		})
	}
}

func TestAPlayerWhoIsThereWhenTheWorkEndsHasAReceiptOnlyForASuccess(t *testing.T) {
	for _, leaves := range []bool{false, true} {
		for _, payment := range []error{nil, errUnwanted} {
			inSlowShop(t, func(s slowShop) {
				rt := s.start()
				town := s.open(rt, "town")
				ana := s.join(town, "ana")
				s.begin(ana)
				if leaves {
					require.NoError(t, ana.Leave(s.ctx))
					s.join(town, "ana")
				}
				s.endPayment(payment)
				ran, gold, err := s.retry(s.join(s.open(rt, "port"), "ana"))
				require.NoError(t, err)
				assert.Equal(t, payment != nil, ran)
				assert.Equal(t, 1, gold)
			})
		}
	}
}

func TestWorkThatACrashCutsShortRunsAgainOnlyForAPlayerWhoStayed(t *testing.T) {
	for _, leaves := range []bool{false, true} {
		inSlowShop(t, func(s slowShop) {
			rt := s.start()
			town := s.open(rt, "town")
			ana := s.join(town, "ana")
			s.begin(ana)
			if leaves {
				require.NoError(t, ana.Leave(s.ctx))
			}
			s.save(town)
			s.kill(rt)
			ran, _, _ := s.retry(s.join(s.open(s.start(), "town"), "ana"))
			assert.Equal(t, !leaves, ran)
		})
	}
}

func TestWorkThatACloseCutsShortLeavesNoReceipt(t *testing.T) {
	inSlowShop(t, func(s slowShop) {
		rt := s.start()
		town := s.open(rt, "town")
		s.begin(s.join(town, "ana"))
		s.close(town)
		synctest.Wait()
		ran, _, err := s.retry(s.join(s.open(rt, "port"), "ana"))
		assert.NoError(t, err)
		assert.True(t, ran)
	})
}
