package durability

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

const alarmWorlds = 10_000

func openFolder(b *testing.B, dir string) saveload.Store {
	store, err := pebblestore.Open(dir, pebblestore.Options{})
	require.NoError(b, err)
	return store
}

// windWorlds leaves closed worlds that each have so many alarms.
func windWorlds(b *testing.B, dir string, alarms Wind) {
	store := openFolder(b, dir)
	rt := startFerry(b, store, func() {})
	var group errgroup.Group
	group.SetLimit(256)
	for i := range alarmWorlds {
		group.Go(func() error {
			w, err := rt.Open(b.Context(), fmt.Sprint("port ", i), "", runtime.Stepped)
			if err != nil {
				return err
			}
			_, err = runtime.Ask[struct{}](b.Context(), w, alarms)
			return errors.Join(err, w.Close(b.Context()))
		})
	}
	require.NoError(b, errors.Join(group.Wait(), rt.Stop(b.Context()), store.Close()))
}

// fillIndex writes the index of a million worlds, without the worlds.
func fillIndex(b *testing.B, dir string, due time.Time) {
	var buckets [alarmindex.Buckets]alarmindex.Bucket
	for i := range 1_000_000 {
		name := fmt.Sprintf("port %07d", i)
		buckets[alarmindex.NumberOf(name)].Apply(alarmindex.Change{Entry: alarmindex.Entry{World: name, Due: driver.InstantOf(due), Epoch: 1}})
	}
	var txns []saveload.Txn
	for n, bucket := range buckets {
		info, payload, err := bucket.Encode()
		require.NoError(b, err)
		key := alarmindex.Number(n).Key()
		sealed := saveload.Record{Info: info, Data: record.Seal(key, info.Schema, info.Version, payload)}
		txns = append(txns, saveload.Txn{ID: saveload.WriteID{1}, Writes: []saveload.Write{{Key: key, Record: sealed}}})
	}
	store := openFolder(b, dir)
	for _, outcome := range store.Commit(b.Context(), txns) {
		require.NoError(b, outcome.Err)
	}
	require.NoError(b, store.Close())
}

// listedStore says when the index of alarms has been listed, which ends a start.
type listedStore struct {
	saveload.Store
	listed chan struct{}
}

func (s listedStore) List(ctx context.Context, space saveload.Space, q saveload.Query) ([]saveload.Listing, error) {
	defer close(s.listed)
	return s.Store.List(ctx, space, q)
}

func heapBytes() float64 {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkStartWithPendingAlarms opens the default store and starts a runtime on it. The heap is that of the whole process.
func BenchmarkStartWithPendingAlarms(b *testing.B) {
	later := time.Now().Add(24 * time.Hour)
	for _, c := range []struct {
		name string
		fill func(dir string)
	}{
		{"none", func(dir string) { require.NoError(b, openFolder(b, dir).Close()) }},
		{"a million in 10,000 worlds", func(dir string) { windWorlds(b, dir, Wind{100, later}) }},
		{"the index of a million worlds", func(dir string) { fillIndex(b, dir, later) }},
	} {
		dir := b.TempDir()
		c.fill(dir)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				store := listedStore{openFolder(b, dir), make(chan struct{})}
				rt := startFerry(b, store, func() {})
				<-store.listed
				b.StopTimer()
				b.ReportMetric(heapBytes(), "heap-B")
				require.NoError(b, errors.Join(rt.Stop(b.Context()), store.Close()))
				b.StartTimer()
			}
		})
	}
}

// BenchmarkAlarmsDueAtOnce has 10,000 closed worlds ring at one instant, beside a running world that is given commands.
func BenchmarkAlarmsDueAtOnce(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		dir, due := b.TempDir(), time.Now().Add(10*time.Second)
		windWorlds(b, dir, Wind{1, due})
		require.True(b, time.Now().Before(due), "the worlds were made in time")
		var rung atomic.Int64
		store := openFolder(b, dir)
		rt := startFerry(b, store, func() { rung.Add(1) })
		running, err := rt.Open(b.Context(), "running", "")
		require.NoError(b, err)
		time.Sleep(time.Until(due))
		b.StartTimer()
		var waits []time.Duration
		for ; rung.Load() < alarmWorlds; time.Sleep(time.Millisecond) {
			began := time.Now()
			_, err := runtime.Ask[struct{}](b.Context(), running, Wind{})
			require.NoError(b, err)
			waits = append(waits, time.Since(began))
		}
		b.StopTimer()
		slices.Sort(waits)
		status, err := running.Status(b.Context())
		require.NoError(b, err)
		b.ReportMetric(waits[len(waits)*99/100].Seconds()*1000, "command-p99-ms")
		b.ReportMetric(float64(status.LateTicks+status.SkippedTicks), "ticks-late")
		require.NoError(b, errors.Join(rt.Stop(b.Context()), store.Close()))
		b.StartTimer()
	}
}
