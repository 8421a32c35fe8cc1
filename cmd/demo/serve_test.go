//go:build unix

package main

import (
	"context"
	"io/fs"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
)

var colonyAt = regexp.MustCompile(`the colony is at http://(127\.0\.0\.1:\d+)/`)

// address waits until the colony is served.
func (p *process) address() (address string) {
	require.Eventually(p.t, func() bool {
		at := colonyAt.FindStringSubmatch(p.stderr.String())
		if at != nil {
			address = at[1]
		}
		return at != nil
	}, 30*time.Second, 10*time.Millisecond, "%s", &p.stderr)
	return address
}

func TestServeAndThePlainDemoShareAFolder(t *testing.T) {
	dir := t.TempDir()
	launch(t, dir, "--for", "0s").succeed()
	served := launch(t, dir, "--json", "--serve", "127.0.0.1:0")
	served.address()
	served.await(9, "saved")
	require.NoError(t, served.cmd.Process.Signal(os.Interrupt))
	served.succeed()
	assert.Equal(t, "checkpoint", served.last("loaded")["valley-3"].Source)
	assert.NotContains(t, served.stderr.String(), "stopped playing")
	assert.Len(t, launch(t, dir, "--json", "--for", "0s").succeed().last("audit"), 3)
	launch(t, dir, "--serve", "127.0.0.1:0", "--for", "0s").succeed()
}

func TestAnAddressInUseIsRefusedBeforeAnythingIsStored(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, taken.Close()) }()
	assertRefused(t, prepare(t, t.TempDir(), "--serve", taken.Addr().String()), "--serve.*in use")
}

func TestEveryVeinTheFurnaceAndTheFarGateCanBeReached(t *testing.T) {
	text, err := fs.ReadFile(embedded, "content/assets/valley.txt")
	require.NoError(t, err)
	land := &Land{Rows: strings.Fields(string(text))}
	for _, row := range land.Rows {
		assert.Len(t, row, len(land.Rows[0]))
	}
	for _, tile := range []byte(ores + string(furnace) + string(eastGate)) {
		require.NotEmpty(t, land.find(tile), "%c", tile)
		for _, goal := range land.find(tile) {
			assert.NotEmpty(t, actionToward(land, land.find(westGate)[0], goal), "%c at %v", tile, goal)
		}
	}
}

// TestAMinerDigsSmeltsAndTravels plays by the bots' rules, on a clock that moves whenever everything waits.
func TestAMinerDigsSmeltsAndTravels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		content, err := fs.Sub(embedded, "content")
		require.NoError(t, err)
		rt, err := runtime.Start(ctx, runtime.Config{Content: content, Registry: newRegistry(), Store: memstore.New()})
		require.NoError(t, err)
		defer func() { assert.NoError(t, rt.Stop(context.Background())) }()
		valleys, err := settleValleys(ctx, rt, options{worlds: 3, url: "L_Valley"})
		require.NoError(t, err)
		ana, err := valleys[0].Join(ctx, "ana")
		require.NoError(t, err)
		keys, err := ana.Keys(ctx)
		require.NoError(t, err)
		press := func(action string) error {
			time.Sleep(botPause)
			_, err := ana.Press(ctx, keys[action])
			return err
		}
		see := func() sight {
			view, err := runtime.OpenView(ctx, ana)
			require.NoError(t, err)
			defer view.Close()
			patch, err := view.Next(ctx)
			require.NoError(t, err)
			var mirror runtime.Mirror
			require.NoError(t, mirror.Apply(patch.AppendTo(nil)))
			seen, _, err := look(&mirror, "ana")
			require.NoError(t, err)
			return seen
		}
		workAt := func(tile byte, done func(sight) bool) {
			for turn, seen := 0, see(); !done(seen); turn, seen = turn+1, see() {
				require.Less(t, turn, 200)
				b := bot{world: ana.World().Name(), goal: &seen.scene.find(tile)[0]}
				require.NoError(t, press(b.nextAction(b.world, &seen)))
			}
		}

		assert.ErrorIs(t, press("IA_Smelt"), errNoFurnace)
		workAt('g', func(s sight) bool { return s.self.Ore >= ingotOre })
		dug := see().self.Ore
		workAt(furnace, func(s sight) bool { return s.scene.Smelting == 1 })
		assert.ErrorIs(t, press("IA_Smelt"), errSmelting)
		require.NoError(t, press("IA_Ride"))
		require.NoError(t, press("IA_East")) // it waits for the arrival
		there := see()
		assert.Equal(t, [2]any{"valley-2", Figure{Spot: Spot{2, 8}, Facing: east, Ore: dug - ingotOre, Connected: true}}, [2]any{ana.World().Name(), there.self})

		time.Sleep(smeltTime)
		assert.Equal(t, Satchel{Ingots: 1}, see().satchel, "the ingot follows its miner")
		workAt(westGate, func(s sight) bool { return s.scene.Number == 1 })
		assert.Zero(t, see().scene.Smelting)
	})
}
