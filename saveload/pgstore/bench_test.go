package pgstore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/testservers"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

const (
	clients      = 256
	slotsEach    = 40
	payloadBytes = 4 << 10
)

type saveFunc func(context.Context, saveload.Slot, []byte) error

// BenchmarkSave compares saves through the runtime with one upsert per save, through the same pool, on slots that
// already have their history. Each side compresses as it does by default.
func BenchmarkSave(b *testing.B) {
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	var fields []byte // names that repeat and values that do not, as in a game's save
	for i := 0; len(fields) < len(noise); i += 8 {
		fields = append(fmt.Appendf(fields, "Item%d.StructProperty\x00\x00\x00\x00", noise[i]%16), noise[i:i+8]...)
	}
	for _, payloads := range []struct {
		name   string
		source []byte
	}{{"fields", fields}, {"noise", noise}} {
		b.Run(payloads.name, func(b *testing.B) {
			store := open(b, testservers.StartPostgres(b).URL, pgstore.Options{})
			rt, err := runtime.Start(b.Context(), runtime.Config{Store: store})
			require.NoError(b, err)
			measure(b, "greenroom", payloads.source, func(ctx context.Context, slot saveload.Slot, payload []byte) error {
				_, err := saveload.Raw.Save(ctx, rt.Saves(), slot, payload)
				return err
			})
			require.NoError(b, rt.Stop(b.Context()))

			run(b, store, "CREATE TABLE plain (owner text, name text, data bytea, PRIMARY KEY (owner, name))")
			measure(b, "upsert", payloads.source, func(ctx context.Context, slot saveload.Slot, payload []byte) error {
				_, err := store.Pool().Exec(ctx,
					"INSERT INTO plain VALUES ($1, $2, $3) ON CONFLICT (owner, name) DO UPDATE SET data = excluded.data",
					slot.User, slot.Name, payload)
				return err
			})
		})
	}
}

func measure(b *testing.B, name string, source []byte, save saveFunc) {
	var warm sync.Once
	b.Run(name, func(b *testing.B) {
		warm.Do(func() { saveFromAllClients(b, 2*clients*slotsEach, source, save) })
		b.ResetTimer()
		saveFromAllClients(b, b.N, source, save)
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "saves/s")
	})
}

func saveFromAllClients(b *testing.B, n int, source []byte, save saveFunc) {
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for i := range (n + client) / clients {
				slot := saveload.Slot{User: fmt.Sprint("user-", client), Name: fmt.Sprint("slot-", i%slotsEach)}
				if err := save(b.Context(), slot, source[(client*slotsEach+i)*61%(len(source)-payloadBytes):][:payloadBytes]); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
}
