package runtime_test

import (
	"context"
	"fmt"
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

func (r *realm) sail(p *runtime.Player, c Sail) {
	r.Helper()
	ask[struct{}](r.lab, p, c)
}

func (r *realm) nextEvent(s *runtime.Subscription) string {
	r.Helper()
	event, err := s.Next(r.ctx)
	require.NoError(r, err)
	if event.Traveled != "" {
		return "traveled to " + event.Traveled
	}
	return fmt.Sprint(event.Name, event.Value)
}

func TestAHandleAndItsSubscriptionsFollowATraveler(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town, port := r.open(rt, "town"), r.open(rt, "port")
		r.close(r.open(rt, "isle"))
		ana := r.join(town, "ana")
		events, err := runtime.Subscribe(r.ctx, ana)
		require.NoError(t, err)

		r.sail(ana, Sail{To: "port", Landing: Landing{Fare: 3, Then: "isle"}})
		assert.Equal(t, Pocket{-3, []string{"landed in port", "landed in isle"}}, r.pocket(ana))
		assert.Equal(t, "isle", ana.World().Name())
		for _, want := range []string{"traveled to port", "Landed{port}", "traveled to isle", "Landed{isle}"} {
			assert.Equal(t, want, r.nextEvent(events))
		}
		assert.Equal(t, 3, r.hall(port).Gold)
		assert.Zero(t, r.status(town).Players+r.status(port).Players)
		synctest.Wait()
		assert.Equal(t, runtime.Whereabouts{World: "isle", Last: "isle"}, r.locate(rt, "ana"))

		require.NoError(t, ana.Leave(r.ctx))
		_, err = events.Next(r.ctx)
		assert.ErrorIs(t, err, runtime.ErrStale)
	})
}

func TestCommandsInFlightRunOnceAndInOrderWhereTheJourneyEnds(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.open(rt, "port")
		ana := r.join(r.open(rt, "town"), "ana")
		feed := runtime.NewFeed[Mint](ana)
		require.NoError(t, feed.Send(r.ctx, Mint{0}))
		runtime.AskAsync[struct{}](ana, Sail{To: "port"})
		want := []string{"0 in town", "landed in port"}
		var replies []runtime.Reply[int]
		for gold := 1; gold <= 200; gold++ {
			replies, want = append(replies, runtime.AskAsync[int](ana, Mint{gold})), append(want, fmt.Sprint(gold, " in port"))
		}
		require.NoError(t, feed.Send(r.ctx, Mint{201}))
		require.NoError(t, feed.Flush(r.ctx))
		for _, reply := range replies {
			_, err := reply.Wait(r.ctx)
			require.NoError(t, err)
		}
		assert.Equal(t, append(want, "201 in port"), r.pocket(ana).Log)
	})
}

func TestARefusedTravelerStaysAndTheGameIsTold(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*realm, *runtime.Runtime)
		landing Landing
		told    string
	}{
		"there is no such world": {func(*realm, *runtime.Runtime) {}, Landing{}, "not found"},
		"the game refuses": {func(r *realm, rt *runtime.Runtime) {
			r.do(r.open(rt, "port"), func(h *Hall, _ *world.World) { h.Barred = true })
		}, Landing{}, "the gate is barred"},
		"it is full": {func(r *realm, rt *runtime.Runtime) { r.join(r.open(rt, "port", runtime.MaxPlayers(1)), "bo") }, Landing{}, "the world is full"},
		"it lacks the arrival's component": {func(r *realm, rt *runtime.Runtime) {
			_, err := rt.Open(r.ctx, "port", "Lobby")
			require.NoError(r, err)
		}, Landing{}, "needs the component Pocket"},
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				rt := r.start()
				town := r.open(rt, "town")
				ana := r.join(town, "ana")
				c.prepare(r, rt)
				events, err := runtime.Subscribe(r.ctx, ana)
				require.NoError(t, err)
				r.sail(ana, Sail{To: "port", Landing: Landing{Fare: 3}})

				pocket := r.pocket(ana)
				assert.Zero(t, pocket.Gold)
				require.Len(t, pocket.Log, 1)
				assert.Contains(t, pocket.Log[0], "turned back in town")
				assert.Contains(t, pocket.Log[0], c.told)
				r.do(town, func(_ *Hall, w *world.World) { world.Emit(w, Landed{"still here"}) })
				assert.Equal(t, "Landed{still here}", r.nextEvent(events), "the player has never left")
			})
		})
	}
}

func TestATravelerWhoIsRefusedAfterLeavingComesBack(t *testing.T) {
	for name, note := range map[string]string{"by a second Admit": "", "by a panic in the arrival": "bomb"} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				rt := r.start()
				r.open(rt, "port")
				ana := r.join(r.open(rt, "town"), "ana")
				if note == "" {
					r.admits.Store(2) // the trial passes, and the join itself does not
				}
				r.sail(ana, Sail{To: "port", Landing: Landing{Fare: 3, Note: note}})
				pocket := r.pocket(ana)
				assert.Zero(t, pocket.Gold)
				require.Len(t, pocket.Log, 1)
				assert.Contains(t, pocket.Log[0], "turned back in town")
				assert.Equal(t, "town", r.locate(rt, "ana").World)
			})
		})
	}
}

func TestAnArrivalThatFailsIsTakenBackAtTheDestination(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		ana := r.join(r.open(rt, "town"), "ana")
		r.sail(ana, Sail{To: "port", Create: "lasting", Landing: Landing{Fare: 3, Note: "unwanted"}})
		assert.Equal(t, Pocket{0, []string{"turned back in port: unwanted"}}, r.pocket(ana))
	})
}

func TestTravelRefusesWhatCannotWork(t *testing.T) {
	inRealm(t, func(r *realm) {
		town := r.open(r.start(), "town")
		r.join(town, "ana")
		r.join(town, "bot", runtime.AsBot())
		r.do(town, func(_ *Hall, w *world.World) {
			ana := w.Player("ana")
			assert.ErrorContains(t, world.Travel(w.Player("bot"), "port", Landing{}), "a bot")
			assert.ErrorContains(t, world.Travel(ana, "town", Landing{}), "already")
			assert.ErrorContains(t, world.Travel(ana, "", Landing{}), "name is empty")
			assert.ErrorContains(t, world.Travel(ana, "port", ReadPocket{}), "is a query")
			assert.ErrorIs(t, world.Travel(ana, "port", 7), runtime.ErrUnknownCommand)
			assert.ErrorIs(t, world.Travel(ana, "port", Landing{Note: strings.Repeat("x", 1<<16)}), saveload.ErrTooLarge)
			assert.False(t, ana.Traveling())
			assert.NoError(t, world.Travel(ana, "port", world.NoArrival{}))
			assert.ErrorContains(t, world.Travel(ana, "isle", Landing{}), `on the way to world "port"`)
		})
	})
}

func TestACrashAtAnyStepOfAJourneyLeavesEachCoinOnce(t *testing.T) {
	finished := false
	for allowed := 0; !finished; allowed++ {
		inRealm(t, func(r *realm) {
			rt := r.start()
			r.close(r.open(rt, "port"))
			ana := r.join(r.open(rt, "town"), "ana")
			ask[int](r.lab, ana, Mint{3}, runtime.Durable())
			var commits atomic.Int64
			r.store.set(func(saveload.Txn) error {
				if commits.Add(1) > int64(allowed) {
					return errDisk
				}
				return nil
			})
			r.sail(ana, Sail{To: "port", Landing: Landing{Fare: 3}})
			time.Sleep(time.Minute)
			r.kill(rt)

			rt = r.start()
			where := r.locate(rt, "ana")
			finished = where.Last == "port"
			ana = r.join(r.open(rt, where.Last), "ana")
			pocket, fares := r.pocket(ana), r.hall(r.open(rt, "port")).Gold
			if allowed == 0 {
				assert.Equal(t, Pocket{3, []string{"3 in town"}}, pocket)
				assert.Zero(t, fares)
				return
			}
			assert.Equal(t, Pocket{0, []string{"3 in town", "landed in port"}}, pocket, "after %d commits", allowed)
			assert.Equal(t, 3, fares)
			assert.Equal(t, "port", ana.World().Name())
			assert.Zero(t, r.status(r.open(rt, "town")).Players)
		})
		require.Less(t, allowed, 20)
	}
}

func TestADroppedPlayerTravelsWhenTheyAreBack(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town := r.open(rt, "town")
		r.open(rt, "port")
		require.NoError(t, r.join(town, "ana").Drop(r.ctx))
		r.do(town, func(_ *Hall, w *world.World) { require.NoError(t, world.Travel(w.Player("ana"), "port", Landing{})) })
		synctest.Wait()
		require.Equal(t, "town", r.locate(rt, "ana").World)
		assert.Equal(t, []string{"landed in port"}, r.pocket(r.join(town, "ana")).Log)
	})
}

func TestAJourneyDoesNotReviveAKickedPlayer(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town := r.open(rt, "town")
		r.close(r.open(rt, "port"))
		ana := r.join(town, "ana")
		r.store.set(func(txn saveload.Txn) error {
			if txn.Writes[0].Key.Name == "port" {
				time.Sleep(time.Second)
			}
			return nil
		})
		r.sail(ana, Sail{To: "port"})
		synctest.Wait()
		r.do(town, func(_ *Hall, w *world.World) { w.Player("ana").Kick("cheating") })
		_, err := runtime.Ask[Pocket](r.ctx, ana, ReadPocket{})
		assert.ErrorIs(t, err, runtime.ErrStale)
		time.Sleep(time.Minute)
		assert.Empty(t, r.locate(rt, "ana").World)
	})
}

func TestAViewFollowsATravelerOutOfAWorldThatHasClosedSince(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Worlds = append(c.Worlds, runtime.ShowOnlyDurable()) })
		town := r.open(rt, "town")
		ana := r.join(town, "ana")
		stream, err := runtime.OpenView(r.ctx, ana)
		require.NoError(t, err)
		defer stream.Close()
		events, err := runtime.Subscribe(r.ctx, ana)
		require.NoError(t, err)
		var mirror runtime.Mirror
		seen := func() int {
			patch, err := stream.Next(r.ctx)
			require.NoError(t, err)
			require.True(t, patch.Reset)
			require.NoError(t, mirror.Apply(patch.AppendTo(nil)))
			gold, _, err := runtime.ViewValue[int](&mirror, "hall")
			require.NoError(t, err)
			return gold
		}
		assert.Zero(t, seen())
		r.sail(ana, Sail{To: "port", Create: "lasting", Landing: Landing{Fare: 3}})
		r.pocket(ana)
		r.close(town)
		assert.Equal(t, 3, seen())
		assert.Equal(t, []string{"traveled to port", "Landed{port}"}, []string{r.nextEvent(events), r.nextEvent(events)})
	})
}

func TestATravelerKeepsTheirPawnDataAndItsComponentsTakeTheArrival(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town, port := r.open(rt, "town"), r.open(rt, "port")
		ana := r.join(town, "ana", runtime.WithPawn("Sailor"))
		r.do(town, func(_ *Hall, w *world.World) { require.NoError(t, world.Travel(w.Player("ana"), "port", Stand{})) })
		r.pocket(ana)
		require.Equal(t, "port", ana.World().Name())
		r.do(port, func(_ *Hall, w *world.World) { assert.True(t, world.Get[SeaLegs](w.Player("ana")).Steady) })
	})
}

func TestOrCreateEphemeralResumesAStoredWorld(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		port := r.open(rt, "port")
		ask[int](r.lab, port, Deposit{4})
		r.close(port)
		ana := r.join(r.open(rt, "town"), "ana")
		r.sail(ana, Sail{To: "port", Create: "ephemeral", Landing: Landing{Fare: 1}})
		require.Equal(t, []string{"landed in port"}, r.pocket(ana).Log)
		assert.NotContains(t, r.log.String(), "a world failed")
		r.close(ana.World())
		assert.Equal(t, 5, r.hall(r.open(rt, "port")).Gold, "it is still a world that is stored")
	})
}

func TestATravelerIsTurnedBackWhereTheirProfileWouldBePrivate(t *testing.T) {
	fork := func(r *realm, rt *runtime.Runtime) *runtime.World {
		require.NoError(r, rt.Fork(r.ctx, "town", "trial", runtime.ForkOptions{}))
		return r.open(rt, "trial")
	}
	for name, prepare := range map[string]func(*realm, *runtime.Runtime){
		"a fork":                        func(r *realm, rt *runtime.Runtime) { fork(r, rt) },
		"a fork that the user is in":    func(r *realm, rt *runtime.Runtime) { r.join(fork(r, rt), "ana") },
		"a fork that the user has left": func(r *realm, rt *runtime.Runtime) { require.NoError(r, r.join(fork(r, rt), "ana").Leave(r.ctx)) },
		"the host's bot has the name":   func(r *realm, rt *runtime.Runtime) { r.join(r.open(rt, "trial"), "ana", runtime.AsBot()) },
		"a restored bot has the name": func(r *realm, rt *runtime.Runtime) {
			trial := r.open(rt, "trial")
			r.join(trial, "ana", runtime.AsBot())
			r.close(trial)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				rt := r.start()
				town := r.open(rt, "town")
				r.save(town)
				prepare(r, rt)
				ana := r.join(town, "ana")
				r.sail(ana, Sail{To: "trial", Landing: Landing{Fare: 3}})

				ctx, cancel := context.WithTimeout(r.ctx, time.Second)
				defer cancel()
				pocket, err := runtime.Ask[Pocket](ctx, ana, ReadPocket{})
				require.NoError(r, err)
				assert.Zero(r, pocket.Gold)
				require.Len(r, pocket.Log, 1)
				assert.Contains(r, pocket.Log[0], "turned back in town")
				assert.Contains(r, pocket.Log[0], runtime.ErrRefused.Error())
			})
		})
	}
}

func TestATurnedBackArrivalThatMustWaitHoldsUpNoOther(t *testing.T) {
	type Ferry struct{}
	withFerry := func(c *runtime.Config) {
		world.Handle(c.Registry, "Ferry", func(*Pocket, *world.Player, Ferry) (struct{}, error) { return struct{}{}, nil },
			world.OnTurnedBack(func(pocket *Pocket, _ *world.Player, _ Ferry, _ error) { pocket.Log = append(pocket.Log, "no ferry") }))
	}
	inRealm(t, func(r *realm) {
		rt := r.start(withFerry)
		town := r.open(rt, "town")
		require.NoError(t, r.join(town, "ana").Drop(r.ctx))
		r.do(town, func(_ *Hall, w *world.World) { assert.NoError(t, world.Travel(w.Player("ana"), "nowhere", Ferry{})) })
		require.NoError(t, rt.Stop(r.ctx))

		rt = r.start()
		ana := r.join(r.open(rt, "town"), "ana")
		r.sail(ana, Sail{To: "nowhere", Landing: Landing{Fare: 3}})
		assert.Equal(t, Pocket{0, []string{"turned back in town: not found"}}, r.pocket(ana))
		require.NoError(t, rt.Stop(r.ctx))

		ana = r.join(r.open(r.start(withFerry), "town"), "ana")
		assert.Equal(t, Pocket{0, []string{"turned back in town: not found", "no ferry"}}, r.pocket(ana))
	})
}
