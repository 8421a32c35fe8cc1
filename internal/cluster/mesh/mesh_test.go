package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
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

// stubEtcd lists its members at revision 41, and fails each watch as compacted.
type stubEtcd struct {
	clientv3.KV
	clientv3.Watcher
	members     []*mvccpb.KeyValue
	watchedFrom int64
}

func (s *stubEtcd) Get(context.Context, string, ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return &clientv3.GetResponse{Header: &pb.ResponseHeader{Revision: 41}, Kvs: s.members}, nil
}

func (s *stubEtcd) Watch(_ context.Context, key string, options ...clientv3.OpOption) clientv3.WatchChan {
	s.watchedFrom = clientv3.OpGet(key, options...).Rev()
	responses := make(chan clientv3.WatchResponse, 1)
	responses <- clientv3.WatchResponse{CompactRevision: 50}
	return responses
}

func TestEveryWatchBeginsWithAListAndGoesOnWhereThatEnded(t *testing.T) {
	r := &registry{life: t.Context(), node: "self", peers: func() []string { return []string{"gone", "stays"} }}
	server := &stubEtcd{members: []*mvccpb.KeyValue{{Key: []byte(r.key("new"))}, {Key: []byte(r.key("stays"))}}}
	r.client = &clientv3.Client{KV: server}
	watch := func() (events []string) {
		server.watchedFrom = 0
		for response := range (watcher{server, r}).Watch(t.Context(), "") {
			for _, event := range response.Events {
				events = append(events, event.Type.String()+" "+strings.TrimPrefix(string(event.Kv.Key), r.key("")))
			}
		}
		assert.EqualValues(t, 42, server.watchedFrom)
		return events
	}
	assert.Equal(t, []string{"PUT new", "PUT stays", "DELETE gone"}, watch())

	answer := func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error { return nil }
	require.NoError(t, r.call(t.Context(), "", new(pb.PutRequest), new(pb.PutResponse), nil, answer))
	assert.Contains(t, watch(), "DELETE self", "a node that has registered and is not listed is out")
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
