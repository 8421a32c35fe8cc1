package etcdprovider

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
)

// Package cluster tests the provider in whole nodes. These are the cases that it cannot provoke at will.

func connectToNewEtcd(t *testing.T) *endpoints {
	e := newEndpoints(Config{Endpoints: []string{testservers.StartEtcd(t).Endpoint}, Lease: 5 * time.Second})
	t.Cleanup(e.close)
	return e
}

func TestAQuestionOutlivesAConnectionThatAnotherHasGivenUp(t *testing.T) {
	e, attempts := connectToNewEtcd(t), 0
	_, err := ask(t.Context(), e, func(ctx context.Context, conn *connection) (struct{}, error) {
		attempts++
		if attempts == 1 {
			e.all[0].drop(conn)
		}
		_, err := conn.Get(ctx, "key")
		return struct{}{}, err
	})
	require.NoError(t, err)
	require.Equal(t, 2, attempts)
}

func TestAnAnswerToAnEarlierRenewalDoesNotPassForALaterOne(t *testing.T) {
	_, err := ask(t.Context(), connectToNewEtcd(t), func(ctx context.Context, conn *connection) (struct{}, error) {
		lease, err := conn.Grant(ctx, 60)
		if err != nil {
			return struct{}{}, err
		}
		if err := conn.renew(ctx, lease.ID); err != nil {
			return struct{}{}, err
		}
		abandoned, cancel := context.WithCancel(ctx)
		cancel()
		_ = conn.renew(abandoned, lease.ID) // its answer may or may not come in time
		if _, err := conn.Revoke(ctx, lease.ID); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, conn.renew(ctx, lease.ID)
	})
	require.ErrorIs(t, err, errLeaseGone)
}

func TestATokenThatEtcdHasForgottenIsReplacedAtOnce(t *testing.T) {
	server := testservers.StartEtcd(t)
	cfg := Config{Endpoints: []string{server.Endpoint}, Lease: 5 * time.Second}
	admin := newEndpoints(cfg)
	t.Cleanup(admin.close)
	_, err := ask(t.Context(), admin, func(ctx context.Context, conn *connection) (*clientv3.AuthEnableResponse, error) {
		_, _ = conn.RoleAdd(ctx, "root") // AuthEnable fails if one of these has
		_, _ = conn.UserAdd(ctx, "root", "password")
		_, _ = conn.UserGrantRole(ctx, "root", "root")
		return conn.AuthEnable(ctx)
	})
	require.NoError(t, err)

	cfg.User, cfg.Password = "root", "password"
	reader, renewer := newEndpoints(cfg), newEndpoints(cfg)
	t.Cleanup(reader.close)
	t.Cleanup(renewer.close)
	lease, err := ask(t.Context(), renewer, func(ctx context.Context, conn *connection) (*clientv3.LeaseGrantResponse, error) {
		return conn.Grant(ctx, 600)
	})
	require.NoError(t, err)
	put := func(ctx context.Context, conn *connection) (*clientv3.PutResponse, error) {
		return conn.Put(ctx, "key", "")
	}
	// When etcd starts, it gives out again the tokens that came after its last write, and forgets the others.
	_, err = ask(t.Context(), reader, put)
	require.NoError(t, err)
	server.Restart()

	_, err = ask(t.Context(), reader, put)
	assert.NoError(t, err)
	_, err = ask(t.Context(), renewer, func(ctx context.Context, conn *connection) (struct{}, error) {
		return struct{}{}, conn.renew(ctx, lease.ID)
	})
	assert.NoError(t, err)
}
