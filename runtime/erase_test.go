package runtime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

func TestErasingAUserWhoIsOnTheWayToAWorldCostsItNothing(t *testing.T) {
	const commitTime = 10 * time.Millisecond
	sail := func(r *realm, _ *runtime.Runtime, ana *runtime.Player) { r.sail(ana, Sail{To: "port"}) }
	join := func(r *realm, rt *runtime.Runtime, _ *runtime.Player) {
		port := r.open(rt, "port")
		go func() { _, _ = port.Join(r.ctx, "ana") }() // the erasure may come first
	}
	for name, c := range map[string]struct {
		setOut func(*realm, *runtime.Runtime, *runtime.Player)
		closed bool
	}{
		"a journey":                   {sail, false},
		"a journey to a closed world": {sail, true},
		"a join":                      {join, false},
	} {
		t.Run(name, func(t *testing.T) {
			for delay := time.Millisecond; delay < 8*commitTime; delay += 3 * time.Millisecond {
				inRealm(t, func(r *realm) {
					rt := r.start()
					ana, port := r.join(r.open(rt, "town"), "ana"), r.open(rt, "port")
					ask[int](r.lab, ana, Mint{3}, runtime.Durable())
					if c.closed {
						r.close(port)
					}
					r.store.set(func(saveload.Txn) error { return taking(commitTime)() })
					c.setOut(r, rt, ana)
					time.Sleep(delay)
					require.NoError(r, saveload.Erase(r.ctx, rt.Saves(), "ana"), "after %v", delay)
					time.Sleep(time.Second)

					for _, name := range []string{"town", "port"} {
						w := r.open(rt, name)
						require.Zero(r, r.status(w).Players, "%s, after %v", name, delay)
						ask[int](r.lab, w, Deposit{1}, runtime.Durable())
						assert.Zero(r, r.status(w).Restarts)
					}
					assert.Empty(r, r.storedKeys(saveload.SpaceProfiles))
				})
			}
		})
	}
}

func TestErasingFindsAUserWhoJoinsAWorldThatHasJustForgottenThem(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		r.open(rt, "town")
		port := r.open(rt, "port")
		r.store.onCheckpoint("town", taking(time.Second)) // the erasure waits for it, long after the port has answered
		erased := make(chan error)
		go func() { erased <- saveload.Erase(r.ctx, rt.Saves(), "ana") }()
		time.Sleep(time.Millisecond)
		r.join(port, "ana")
		require.NoError(t, <-erased)
		assert.Zero(t, r.status(port).Players)
		ask[int](r.lab, port, Deposit{1}, runtime.Durable())
	})
}

func TestErasingPassesOverAClaimThatACrashHasLeft(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start()
		ask[int](r.lab, r.join(r.open(rt, "town"), "ana"), Mint{3}, runtime.Durable())
		r.kill(rt)
		rt = r.start()
		r.open(rt, "town")
		require.NoError(t, saveload.Erase(r.ctx, rt.Saves(), "ana"))
		assert.Empty(t, r.storedKeys(saveload.SpaceProfiles))
	})
}
