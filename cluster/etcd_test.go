//go:build linux

package cluster_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/runtime"
)

func (s *site) etcdClient(e *testservers.Etcd) *clientv3.Client {
	client := must(clientv3.New(clientv3.Config{Endpoints: []string{e.Endpoint}}))
	s.Cleanup(func() { _ = client.Close() })
	return client
}

// outlast waits until etcd has let a lease run out that is longer than the nodes', and was not renewed from now on.
func (s *site) outlast(etcd *clientv3.Client, lease time.Duration) {
	var unrenewed *clientv3.LeaseGrantResponse
	s.await("a lease runs out", func() bool {
		ctx, cancel := context.WithTimeout(s.ctx, time.Second) // a request that was passed to a paused leader is lost
		defer cancel()
		if unrenewed == nil {
			unrenewed, _ = etcd.Grant(ctx, int64(lease/time.Second)+1)
			return false
		}
		left, err := etcd.TimeToLive(ctx, unrenewed.ID)
		return err == nil && left.TTL < 0
	})
}

func TestOneSickMemberOfEtcdEvictsNobodyAndHidesNoChange(t *testing.T) {
	for _, sickness := range []string{"paused", "partitioned", "paused leader"} {
		t.Run(sickness, func(t *testing.T) {
			var members []*testservers.Etcd
			var isolate func(*testservers.Etcd)
			s := newSiteOn(t, func() *testservers.Etcd {
				members, isolate = testservers.StartEtcdCluster(t)
				return members[0]
			})
			sick := -1
			s.await("etcd has a leader and followers", func() bool {
				sick = slices.IndexFunc(members, func(e *testservers.Etcd) bool { return e.Leads() == (sickness == "paused leader") })
				return sick >= 0
			})
			members[0], members[sick] = members[sick], members[0]
			const lease = 4 * time.Second
			sickFirst := func(_ *runtime.Config, c *cluster.Config) {
				c.Etcd, c.Lease = []string{members[0].Endpoint, members[1].Endpoint, members[2].Endpoint}, lease
			}
			nodes := []*node{s.start(sickFirst), s.start(sickFirst), s.start(sickFirst), s.start(sickFirst)}
			s.awaitMembers(nodes...)

			if sickness == "partitioned" {
				isolate(members[0])
			} else {
				members[0].Pause()
			}
			s.outlast(s.etcdClient(members[1]), lease)
			for _, n := range nodes {
				require.Empty(t, n.evicted)
			}
			require.NoError(t, nodes[0].Stop(s.ctx))
			nodes[0] = s.start(sickFirst)
			s.await("the nodes know who has come and gone", func() bool {
				return !slices.ContainsFunc(nodes, func(n *node) bool { return !slices.Equal(n.Members(), nodes[0].Members()) })
			})
			assert.Equal(t, 1, must(runtime.Ask[int](s.ctx, s.open(nodes[1], nodes[0]), Append{})))
		})
	}
}

func TestNodesFollowAnEtcdThatWasRestoredToALowerRevision(t *testing.T) {
	s := newSite(t)
	longLease := func(_ *runtime.Config, c *cluster.Config) { c.Lease = 8 * time.Second }
	a := s.start(longLease)
	restore, etcd := s.etcd.Backup(), s.etcdClient(s.etcd)
	for range 20 {
		must(etcd.Put(s.ctx, "another key", ""))
	}
	late := s.start(longLease)
	s.awaitMembers(a, late)
	restore()

	b := s.start(longLease)
	s.await("the nodes know who is there", func() bool { return slices.Equal(a.Members(), b.Members()) })
	assert.Equal(t, 1, must(runtime.Ask[int](s.ctx, s.open(b, a), Append{})))
	matches(t, <-late.evicted, cluster.ErrEvicted)
	assert.Empty(t, a.evicted)
}

func TestNodesJoinAnEtcdThatAsksForAPassword(t *testing.T) {
	s := newSite(t)
	etcd := s.etcdClient(s.etcd)
	for _, name := range []string{"root", "game"} {
		must(etcd.RoleAdd(s.ctx, name))
		must(etcd.UserAdd(s.ctx, name, name+"'s password"))
		must(etcd.UserGrantRole(s.ctx, name, name))
	}
	const prefix = "/greenroom/default/"
	must(etcd.RoleGrantPermission(s.ctx, "game", prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite)))
	must(etcd.AuthEnable(s.ctx))

	for want, member := range map[string]cluster.Config{
		"user name is empty":    {},
		"authentication failed": {EtcdUser: "game", EtcdPassword: "a wrong one"},
		"permission denied":     {EtcdUser: "game", EtcdPassword: "game's password", Name: "other"},
	} {
		cfg := s.config()
		member.Etcd = []string{s.etcd.Endpoint}
		cfg.Cluster = cluster.New(member)
		assert.ErrorContains(t, second(runtime.Start(s.ctx, cfg)), want)
	}

	asGame := func(_ *runtime.Config, c *cluster.Config) { c.EtcdUser, c.EtcdPassword = "game", "game's password" }
	a, b := s.pair(asGame)
	// A restarted etcd forgets the tokens that it gave out before its last write.
	root := must(clientv3.New(clientv3.Config{Endpoints: []string{s.etcd.Endpoint}, Username: "root", Password: "root's password"}))
	must(root.Put(s.ctx, "another key", ""))
	require.NoError(t, root.Close())
	s.etcd.Restart()
	c := s.start(asGame)
	s.awaitMembers(a, b, c)
	assert.Equal(t, 1, must(runtime.Ask[int](s.ctx, s.open(c, a), Append{})))
	assert.Empty(t, a.evicted)
	assert.Empty(t, b.evicted)
}
