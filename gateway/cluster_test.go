//go:build !race

// The race detector objects to a second node in one process: see docs/cluster.md.

package gateway_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/runtime"
)

func TestASessionOutlastsAMoveOfItsWorld(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { // Proto.Actor's connections sleep for up to 2 s before they end
		for deadline := time.Now().Add(patience); goleak.Find(before) != nil && time.Now().Before(deadline); {
		}
	})
	etcd := testservers.StartEtcd(t)
	newNode := func() *cluster.Cluster {
		return cluster.New(cluster.Config{Etcd: []string{etcd.Endpoint}, Lease: patience})
	}
	here, there := newNode(), newNode()
	var config runtime.Config
	s := serve(t, func(c *runtime.Config, _ *gateway.Config) {
		config = *c
		c.Cluster = here
	})
	config.Cluster = there
	other, err := runtime.Start(s.ctx, config)
	require.NoError(t, err)
	defer func() { assert.NoError(t, other.Stop(context.Background())) }()
	s.eventually("the nodes to meet", func() bool { return len(here.Members()) == 2 && len(there.Members()) == 2 })
	name := "town"
	for i := 0; here.Locate(name) != there.Address(); i++ {
		name = fmt.Sprint("town-", i)
	}

	ana, err := s.dial("user=ana&world=" + name)
	require.NoError(t, err)
	next(s, ana.experiences, func(e gateway.Experience) bool { return e.State == "Loaded" })
	assert.Equal(t, "SoldOut", errorOf(t, ana.do("sell out", "")).Registered)
	stopped := make(chan error, 1)
	go func() { stopped <- other.Stop(s.ctx) }()
	coins := 0
	for len(stopped) == 0 || coins < 20 {
		coins++
		require.Equal(t, coins, ana.earn())
	}
	require.NoError(t, <-stopped)
	assert.Equal(t, "Moved", errorOf(t, next(s, ana.connections, func(err error) bool { return err != nil })).Code)
	assert.Equal(t, coins+1, ana.earn())
	sees(ana, "stalls", "ana", Stall{Coins: coins + 1})
}
