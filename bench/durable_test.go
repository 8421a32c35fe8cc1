package bench_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/bench"
	"github.com/greenroom/greenroom/saveload"
)

func TestDurableTransfersWriteLessThanTheWorldEach(t *testing.T) {
	cfg := small(t, bench.Durable)
	cfg.Rows, cfg.Changed, cfg.Clients = 20_000, -1, 1
	report := run(t, cfg)
	require.NoError(t, report.Check())
	r, stored := report[0], report[0].Storage
	assert.InEpsilon(t, 2*int64(r.Acknowledged)*stored.StateBytes/20_000, stored.ChangedBytes, 0.02, "a transfer changes two rows")
	assert.Positive(t, stored.WrittenBytes)
	assert.Less(t, stored.WrittenBytes/int64(r.Acknowledged), stored.StateBytes/50)
	assert.Positive(t, stored.Resume)
}

func TestAWorldThatResumesWithoutItsLastTransfersIsFound(t *testing.T) {
	cfg := small(t, bench.Durable)
	cfg.Rows = 10
	var phase atomic.Pointer[string]
	cfg.Progress = func(p bench.Progress) { phase.Store(&p.Phase) }
	cfg.Target = inMemory(t, func(s saveload.Store) saveload.Store {
		var early atomic.Pointer[saveload.Record] // a checkpoint from before the transfers
		return hookedStore{Store: s, commit: func(txns []saveload.Txn) []saveload.Outcome {
			for _, txn := range txns {
				switch write := &txn.Writes[0]; {
				case write.Kind != saveload.WritePut:
				case *phase.Load() == "verifying":
					write.Record = *early.Load()
				case *phase.Load() == "filling":
					record := write.Record
					record.Data = append([]byte(nil), record.Data...)
					early.Store(&record)
				}
			}
			return nil
		}}
	})
	report := run(t, cfg)
	assert.False(t, report[0].Verified)
	assert.ErrorContains(t, report.Check(), "the world holds 0 transfers")
}
