package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/runtime"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var silent = slog.New(slog.DiscardHandler)

func small() options { return options{parcels: 5000, scans: 3000, runs: 8, days: 2} }

func csvOf(t *testing.T, o options) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, run(t.Context(), o, &out, silent))
	return out.String()
}

// outcomes checks each line of a run's CSV, and returns the different summaries among them.
func outcomes(t *testing.T, o options) map[Summary]bool {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(csvOf(t, o)), "\n")
	require.Len(t, lines, 1+o.runs)
	assert.Equal(t, "seed,day,scans,delivered,waiting,missed", lines[0])
	seen := map[Summary]bool{}
	for i, line := range lines[1:] {
		var seed int
		var s Summary
		_, err := fmt.Sscanf(line, "%d,%d,%d,%d,%d,%d", &seed, &s.Day, &s.Scans, &s.Delivered, &s.Waiting, &s.Missed)
		require.NoError(t, err)
		assert.Equal(t, i+1, seed)
		assert.EqualValues(t, o.days, s.Day)
		assert.Equal(t, o.scans, s.Scans)
		assert.EqualValues(t, o.parcels, s.Delivered+s.Waiting)
		seen[s] = true
	}
	return seen
}

func openSmallTwin(t *testing.T) *runtime.World {
	t.Helper()
	rt, err := start(t.Context(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Stop(context.WithoutCancel(t.Context()))) })
	twin, err := openTwin(t.Context(), rt, small().parcels)
	require.NoError(t, err)
	return twin
}

func summaryOf(t *testing.T, w *runtime.World) Summary {
	t.Helper()
	summary, err := runtime.Ask[Summary](t.Context(), w, Summarize{})
	require.NoError(t, err)
	return summary
}

func TestCopiesStartAlikeAndGoTheirOwnWays(t *testing.T) {
	o := small()
	assert.Greater(t, len(outcomes(t, o)), o.runs/2)
	o.days = 0
	assert.Len(t, outcomes(t, o), 1)
}

func TestTheSameSeedsGiveTheSameLines(t *testing.T) {
	assert.Equal(t, csvOf(t, small()), csvOf(t, small()))
}

func TestASecondRunResumesTheFeedWithNothingLostOrDoubled(t *testing.T) {
	o := small()
	o.dataDir, o.scans = t.TempDir(), 1234
	csvOf(t, o)

	o.scans = small().scans
	var out, log strings.Builder
	require.NoError(t, run(t.Context(), o, &out, slog.New(slog.NewTextHandler(&log, nil))))
	assert.Contains(t, log.String(), "from=1234 to=3000")
	assert.Equal(t, csvOf(t, small()), out.String())
}

func TestFlagsThatContradictTheStoredTwinAreRefused(t *testing.T) {
	o := small()
	o.dataDir = t.TempDir()
	want := csvOf(t, o)

	otherParcels, fewerScans := o, o
	otherParcels.parcels, fewerScans.scans = 7, 7
	var out strings.Builder
	assert.ErrorContains(t, run(t.Context(), otherParcels, &out, silent), "has 5000 parcels, not 7")
	assert.ErrorContains(t, run(t.Context(), fewerScans, &out, silent), "has taken 3000 scans")
	assert.Equal(t, want, csvOf(t, o))
}

func TestCopiesLeaveTheOriginalAlone(t *testing.T) {
	o, twin := small(), openSmallTwin(t)
	require.NoError(t, feedScans(t.Context(), twin, o, silent))
	summaries, err := playCopies(t.Context(), twin, o.runs, o.days)
	require.NoError(t, err)
	assert.Positive(t, summaries[0].Delivered)
	assert.Equal(t, Summary{Scans: o.scans, Waiting: int(o.parcels)}, summaryOf(t, twin))
}

func TestABadScanIsCountedAndPassedOver(t *testing.T) {
	twin := openSmallTwin(t)
	feed := runtime.NewFeed[Scan](twin)
	for _, scan := range []Scan{{Parcel: small().parcels}, {Depot: depots}, {Parcel: 1}} {
		require.NoError(t, feed.Send(t.Context(), scan))
	}
	require.NoError(t, feed.Flush(t.Context()))
	position, err := runtime.Ask[int](t.Context(), twin, Position{})
	require.NoError(t, err)
	assert.Equal(t, 3, position)
	assert.Equal(t, 1, summaryOf(t, twin).Scans)
}

func TestAnInterruptedBatchWritesNoResults(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	assert.ErrorIs(t, run(ctx, small(), &out, silent), context.Canceled)
	assert.Empty(t, out.String())
}
