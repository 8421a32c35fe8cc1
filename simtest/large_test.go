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
			if first, _ := yard.Parcels.Get(0); first.Weight < acknowledged {
				return fmt.Errorf("it has command %d, and %d was acknowledged", first.Weight, acknowledged)
			}
			_, err := yard.Total()
			return err
		})
		for command := 1; command <= 20; command++ {
			w, err := server.Runtime().Open(s.Context(), "yard", "")
			count := []int{1, 8, 15, 25, 25, 100}[s.IntN(6)]
			if acknowledged == 0 {
				count = 100
			}
			if err == nil {
				_, err = runtime.Ask[int](s.Context(), w, testyard.Put{Count: count, Parcel: testyard.Parcel{Weight: command}}, runtime.Durable())
			}
			switch {
			case err != nil:
				s.Sleep(time.Second)
			case s.IntN(8) == 0:
				acknowledged = command
				_ = w.Close(s.Context()) // a fault may strike it
			default:
				acknowledged = command
			}
		}
		if acknowledged > 0 {
			s.Reached("saved")
		}
	}, simtest.Seeds(40))
	require.Greater(t, report.Reached["saved"], 20, "most runs get past their faults")
}
