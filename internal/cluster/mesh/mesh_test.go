package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

// Package cluster tests whole meshes. These are the mends that it cannot provoke at will.

type stubStream struct {
	grpc.ClientStream
	err error
}

func (s stubStream) SendMsg(any) error { return s.err }
func (s stubStream) RecvMsg(any) error { return s.err }
func (s stubStream) CloseSend() error  { return nil }

func TestTheFirstWatchBeginsWhereTheListEnded(t *testing.T) {
	r := &registry{life: t.Context()}
	answer := func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error { return nil }
	require.NoError(t, r.call(t.Context(), "", new(pb.RangeRequest), &pb.RangeResponse{Header: &pb.ResponseHeader{Revision: 41}}, nil, answer))
	stream := &etcdStream{ClientStream: stubStream{}, registry: r}
	for _, want := range []int64{42, 0} { // by the time of another, etcd may have compacted that revision
		create := new(pb.WatchCreateRequest)
		require.NoError(t, stream.SendMsg(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}))
		assert.Equal(t, want, create.StartRevision)
	}
}

func TestARenewalCountsFromWhenItWasAskedFor(t *testing.T) {
	stream := &etcdStream{ClientStream: stubStream{}, registry: &registry{lease: time.Minute}}
	renew := func(ttl int64) bool {
		require.NoError(t, errors.Join(stream.SendMsg(new(pb.LeaseKeepAliveRequest)), stream.RecvMsg(&pb.LeaseKeepAliveResponse{TTL: ttl})))
		return stream.confirmed()
	}
	stream.askedAt.Store(new(time.Now().Add(-time.Hour)))
	assert.False(t, renew(60), "the answer is from before a pause")
	assert.False(t, renew(0), "the lease has run out")
	assert.True(t, renew(60))
}

func TestOnlyAConnectionThatFailedIsReportedAsLost(t *testing.T) {
	broken := errors.New("broken")
	hungUp, failed := &outgoing{ClientStream: stubStream{err: broken}}, &outgoing{ClientStream: stubStream{err: broken}}
	require.Equal(t, broken, failed.SendMsg(nil))
	require.NoError(t, errors.Join(hungUp.CloseSend(), failed.CloseSend()))
	assert.Equal(t, io.EOF, hungUp.RecvMsg(nil))
	assert.Equal(t, broken, failed.RecvMsg(nil))
}

func TestWorldsAreSpreadEvenlyAndGoToTheirHeirs(t *testing.T) {
	const nodes, worlds = 4, 4000
	for seed := range uint64(8) {
		random, peers := rand.New(rand.NewPCG(seed, 0)), map[string]*peer{}
		for range nodes - 1 {
			peers[fmt.Sprintf("%016x", random.Uint64())] = new(peer)
		}
		m := New(Config{Node: fmt.Sprintf("%016x", random.Uint64())}, nil)
		m.publish(peers)
		shares := map[string]int{}
		for i := range worlds {
			name := fmt.Sprint("world-", i)
			owner := m.Owner(name)
			if shares[owner]++; owner != m.cfg.Node && i%10 == 0 {
				require.Equal(t, owner, m.Heir(name), "a world would move though its node stays")
			}
		}
		require.Len(t, shares, nodes)
		for _, share := range shares {
			assert.InEpsilon(t, worlds/nodes, share, 0.1)
		}
	}
}
