package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/cluster/clusterproviders/etcd"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/greenroom/greenroom/internal/engine"
)

const (
	callWait  = 5 * time.Second
	leaveWait = time.Second
)

var errLeft = errors.New("the node has left")

// registry is Proto.Actor's etcd provider. That waits for ever, fixes its lease at 3 s, and misses what changes before a
// watch begins. All three are mended on its client.
type registry struct {
	prefix string
	node   string
	peers  func() []string // the other members, as the provider has reported them
	lease  time.Duration
	life   context.Context //nolint:containedctx // it ends the provider's calls, which have no context of their own

	provider   *etcd.Provider
	client     *clientv3.Client
	registered atomic.Bool
	renewedAt  engine.Cell[time.Time] // when the last renewal that succeeded was asked for
	left       atomic.Bool
	leaveOnce  sync.Once
}

func (r *registry) join(member *cluster.Cluster, endpoints []string, security *tls.Config) (err error) {
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = r.lease/20, r.lease/5 // in time to save the lease after etcd has restarted
	r.provider, err = etcd.NewWithConfig(r.prefix, clientv3.Config{
		Endpoints: endpoints, TLS: security, Context: r.life, Logger: zap.NewNop(), DialKeepAliveTime: pingEvery, DialKeepAliveTimeout: callWait,
		DialOptions: []grpc.DialOption{
			grpc.WithChainUnaryInterceptor(r.call), grpc.WithChainStreamInterceptor(r.stream),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: callWait}),
		},
	})
	if err != nil {
		return err
	}
	r.client = clientOf(r.provider)
	if r.client == nil {
		return errors.New("this version of Proto.Actor's provider is not supported")
	}
	r.client.Watcher = watcher{r.client.Watcher, r}
	return r.provider.StartMember(member)
}

// clientOf reads a private field, since the provider never closes its client and offers no other way to it.
func clientOf(provider *etcd.Provider) *clientv3.Client {
	field := reflect.ValueOf(provider).Elem().FieldByName("client")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*clientv3.Client]() {
		return nil
	}
	return (*clientv3.Client)(field.UnsafePointer())
}

func (r *registry) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	wait, began := callWait, time.Now()
	switch request := request.(type) {
	case *pb.LeaseGrantRequest:
		request.TTL = int64(r.lease / time.Second)
	case *pb.DeleteRangeRequest:
		wait = leaveWait
	case *pb.PutRequest:
		if r.left.Load() {
			return errLeft
		}
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	if err := invoke(ctx, method, request, reply, conn, options...); err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("no answer: %v", err) //nolint:errorlint // the client would retry a timeout 100 times
		}
		return err
	}
	switch reply.(type) {
	case *pb.PutResponse:
		r.registered.Store(true)
	case *pb.LeaseGrantResponse:
		r.renewedAt.Set(began)
	}
	return nil
}

func (r *registry) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return &etcdStream{ClientStream: stream, registry: r}, nil
}

type etcdStream struct {
	grpc.ClientStream
	*registry
	askedAt atomic.Pointer[time.Time] // of the oldest renewal that has no answer
}

func (s *etcdStream) SendMsg(message any) error {
	if _, ok := message.(*pb.LeaseKeepAliveRequest); ok {
		s.askedAt.CompareAndSwap(nil, new(time.Now()))
	}
	return s.ClientStream.SendMsg(message)
}

func (s *etcdStream) RecvMsg(into any) error {
	err := s.ClientStream.RecvMsg(into)
	if renewal, ok := into.(*pb.LeaseKeepAliveResponse); ok && err == nil {
		if askedAt := s.askedAt.Swap(nil); askedAt != nil && renewal.TTL > 0 {
			s.renewedAt.Set(*askedAt)
		}
	}
	return err
}

func (r *registry) confirmed() bool { return time.Since(r.renewedAt.Get()) < r.lease }

func (r *registry) key(node string) string {
	return fmt.Sprintf("%s/%s/%s@%s", r.prefix, group, group, node)
}

// lists reports whether a node is a member right now.
func (r *registry) lists(ctx context.Context, node string) (bool, error) {
	reply, err := r.client.Get(ctx, r.key(node), clientv3.WithCountOnly())
	return err == nil && reply.Count > 0, err
}

func (r *registry) leave() {
	r.leaveOnce.Do(func() {
		r.left.Store(true)
		if r.client != nil {
			_ = r.provider.Shutdown(true) // if etcd does not answer, the lease runs out
		}
	})
}

func (r *registry) close() {
	if r.client != nil {
		_ = r.client.Close() // it reports its own cancellation
	}
}
