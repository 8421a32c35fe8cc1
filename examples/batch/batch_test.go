package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/runtime"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func lines(t *testing.T, runs, days int) []string {
	var out strings.Builder
	require.NoError(t, run(t.Context(), runs, days, &out))
	return strings.Split(strings.TrimSpace(out.String()), "\n")[1:]
}

func outcomes(t *testing.T, runs, days int) map[Census]int {
	counts := map[Census]int{}
	rows := lines(t, runs, days)
	require.Len(t, rows, runs)
	for i, row := range rows {
		var seed int
		var c Census
		_, err := fmt.Sscanf(row, "%d,%d,%d,%d,%d,%d", &seed, &c.Day, &c.Well, &c.Ill, &c.Recovered, &c.Peak)
		require.NoError(t, err)
		assert.Equal(t, i+1, seed)
		assert.EqualValues(t, sharedDays+days, c.Day)
		assert.Equal(t, 2000, c.Well+c.Ill+c.Recovered)
		counts[c]++
	}
	return counts
}

func TestAHundredForksStartAlikeAndGoTheirOwnWays(t *testing.T) {
	assert.Len(t, outcomes(t, 100, 0), 1)
	assert.Greater(t, len(outcomes(t, 100, 60)), 90)
}

func TestTheSameFlagsGiveTheSameLines(t *testing.T) {
	assert.Equal(t, lines(t, 10, 60), lines(t, 10, 60))
}

func TestAForkWithNoNewSeedEndsLikeAWorldThatNeverStopped(t *testing.T) {
	ctx := t.Context()
	rt, err := start(ctx)
	require.NoError(t, err)
	defer func() { assert.NoError(t, rt.Stop(ctx)) }()
	want, err := play(ctx, rt, "unbroken", sharedDays+60)
	require.NoError(t, err)
	_, err = play(ctx, rt, original, sharedDays)
	require.NoError(t, err)
	got, err := playFork(ctx, rt, "fork", runtime.ForkOptions{}, 60)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAnInterruptedBatchWritesNoResults(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	assert.ErrorIs(t, run(ctx, 100, 60, &out), context.Canceled)
	assert.Empty(t, out.String())
}
