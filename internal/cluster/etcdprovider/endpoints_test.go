package etcdprovider

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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
