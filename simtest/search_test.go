package simtest_test

import (
	goruntime "runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/simtest"
)

func onFourCores(t *testing.T) {
	before := goruntime.GOMAXPROCS(4)
	t.Cleanup(func() { goruntime.GOMAXPROCS(before) })
}

func TestAParallelSearchReportsWhatASerialOneDoes(t *testing.T) {
	onFourCores(t)
	// Long runs pass beside short ones that fail, so higher seeds often end first.
	scenario := func(s *simtest.Sim) {
		w := open(s, s.Start(mining(addOre)))
		for range s.IntN(12) {
			require.NoError(s, dig(s, w))
		}
		require.NotEqual(s, 7, s.IntN(8))
	}
	for first := uint64(1); first < 60; first += 20 {
		var traced [2][]uint64
		var reports [2]simtest.Report
		for i, options := range [][]simtest.Option{nil, {simtest.Parallel()}} {
			note := simtest.OnTrace(func(seed uint64, _ []simtest.Step) { traced[i] = append(traced[i], seed) })
			var err error
			reports[i], err = simtest.Explore(scenario, append(options, simtest.FirstSeed(first), note)...)
			require.NoError(t, err)
		}
		require.NotNil(t, reports[0].Failure)
		assert.Equal(t, reports[0], reports[1])
		assert.Equal(t, traced[0], traced[1])
	}
}

func TestAParallelSearchRunsSeedsAtOnce(t *testing.T) {
	onFourCores(t)
	var started atomic.Int64
	report := passes(t, func(*simtest.Sim) {
		for started.Add(1); started.Load() < 4; {
			goruntime.Gosched() // on one core, the watchdog would end this
		}
	}, simtest.Parallel())
	assert.Equal(t, 20, report.Runs)
}

func TestASearchRunsForATimeInPlaceOfACount(t *testing.T) {
	const span = 100 * time.Millisecond
	began := time.Now()
	passes(t, func(*simtest.Sim) {}, simtest.Seeds(1), simtest.For(span))
	assert.GreaterOrEqual(t, time.Since(began), span)
	assert.Equal(t, 1, passes(t, func(*simtest.Sim) {}, simtest.For(time.Nanosecond)).Runs)

	t.Setenv("SIMTEST_SEED", "")
	t.Setenv("SIMTEST_SEEDS", "")
	t.Setenv("SIMTEST_FOR", "1ns")
	assert.Equal(t, 1, simtest.Run(t, func(*simtest.Sim) {}).Runs)
	t.Setenv("SIMTEST_FOR", "1h")
	t.Setenv("SIMTEST_SEEDS", "3")
	assert.Equal(t, 3, simtest.Run(t, func(*simtest.Sim) {}).Runs)
	t.Setenv("SIMTEST_PARALLEL", "all")
	assert.Contains(t, outputOfRun(t, lostUpdate), `SIMTEST_PARALLEL is "all"`)
	t.Setenv("SIMTEST_FOR", "10")
	assert.Contains(t, outputOfRun(t, lostUpdate), `SIMTEST_FOR is "10"`)
}
