package runtime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func TestAnEphemeralWorldSavesProfilesAndNothingElse(t *testing.T) {
	for name, end := range map[string]func(*realm, *runtime.Runtime){
		"after a stop":  func(r *realm, rt *runtime.Runtime) { require.NoError(r, rt.Stop(r.ctx)) },
		"after a crash": (*realm).kill,
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				rt := r.start()
				cave := r.open(rt, "cave", runtime.Ephemeral())
				ask[int](r.lab, cave, Deposit{9}, runtime.Durable())
				ask[int](r.lab, r.join(cave, "ana"), Mint{5}, runtime.Durable())
				end(r, rt)

				assert.Empty(t, r.storedKeys(saveload.SpaceWorlds))
				rt = r.start()
				assert.Equal(t, 5, r.storedPocket(rt, "ana").Gold)
				assert.Zero(t, r.hall(r.open(rt, "cave")).Gold)
			})
		})
	}
}

func TestAnEphemeralWorldsMailOutlastsIt(t *testing.T) {
	for name, end := range map[string]func(*realm, *runtime.Runtime, *runtime.World){
		"a close": func(r *realm, rt *runtime.Runtime, cave *runtime.World) {
			r.close(cave)
			require.NoError(r, rt.Stop(r.ctx))
		},
		"a crash": func(r *realm, rt *runtime.Runtime, _ *runtime.World) { r.kill(rt) },
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				rt := r.start()
				cave := r.open(rt, "cave", runtime.Ephemeral())
				r.do(cave, func(_ *Hall, w *world.World) {
					require.NoError(t, world.Send(w, "bank", Deposit{4})) // which does not exist yet
					require.NoError(t, world.SendToPlayer(w, "ana", Gift{2, "loot"}))
				}, runtime.Durable())
				end(r, rt, cave)

				rt = r.start()
				for listing, err := range rt.StoredWorlds(r.ctx, "") {
					t.Errorf("%v is listed: %v", listing.Slot, err)
				}
				_, err := rt.Open(r.ctx, "cave", "", runtime.ResumeOnly())
				assert.ErrorIs(t, err, saveload.ErrNotFound)
				time.Sleep(time.Minute)
				bank := r.open(rt, "bank")
				time.Sleep(3 * time.Minute)
				assert.Equal(t, 4, r.hall(bank).Gold)
				assert.Equal(t, []string{"world bank"}, r.storedKeys(saveload.SpaceWorlds))
				assert.Equal(t, 2, r.pocket(r.join(bank, "ana")).Gold)
			})
		})
	}
}

func TestAWorldTakesOverTheMailOfAnEphemeralOneOfItsName(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.do(r.open(rt, "cave", runtime.Ephemeral()), func(_ *Hall, w *world.World) {
			require.NoError(t, world.Send(w, "bank", Deposit{4}))
		}, runtime.Durable())
		r.kill(rt)
		rt = r.start()
		bank, cave := r.open(rt, "bank"), r.open(rt, "cave")
		time.Sleep(time.Minute)
		assert.Equal(t, 4, r.hall(bank).Gold)
		r.close(cave)
		_, err := rt.Open(r.ctx, "cave", "", runtime.Ephemeral())
		assert.ErrorIs(t, err, runtime.ErrExists)
	})
}

func TestAnEphemeralWorldTakesALetterOnce(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		town, cave := r.open(rt, "town"), r.open(rt, "cave", runtime.Ephemeral())
		r.do(town, func(_ *Hall, w *world.World) { require.NoError(t, world.Send(w, "cave", Deposit{4})) })
		time.Sleep(time.Minute)
		r.mu.Lock()
		r.scripts = append(r.scripts, func(*Hall, *world.World) { panic("the town forgets that its letter has arrived") })
		r.mu.Unlock()
		_, err := runtime.Ask[struct{}](r.ctx, town, Do{1})
		require.ErrorIs(t, err, runtime.ErrFailed)
		time.Sleep(time.Minute)
		assert.Equal(t, 4, r.hall(cave).Gold)
		r.close(cave)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"world town"}, r.storedKeys(saveload.SpaceWorlds))
	})
}

func TestAPanicEndsAnEphemeralWorldAndFreesItsPlayers(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		cave := r.open(rt, "cave", runtime.Ephemeral(), runtime.SleepAfter(time.Second))
		ask[int](r.lab, r.join(cave, "ana"), Mint{5}, runtime.Durable())
		time.Sleep(time.Minute)
		assert.False(t, r.status(cave).Asleep)
		_, err := runtime.Ask[struct{}](r.ctx, cave, Chime{"bomb"})
		assert.ErrorIs(t, err, runtime.ErrFailed)
		assert.False(t, r.isOpen(rt, "cave"))
		assert.Zero(t, r.locate(rt, "ana"))
		assert.Equal(t, 5, r.storedPocket(rt, "ana").Gold)
	})
}

func TestATravelerCreatesADungeonThatClosesBehindThem(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		ana := r.join(r.open(rt, "town"), "ana")
		r.sail(ana, Sail{To: "cave", Create: "ephemeral"})
		time.Sleep(time.Minute)
		require.True(t, r.isOpen(rt, "cave"))
		r.sail(ana, Sail{To: "town"})
		time.Sleep(7 * time.Second)
		assert.False(t, r.isOpen(rt, "cave"))
		assert.Equal(t, []string{"landed in cave", "landed in town"}, r.pocket(ana).Log)
		assert.Equal(t, []string{"world town"}, r.storedKeys(saveload.SpaceWorlds))
	})
}

func TestAWorldSleepsOrClosesOnlyWhenNoPlayerIsLeft(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		sleeper, closer := r.open(rt, "sleeper", runtime.SleepWhenEmpty(time.Second)), r.open(rt, "closer", runtime.CloseWhenEmpty(time.Second))
		players := []*runtime.Player{r.join(sleeper, "ana"), r.join(closer, "bo")}
		r.join(sleeper, "bot", runtime.AsBot())
		awake := func() []bool { return []bool{!r.status(sleeper).Asleep, r.isOpen(rt, "closer")} }
		time.Sleep(time.Minute)
		assert.Equal(t, []bool{true, true}, awake(), "they are only watching")
		for _, p := range players {
			require.NoError(t, p.Drop(r.ctx))
		}
		time.Sleep(29 * time.Second)
		assert.Equal(t, []bool{true, true}, awake(), "their seats are held")
		time.Sleep(3 * time.Second)
		assert.Equal(t, []bool{false, false}, awake())
		assert.Equal(t, runtime.Whereabouts{Last: "sleeper"}, r.locate(rt, "ana"))
	})
}
