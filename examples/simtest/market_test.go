package simtest_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

type (
	Market struct{ Sold int }
	Buy    struct{}
)

func marketConfig() runtime.Config {
	reg := world.NewRegistry()
	world.Component[Market](reg, "Market")
	world.Handle(reg, "Buy", func(m *Market, _ *world.Player, _ Buy) (int, error) {
		m.Sold++
		return m.Sold, nil
	}, world.AlwaysGranted())
	return runtime.Config{Registry: reg, Content: fstest.MapFS{"market.yaml": {Data: []byte(
		`{kind: Experience, default: true, actions: [{type: AddComponents, world: [Market]}]}`)}}}
}

// buyWithoutAKey may buy twice, since an attempt that has timed out may still have run.
func buyWithoutAKey(ana *simtest.Session) { _, _ = simtest.Retry[int](ana, Buy{}, runtime.Durable()) }

func buyWithAKey(ana *simtest.Session) {
	_, _ = simtest.Retry[int](ana, Buy{}, runtime.Durable(), ana.NewKey())
}

func market(buy func(*simtest.Session)) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		server := s.Start(marketConfig())
		s.AlwaysStored("one order sells one fish", func() error {
			if sold := simtest.StoredWorld[Market](s, "harbor").Sold; sold > 1 {
				return fmt.Errorf("%d fish are sold", sold)
			}
			return nil
		})
		s.Faults(simtest.AllFaults)

		ana := s.Session("ana", "harbor", server)
		s.Go("ana", func() { buy(ana) })
	}
}

func TestAnOrderWithoutAKeyIsSoldTwice(t *testing.T) {
	report, err := simtest.Explore(market(buyWithoutAKey))
	require.NoError(t, err)
	require.NotNil(t, report.Failure)
	t.Log(report.Failure)
	require.Equal(t, "2 fish are sold", report.Failure.Message)
}

func TestAnOrderWithAKeyIsSoldOnce(t *testing.T) { simtest.Run(t, market(buyWithAKey)) }
