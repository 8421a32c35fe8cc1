package pgstore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/testservers"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// BenchmarkSave compares saves through the runtime with one upsert per save, through the same pool. Payloads are
// random, so neither side gains from compression.
func BenchmarkSave(b *testing.B) {
	server := testservers.StartPostgres(b)
	b.Run("greenroom", func(b *testing.B) {
		rt, err := runtime.Start(b.Context(), runtime.Config{Store: open(b, server.URL, pgstore.Options{Scratch: true})})
		require.NoError(b, err)
		measureSaves(b, func(ctx context.Context, slot saveload.Slot, payload []byte) error {
			_, err := saveload.Raw.Save(ctx, rt.Saves(), slot, payload)
			return err
		})
		require.NoError(b, rt.Stop(b.Context()))
	})
	b.Run("upsert", func(b *testing.B) {
		store := open(b, server.URL, pgstore.Options{Scratch: true})
		run(b, store, "DROP TABLE IF EXISTS plain; CREATE TABLE plain (owner text, name text, data bytea, PRIMARY KEY (owner, name))")
		measureSaves(b, func(ctx context.Context, slot saveload.Slot, payload []byte) error {
			_, err := store.Pool().Exec(ctx,
				"INSERT INTO plain VALUES ($1, $2, $3) ON CONFLICT (owner, name) DO UPDATE SET data = excluded.data",
				slot.User, slot.Name, payload)
			return err
		})
	})
}

func measureSaves(b *testing.B, save func(context.Context, saveload.Slot, []byte) error) {
	const clients, slotsEach, size = 256, 40, 4 << 10
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	var started atomic.Int64
	var running sync.WaitGroup
	b.ResetTimer()
	for client := range clients {
		running.Go(func() {
			for i := 0; started.Add(1) <= int64(b.N); i++ {
				slot := saveload.Slot{User: fmt.Sprint("user-", client), Name: fmt.Sprint("slot-", i%slotsEach)}
				if err := save(b.Context(), slot, noise[(client*slotsEach+i)*61%(len(noise)-size):][:size]); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "saves/s")
}
