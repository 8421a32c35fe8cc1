package mesh

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/network"
)

func TestWorldsAreSpreadEvenlyAndGoToTheirHeirs(t *testing.T) {
	const nodes, worlds = 4, 4000
	for seed := range uint64(8) {
		random, peers := rand.New(rand.NewPCG(seed, 0)), map[string]*peer{}
		for range nodes - 1 {
			peers[fmt.Sprintf("%016x", random.Uint64())] = new(peer)
		}
		m := &Mesh{node: network.Node{ID: fmt.Sprintf("%016x", random.Uint64())}}
		m.publish(peers)
		shares := map[string]int{}
		for i := range worlds {
			name := fmt.Sprint("world-", i)
			owner := m.Owner(name)
			if shares[owner]++; owner != m.node.ID && i%10 == 0 {
				require.Equal(t, owner, m.Heir(name), "a world would move though its node stays")
			}
		}
		require.Len(t, shares, nodes)
		for _, share := range shares {
			assert.InEpsilon(t, worlds/nodes, share, 0.1)
		}
	}
}
