package simtape_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simtape"
)

// history runs tasks that share names and draw numbers, and returns what they did.
func history(t *testing.T, system *engine.System, chooser *simtape.Chooser) (done []string) {
	sim := engine.NewSim(system, 0)
	defer sim.Close()
	sim.Pick, sim.OnReady = chooser.Pick, chooser.Ready
	sim.Hold = func(task *engine.Task) time.Duration { chooser.Ran(task); return 0 }
	require.NoError(t, sim.Run(1000, func(_ context.Context, client *engine.Engine) {
		for i := range 6 {
			name := fmt.Sprint("task ", i%3)
			client.Go(name, func() {
				for range 1 + chooser.IntN(simtape.Stream{Kind: simtape.Number, Of: name}, 5) {
					done = append(done, fmt.Sprint(i, chooser.Rarely(simtape.Stream{Kind: "fault"}, 3, 7)))
					sim.Yield()
				}
			})
		}
	}))
	return done
}

func TestATapeRepeatsItsRunUnderBothStrategies(t *testing.T) {
	system, seen := engine.NewSystem(), map[string]bool{}
	for seed := range uint64(200) {
		chooser := simtape.FromSeed(seed)
		chooser.Record()
		original := history(t, system, chooser)
		require.Equal(t, original, history(t, system, simtape.FromTape(chooser.Tape())), "seed %d", seed)
		seen[fmt.Sprint(original)] = true
	}
	require.Len(t, seen, 200)
}

func TestShrinkingKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	needed, noise := simtape.Stream{Kind: simtape.Number, Of: "a"}, simtape.Stream{Kind: "fault", Of: "b"}
	trials := 0
	trial := func(tape simtape.Tape, _ int) (simtape.Tape, int, bool) {
		trials++
		return tape, 10, slices.ContainsFunc(tape[needed], func(v int) bool { return v >= 3 })
	}
	tape := simtape.Tape{needed: {1, 0, 9, 2, 5}, noise: {4, 4}}
	shrunk := simtape.Shrink(tape, 10, 100_000, trial)
	require.Equal(t, []int{3}, shrunk[needed])
	require.Empty(t, shrunk[noise])

	trials = 0
	simtape.Shrink(tape, 10, 100, trial)
	require.Equal(t, 2, trials, "the budget ends it")
}
