package runtime_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

// A test's clock starts at midnight.

func (r *realm) setAlarm(w *runtime.World, after time.Duration, note string) (alarm world.Timer) {
	r.Helper()
	r.do(w, func(_ *Hall, w *world.World) { alarm = world.At(w, w.Now().Add(after), Chime{note}) }, runtime.Durable())
	return alarm
}

func TestNowIsFixedForATurnAndNeverGoesBack(t *testing.T) {
	store := memstore.New()
	var later time.Time
	inRealm(t, func(r *realm) {
		r.store.Store = store
		town := r.open(r.start(), "town", runtime.Stepped)
		r.do(town, func(_ *Hall, w *world.World) {
			first := w.Now()
			time.Sleep(time.Second)
			assert.Equal(t, first, w.Now())
		})
		r.do(town, func(_ *Hall, w *world.World) { later = w.Now() })
		assert.Equal(t, time.Now().UTC(), later)
	})
	inRealm(t, func(r *realm) { // its clock starts again
		r.store.Store = store
		require.True(t, time.Now().Before(later))
		r.do(r.open(r.start(), "town"), func(_ *Hall, w *world.World) { assert.Equal(t, later, w.Now()) })
	})
}

func TestAlarmsRingInOrderWhateverTheWorldsClockDoes(t *testing.T) {
	for name, option := range map[string]runtime.WorldOption{
		"running": runtime.RealTime, "paused": runtime.Paused(), "asleep": runtime.SleepAfter(time.Second), "ephemeral": runtime.Ephemeral(),
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				town := r.open(r.start(), "town", option)
				r.setAlarm(town, 2*time.Hour, "late")
				cancelled := r.setAlarm(town, time.Minute, "cancelled")
				r.setAlarm(town, time.Hour, "early")
				r.setAlarm(town, -time.Hour, "past")
				r.do(town, func(_ *Hall, w *world.World) { assert.True(t, w.Cancel(cancelled)) })
				time.Sleep(3 * time.Hour)
				assert.Equal(t, []string{"past at 00:00:00", "early at 01:00:00", "late at 02:00:00"}, r.hall(town).Log)
			})
		})
	}
}

func TestAnAlarmOpensAClosedWorldWhichThenClosesAgain(t *testing.T) {
	inRealm(t, func(r *realm) {
		r.onChime = func(h *Hall, w *world.World) {
			if len(h.Log) == 1 {
				world.At(w, w.Now().Add(time.Hour), Chime{"next"})
				return
			}
			require.NoError(t, world.Go(w, func(context.Context) (int, error) {
				time.Sleep(time.Second)
				return 7, nil
			}, func(gold int, _ error) { require.NoError(t, world.Send(w, "bank", Deposit{gold})) }))
		}
		rt := r.start()
		town, bank := r.open(rt, "town"), r.open(rt, "bank")
		r.setAlarm(town, time.Hour, "first")
		r.close(town)
		time.Sleep(3 * time.Hour)

		assert.False(t, r.isOpen(rt, "town"))
		assert.Equal(t, 7, r.hall(bank).Gold, "it stayed open for its work and its letter")
		assert.Equal(t, []string{"world bank", "world town"}, r.storedKeys(saveload.SpaceWorlds), "the index is empty again")
		assert.Equal(t, []string{"first at 01:00:00", "next at 02:00:00"}, r.hall(r.open(rt, "town")).Log)
	})
}

func TestAnAlarmLeavesOpenAWorldThatTheHostHasAskedFor(t *testing.T) {
	inRealm(t, func(r *realm) {
		r.onChime = func(*Hall, *world.World) { time.Sleep(2 * time.Second) }
		rt := r.start()
		town := r.open(rt, "town")
		r.setAlarm(town, time.Hour, "first")
		r.close(town)
		time.Sleep(time.Hour + time.Second)
		town = r.open(rt, "town")
		time.Sleep(time.Minute)
		assert.Len(t, r.hall(town).Log, 1)
	})
}

// ringingTown returns a handle from Lookup to a world that is open only for its alarm, whose work goes on for a minute.
func (r *realm) ringingTown(rt *runtime.Runtime) *runtime.World {
	r.onChime = func(_ *Hall, w *world.World) {
		assert.NoError(r, world.Go(w, func(context.Context) (int, error) {
			time.Sleep(time.Minute)
			return 0, nil
		}, func(int, error) {}))
	}
	town := r.open(rt, "town")
	r.setAlarm(town, time.Hour, "first")
	r.close(town)
	time.Sleep(time.Hour + time.Second)
	town, err := rt.Lookup(r.ctx, "town")
	require.NoError(r, err)
	return town
}

func TestLookingAtAWorldDoesNotKeepItOpenAfterItsAlarm(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town := r.ringingTown(rt)
		r.status(town)
		r.details(town, runtime.DetailsQuery{})
		time.Sleep(time.Hour)
		assert.False(t, r.isOpen(rt, "town"))
	})
}

func TestUsingAHandleFromLookupKeepsAWorldOpenAfterItsAlarm(t *testing.T) {
	for name, use := range map[string]func(*realm, *runtime.World){
		"a command":      func(r *realm, w *runtime.World) { r.hall(w) },
		"a join":         func(r *realm, w *runtime.World) { r.join(w, "ana") },
		"a subscription": func(r *realm, w *runtime.World) { r.subscribe(w) },
		"a switch":       func(r *realm, w *runtime.World) { require.NoError(r, w.Switch(r.ctx, "")) },
		"a pause":        func(r *realm, w *runtime.World) { require.NoError(r, w.Pause(r.ctx)) },
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				town := r.ringingTown(r.start())
				use(r, town)
				time.Sleep(time.Hour)
				assert.Len(t, r.hall(town).Log, 1)
			})
		})
	}
}

func TestLookingAtAWorldThatALetterOpenedLeavesItItsSleepAndItsOptions(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Worlds = append(c.Worlds, runtime.SleepAfter(time.Minute)) })
		r.close(r.open(rt, "bank"))
		r.do(r.open(rt, "town"), func(_ *Hall, w *world.World) { assert.NoError(t, world.Send(w, "bank", Deposit{7})) }, runtime.Durable())
		var asleep []bool
		for range 3 {
			time.Sleep(50 * time.Second)
			bank, err := rt.Lookup(r.ctx, "bank")
			require.NoError(t, err)
			_, _ = bank.Details(r.ctx, runtime.DetailsQuery{}) // a world that sleeps has none
			asleep = append(asleep, r.status(bank).Asleep)
		}
		assert.Equal(t, []bool{false, true, true}, asleep)
		assert.True(t, r.status(r.open(rt, "bank", runtime.Paused())).Paused, "the first Open still sets the options")
	})
}

func TestAnAlarmThatFellDueInDowntimeRingsOnce(t *testing.T) {
	for name, end := range map[string]func(*realm, *runtime.Runtime){
		"after a stop":  func(r *realm, rt *runtime.Runtime) { require.NoError(r, rt.Stop(r.ctx)) },
		"after a crash": (*realm).kill,
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				var rings atomic.Int64
				r.onChime = func(*Hall, *world.World) { rings.Add(1) }
				rt := r.start()
				r.setAlarm(r.open(rt, "town"), time.Hour, "due")
				end(r, rt)
				time.Sleep(2 * time.Hour)
				tool := r.start(func(c *runtime.Config) { c.NoOpenForAlarms = true })
				time.Sleep(time.Minute)
				require.Zero(t, rings.Load())
				require.NoError(t, tool.Stop(r.ctx))
				for range 2 {
					rt = r.start()
					time.Sleep(time.Minute)
					assert.EqualValues(t, 1, rings.Load())
					end(r, rt)
				}
			})
		})
	}
}

func TestTheLetterOfAnAlarmInAClosedWorldOutlastsACrash(t *testing.T) {
	inRealm(t, func(r *realm) {
		r.onChime = func(_ *Hall, w *world.World) { require.NoError(t, world.SendToPlayer(w, "ana", Gift{Gold: 7})) }
		rt := r.start()
		town := r.open(rt, "town")
		r.setAlarm(town, time.Hour, "due")
		r.close(town)
		r.store.set(func(txn saveload.Txn) error {
			if txn.Writes[0].Key.User == "ana" {
				return errDisk
			}
			return nil
		})
		time.Sleep(time.Hour + time.Minute)
		r.kill(rt)

		rt = r.start()
		time.Sleep(time.Minute)
		assert.False(t, r.isOpen(rt, "town"))
		assert.Equal(t, 7, r.pocket(r.join(r.open(rt, "port"), "ana")).Gold)
	})
}

func TestACheckpointWaitsForTheIndexOfAlarms(t *testing.T) {
	inRealm(t, func(r *realm) {
		town := r.open(r.start(), "town")
		r.save(town)
		r.store.set(func(txn saveload.Txn) error {
			if txn.Writes[0].Key.Name != "town" {
				return errDisk
			}
			return nil
		})
		r.do(town, func(_ *Hall, w *world.World) { world.At(w, w.Now().Add(time.Hour), Chime{}) })
		_, err := town.Save(r.ctx)
		assert.ErrorIs(t, err, saveload.ErrUnavailable)
		r.store.set(nil)
		r.save(town)
	})
}

func TestAnAlarmThatKeepsFailingIsReportedAndKept(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		watcher := rt.Watch()
		town := r.open(rt, "town", runtime.Stepped)
		r.jammed.Store(true)
		r.setAlarm(town, time.Second, "stuck")
		time.Sleep(2500 * time.Millisecond)
		assert.NoError(t, r.status(town).AlarmErr, "two failures may pass")
		time.Sleep(2 * time.Second)
		assert.ErrorIs(t, r.status(town).AlarmErr, errUnwanted)
		assert.Len(t, r.notices(watcher, runtime.NoticeAlarmFailed), 1)
		assert.Contains(t, r.log.String(), "an alarm keeps failing")

		r.jammed.Store(false)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"stuck at 00:00:08"}, r.hall(town).Log)
		assert.NoError(t, r.status(town).AlarmErr)
	})
}

func TestAnAlarmThatPanicsDoesNotTakeItsWorldDown(t *testing.T) {
	inRealm(t, func(r *realm) {
		town := r.open(r.start(), "town", runtime.Stepped)
		r.setAlarm(town, time.Second, "bomb")
		r.setAlarm(town, 10*time.Minute, "fine")
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"fine at 00:10:00"}, r.hall(town).Log)
		assert.ErrorContains(t, r.status(town).AlarmErr, "Chime")
	})
}

func TestStoredCopiesKeepTheirAlarmsAndDeletedWorldsLoseThem(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Saves.History = 10 })
		town := r.open(rt, "town")
		r.setAlarm(town, time.Hour, "due")
		set := r.save(town)
		require.NoError(t, rt.Fork(r.ctx, "town", "fork", runtime.ForkOptions{}))
		require.NoError(t, rt.Fork(r.ctx, "town", "gone", runtime.ForkOptions{}))
		require.NoError(t, rt.Delete(r.ctx, "gone"))
		r.close(town)
		time.Sleep(2 * time.Hour)
		_, err := rt.Rollback(r.ctx, "town", set, runtime.RollbackOptions{})
		require.NoError(t, err)
		time.Sleep(time.Hour)

		assert.Equal(t, []string{"world fork", "world town"}, r.storedKeys(saveload.SpaceWorlds))
		assert.Equal(t, []string{"due at 01:00:00"}, r.hall(r.open(rt, "fork")).Log)
		assert.Equal(t, []string{"due at 02:00:00"}, r.hall(r.open(rt, "town")).Log)
	})
}

// loadCounter counts the records that are read.
type loadCounter struct {
	saveload.Store
	loads atomic.Int64
}

func (s *loadCounter) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	s.loads.Add(1)
	return s.Store.Load(ctx, key, revision)
}

func TestAStartReadsNoAlarmThatIsNotDueAndOpensFewWorldsAtATime(t *testing.T) {
	const worlds = 100
	inRealm(t, func(r *realm) {
		var ringing, most, rung atomic.Int64
		r.onChime = func(*Hall, *world.World) {
			most.Store(max(most.Load(), ringing.Add(1)))
			time.Sleep(time.Second)
			ringing.Add(-1)
			rung.Add(1)
		}
		rt := r.start()
		for i := range worlds {
			r.setAlarm(r.open(rt, fmt.Sprint("town ", i)), time.Hour, "due")
		}
		require.NoError(t, rt.Stop(r.ctx))
		counter := &loadCounter{Store: r.store}
		r.start(func(c *runtime.Config) { c.Store = counter })
		time.Sleep(59 * time.Minute)
		assert.Zero(t, counter.loads.Load())
		time.Sleep(2 * time.Minute)
		assert.EqualValues(t, worlds, rung.Load())
		assert.LessOrEqual(t, most.Load(), int64(32))
	})
}
