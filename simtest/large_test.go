package simtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
)

func TestAWorldInManyPiecesIsWholeInTheStoreAfterEveryWrite(t *testing.T) {
	cfg := testyard.Config(nil)
	cfg.Saves.MaxPayloadBytes = 4 << 10
	report := simtest.Run(t, func(s *simtest.Sim) {
		server, acknowledged := s.Start(cfg), 0
		s.Faults(simtest.AllFaults)
		s.AlwaysStored("the stored yard is whole, and has all that was acknowledged", func() error {
			yard := simtest.StoredWorld[testyard.Yard](s, "yard")
			if yard.Weight < acknowledged { // each command adds to it
				return fmt.Errorf("it weighs %d, and %d was acknowledged", yard.Weight, acknowledged)
			}
			_, err := yard.Total()
			return err
		})
		for command := 1; command <= 20; command++ {
			w, err := server.Runtime().Open(s.Context(), "yard", "")
			put := testyard.Put{First: s.IntN(80), Count: []int{1, 10, 20, 20}[s.IntN(4)], Parcel: testyard.Parcel{Weight: command}}
			if acknowledged == 0 {
				put.First, put.Count = 0, 100
			}
			var weight int
			if err == nil {
				weight, err = runtime.Ask[int](s.Context(), w, put, runtime.Durable())
			}
			if err != nil {
				s.Sleep(time.Second)
				continue
			}
			acknowledged = weight
			if s.IntN(8) == 0 {
				_ = w.Close(s.Context()) // a fault may strike it
			}
		}
		if acknowledged > 0 {
			s.Reached("saved")
		}
	}, simtest.Seeds(40))
	require.Greater(t, report.Reached["saved"], 20, "most runs get past their faults")
}
