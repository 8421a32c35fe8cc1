package main

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// BenchmarkSeek seeks to random ticks of the first valley, in the folder of a demo that has run with --record. DEMO_DATA names it.
func BenchmarkSeek(b *testing.B) {
	if os.Getenv("DEMO_DATA") == "" {
		b.Skip("DEMO_DATA names no folder")
	}
	store, err := pebblestore.OpenSnapshot(os.Getenv("DEMO_DATA"))
	require.NoError(b, err)
	content, err := fs.Sub(embedded, "content")
	require.NoError(b, err)
	r, err := replay.Open(b.Context(), replay.Game{Registry: newRegistry(), Content: content}, history.In(store), valleyName(1))
	require.NoError(b, err)
	require.NoError(b, r.SeekTime(b.Context(), time.Now()))
	last, random := r.World().Tick(), rand.New(rand.NewPCG(1, 2))
	var slowest time.Duration
	for b.Loop() {
		began := time.Now()
		require.NoError(b, r.SeekTick(b.Context(), random.Uint64N(last)))
		slowest = max(slowest, time.Since(began))
	}
	b.ReportMetric(float64(last), "ticks")
	b.ReportMetric(float64(slowest.Microseconds())/1000, "slowest-ms")
	require.NoError(b, errors.Join(r.Close(), store.Close()))
}
