package pebblestore_test

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// commitLoop makes n saves to slots of its own, in groups.
func commitLoop(b *testing.B, store saveload.Store, user string, slots, group, size, n int) (keys []saveload.Key) {
	data, serials := make([]byte, size), make([]uint64, slots)
	_, _ = rand.Read(data)
	for i := range slots {
		keys = append(keys, slot(user, fmt.Sprint("slot-", i)))
	}
	for done := 0; done < n; {
		txns := make([]saveload.Txn, min(group, n-done))
		for i := range txns {
			at := done * 7919 % slots
			txns[i].Writes = []saveload.Write{{Key: keys[at], Expect: serials[at], Record: saveload.Record{Data: data}}}
			binary.BigEndian.PutUint64(txns[i].ID[:], uint64(done))
			serials[at]++
			done++
		}
		for _, out := range store.Commit(b.Context(), txns) {
			if out.Err != nil {
				b.Error(out.Err)
				return nil
			}
		}
	}
	return keys
}

func BenchmarkCommit(b *testing.B) {
	for _, c := range []struct{ size, callers, group, slots int }{
		{4 << 10, 1, 1, 1024}, {2 << 10, 4, 64, 10240}, {4 << 10, 4, 64, 10240}, {2 << 10, 4, 64, 102400}, {256 << 10, 4, 8, 1024},
	} {
		b.Run(fmt.Sprintf("size=%d/callers=%d/group=%d/slots=%d", c.size, c.callers, c.group, c.slots), func(b *testing.B) {
			dir := b.TempDir()
			store := open(b, dir, pebblestore.Options{})
			b.SetBytes(int64(c.size))
			b.ReportAllocs()
			b.ResetTimer()
			var callers sync.WaitGroup
			for i := range c.callers {
				callers.Go(func() {
					commitLoop(b, store, fmt.Sprint("user-", i), c.slots/c.callers, c.group, c.size, (b.N+i)/c.callers)
				})
			}
			callers.Wait()
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "saves/s")
			b.ReportMetric(float64(folderBytes(b, dir))/float64(min(b.N, 2*c.slots)*c.size), "disk/live")
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	const slots, size = 10240, 4 << 10
	for name, memory := range map[string]int64{"cached": 0, "uncached": 4 << 20} {
		b.Run(name, func(b *testing.B) {
			store := open(b, b.TempDir(), pebblestore.Options{Memory: memory})
			keys := commitLoop(b, store, "user", slots, 64, size, slots)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if record, err := store.Load(b.Context(), keys[i*31%slots], 0); len(record.Data) != size {
					b.Fatal("a load gave the wrong size", err)
				}
			}
		})
	}
}

func folderBytes(t testing.TB, dir string) (bytes int64) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func TestDiskUseStaysBoundedUnderOverwriting(t *testing.T) {
	const slots, size, rounds, live = 64, 8 << 10, 150, 64 * 2 * 8 << 10
	dir := t.TempDir()
	store := open(t, dir, pebblestore.Options{Memory: 4 << 20})
	data := make([]byte, size)
	for round := range rounds {
		// A slot that is never written again keeps a little of each file alive.
		keys := []saveload.Key{slot("cold", fmt.Sprint(round))}
		for i := range slots {
			keys = append(keys, slot("hot", fmt.Sprint(i)))
		}
		require.NoError(t, overwrite(t.Context(), store, data, keys...))
	}
	assert.Eventually(t, func() bool { return folderBytes(t, dir) < 4*(live+rounds*size)+6<<20 }, 20e9, 20e6,
		"after writing %d bytes", rounds*slots*size)
}

// BenchmarkDiskUnderChurn overwrites and deletes the pieces of large worlds, 50 MB in all, at 10 MB a second. Give it
// -benchtime 15s or more.
func BenchmarkDiskUnderChurn(b *testing.B) {
	const pieces, size, interval = 100, 500_000, 50 * time.Millisecond
	dir := b.TempDir()
	store := open(b, dir, pebblestore.Options{})
	var serials [pieces]uint64
	data := make([]byte, size)
	write := func(piece int, kind saveload.WriteKind) {
		txn := saveload.Txn{Writes: []saveload.Write{{
			Key: slot("world", fmt.Sprint(piece)), Kind: kind, Expect: serials[piece], History: 1, Record: saveload.Record{Data: data},
		}}}
		_, _ = rand.Read(txn.ID[:])
		require.NoError(b, store.Commit(b.Context(), []saveload.Txn{txn})[0].Err)
		serials[piece]++
	}
	for piece := range pieces {
		write(piece, saveload.WritePut)
	}
	random, ticker := mathrand.New(mathrand.NewPCG(1, 2)), time.NewTicker(interval)
	defer ticker.Stop()
	var peak int64
	for b.Loop() {
		<-ticker.C
		piece := random.IntN(pieces)
		if random.IntN(2) == 0 {
			write(piece, saveload.WriteDelete)
		}
		write(piece, saveload.WritePut)
		peak = max(peak, folderBytes(b, dir))
	}
	b.ReportMetric(float64(peak)/(pieces*size), "peak-disk/live")
	for piece := range pieces {
		write(piece, saveload.WriteDelete)
	}
	time.Sleep(3 * time.Second)
	b.ReportMetric(float64(folderBytes(b, dir))/(1<<20), "emptied-MiB")
}
