package pgstore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

const (
	clients      = 256
	slotsEach    = 40
	payloadBytes = 4 << 10
)

// BenchmarkSave compares saves through the runtime with one upsert per save, through the same pool, on slots that
// already have their history. Each side compresses as it does by default. An iteration is a second of each.
func BenchmarkSave(b *testing.B) {
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	var fields []byte // names that repeat and values that do not, as in a game's save
	for i := 0; len(fields) < len(noise); i += 8 {
		fields = append(fmt.Appendf(fields, "Item%d.StructProperty\x00\x00\x00\x00", noise[i]%16), noise[i:i+8]...)
	}
	b.Run("fields", func(b *testing.B) { compare(b, fields) })
	b.Run("noise", func(b *testing.B) { compare(b, noise) })
}

func compare(b *testing.B, source []byte) {
	store := open(b, testservers.StartPostgres(b).URL, pgstore.Options{})
	run(b, store, "CREATE TABLE plain (owner text, name text, data bytea, PRIMARY KEY (owner, name))")
	rt, err := runtime.Start(b.Context(), runtime.Config{Store: store})
	require.NoError(b, err)
	ours := newSide(b, source, func(ctx context.Context, slot saveload.Slot, payload []byte) error {
		_, err := saveload.Raw.Save(ctx, rt.Saves(), slot, payload)
		return err
	})
	plain := newSide(b, source, func(ctx context.Context, slot saveload.Slot, payload []byte) error {
		_, err := store.Pool().Exec(ctx,
			"INSERT INTO plain VALUES ($1, $2, $3) ON CONFLICT (owner, name) DO UPDATE SET data = excluded.data",
			pgx.QueryExecModeCacheStatement, slot.User, slot.Name, payload)
		return err
	})
	for b.Loop() {
		ours.measure(b)
		plain.measure(b)
	}
	require.NoError(b, rt.Stop(b.Context()))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.rate(), "saves/s")
	b.ReportMetric(plain.rate(), "upserts/s")
	b.ReportMetric(ours.rate()/plain.rate(), "ratio")
}

type side struct {
	source  []byte
	save    func(context.Context, saveload.Slot, []byte) error
	slots   [clients][slotsEach]saveload.Slot
	made    [clients]int
	saves   atomic.Int64
	elapsed time.Duration
}

func newSide(b *testing.B, source []byte, save func(context.Context, saveload.Slot, []byte) error) *side {
	s := &side{source: source, save: save}
	for i := range clients * slotsEach {
		s.slots[i/slotsEach][i%slotsEach] = saveload.Slot{User: fmt.Sprint("user-", i/slotsEach), Name: fmt.Sprint("slot-", i%slotsEach)}
	}
	s.saveWhile(b, func(made int) bool { return made < 3*slotsEach })
	s.saves.Store(0)
	return s
}

func (s *side) measure(b *testing.B) {
	start := time.Now()
	s.saveWhile(b, func(int) bool { return time.Since(start) < time.Second })
	s.elapsed += time.Since(start)
}

func (s *side) rate() float64 { return float64(s.saves.Load()) / s.elapsed.Seconds() }

func (s *side) saveWhile(b *testing.B, more func(made int) bool) {
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for made := &s.made[client]; more(*made); *made++ {
				payload := s.source[(client*slotsEach+*made)*61%(len(s.source)-payloadBytes):][:payloadBytes]
				if err := s.save(b.Context(), s.slots[client][*made%slotsEach], payload); err != nil {
					b.Error(err)
					return
				}
				s.saves.Add(1)
			}
		})
	}
	running.Wait()
}
