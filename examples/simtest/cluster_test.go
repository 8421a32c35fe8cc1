package simtest_test

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

type (
	Till struct{ Coins int }
	Pay  struct{}
)

var shopContent = fstest.MapFS{"shop.yaml": {Data: []byte(`
{kind: Experience, name: B_Shop, default: true, actions: [{type: AddComponents, world: [Till]}]}`)}}

// payOnACluster has a client pay one coin, and try again until it is told that it has, while one of three nodes fails.
func payOnACluster(options ...runtime.AskOption) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		registry := world.NewRegistry()
		world.Component[Till](registry, "Till")
		world.Handle(registry, "Pay", func(till *Till, _ *world.World, _ Pay) (int, error) {
			till.Coins++
			return till.Coins, nil
		})
		var servers []*simtest.Server
		for range 3 {
			servers = append(servers, s.Start(runtime.Config{
				Content: shopContent, Registry: registry, Worlds: []runtime.WorldOption{runtime.TickRate(1)},
				Cluster: cluster.New(cluster.Config{}), // the simulation stands in for etcd and the network
			}))
		}
		_, err := servers[0].Runtime().Open(s.Context(), "shop", "")
		require.NoError(s, err)

		s.Faults(simtest.ClusterFaults)
		s.Go("operator", func() {
			s.Until("the payment to be stored", func() bool { return simtest.StoredWorld[Till](s, "shop").Coins > 0 })
			servers[s.IntN(3)].Crash()
		})
		for paid := false; !paid; s.Sleep(time.Second) {
			shop, err := servers[s.IntN(3)].Runtime().Open(s.Context(), "shop", "")
			if err == nil {
				_, err = runtime.Ask[int](s.Context(), shop, Pay{}, options...)
			}
			paid = err == nil
		}
		if coins := simtest.StoredWorld[Till](s, "shop").Coins; coins != 1 {
			s.Errorf("the client paid once, and the till has %d coins", coins)
		}
	}
}

func TestAPaymentThatIsRetriedWithoutAKeyIsMadeTwice(t *testing.T) {
	report, err := simtest.Explore(payOnACluster(runtime.Durable()))
	require.NoError(t, err)
	require.NotNil(t, report.Failure)
	require.Contains(t, report.Failure.Message, "the client paid once")
}

func TestAPaymentWithAKeyIsMadeOnceWhicheverNodeFails(t *testing.T) {
	simtest.Run(t, payOnACluster(runtime.Durable(), runtime.IdempotencyKey("order 7")), simtest.Seeds(50))
}
