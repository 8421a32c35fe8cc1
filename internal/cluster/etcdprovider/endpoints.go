package etcdprovider

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// callWait bounds one question to etcd.
const callWait = 5 * time.Second

// endpoints puts questions to whichever member of etcd answers them.
//
// etcd's client spreads its calls over all the members that it is connected to, and a member that is paused or cut off
// from the others stays connected. So each endpoint has a client of its own here. A question goes to the endpoint that
// answered last, and also to the next one whenever those before it have failed or are slow.
type endpoints struct {
	all       []*endpoint
	preferred atomic.Int64
	slowAfter time.Duration
}

func newEndpoints(cfg Config) *endpoints {
	e := &endpoints{slowAfter: min(cfg.Lease/10, callWait/10)}
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = cfg.Lease/20, cfg.Lease/5 // in time to save the lease after etcd has restarted
	for _, address := range cfg.Endpoints {
		e.all = append(e.all, &endpoint{address: address, dialing: make(chan struct{}, 1), config: clientv3.Config{
			Endpoints: []string{address}, TLS: cfg.TLS, Username: cfg.User, Password: cfg.Password, Logger: zap.NewNop(),
			DialOptions: []grpc.DialOption{
				grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: callWait}),
				grpc.WithChainUnaryInterceptor(noteFailure, noteStaleToken),
			},
		}})
	}
	return e
}

// ask returns the first answer that is no error. The question may reach several members, so it must be safe to repeat.
func ask[T any](ctx context.Context, e *endpoints, question func(context.Context, *connection) (T, error)) (none T, _ error) {
	type answer struct {
		from  int
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), callWait)
	defer cancel()
	answers := make(chan answer, len(e.all))
	first, asked := int(e.preferred.Load()), 0
	var failures []error
	for len(failures) < len(e.all) {
		var slow <-chan time.Time
		if asked < len(e.all) {
			next := (first + asked) % len(e.all)
			asked++
			slow = time.After(e.slowAfter)
			go func() {
				value, err := attempt(ctx, e.all[next], question)
				answers <- answer{next, value, err}
			}()
		}
		select {
		case <-slow:
		case a := <-answers:
			if a.err == nil {
				e.preferred.Store(int64(a.from))
				return a.value, nil
			}
			failures = append(failures, fmt.Errorf("etcd at %s: %w", e.all[a.from].address, a.err))
		}
	}
	return none, errors.Join(failures...)
}

func attempt[T any](ctx context.Context, e *endpoint, question func(context.Context, *connection) (T, error)) (value T, err error) {
	cause := new(atomic.Pointer[error])
	conn, err := e.connect(ctx, cause)
	if err == nil {
		value, err = question(context.WithValue(ctx, causeKey{}, cause), conn)
	}
	if errors.Is(err, errStaleToken) {
		e.drop(conn)
	}
	if err != nil && conn != nil && conn.Ctx().Err() != nil && ctx.Err() == nil {
		return attempt(ctx, e, question) // the connection was dropped, for its token or by a question with less patience
	}
	if err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return value, err
	}
	// The connection may be dead without knowing it, or lead through a load balancer to a member that is.
	e.drop(conn)
	if last := cause.Load(); last != nil {
		err = *last
	}
	return value, fmt.Errorf("no answer: %w", err)
}

type causeKey struct{}

// noteFailure keeps gRPC's error, which says why there is no connection. etcd's client reports only that time ran out.
func noteFailure(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if cause, ok := ctx.Value(causeKey{}).(*atomic.Pointer[error]); ok && err != nil {
		cause.Store(&err)
	}
	return err
}

var errStaleToken = errors.New("etcd has forgotten the connection's token")

// noteStaleToken ends a loop in etcd's client. When etcd has forgotten a token, as after a restart, the client asks for a new
// one, and sends the old one along. etcd 3.4 refuses that request for its token too, so the client asks again until its time
// is up, and a lease may run out meanwhile. Only a new connection starts without a token.
func noteStaleToken(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if _, logsIn := request.(*pb.AuthenticateRequest); logsIn && errors.Is(rpctypes.Error(err), rpctypes.ErrInvalidAuthToken) {
		return errStaleToken
	}
	return err
}

// close makes every question fail, also those that are under way.
func (e *endpoints) close() {
	for _, endpoint := range e.all {
		endpoint.closed.Store(true)
		endpoint.drop(endpoint.current.Load())
	}
}

// endpoint is one address of etcd.
type endpoint struct {
	address string
	config  clientv3.Config
	dialing chan struct{} // holds a token while someone makes the connection
	current atomic.Pointer[connection]
	closed  atomic.Bool
}

// connect returns the endpoint's connection, and first makes one if there is none. With a user, that waits for etcd.
func (e *endpoint) connect(ctx context.Context, cause *atomic.Pointer[error]) (*connection, error) {
	select {
	case e.dialing <- struct{}{}:
		defer func() { <-e.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if conn := e.current.Load(); conn != nil {
		return conn, nil
	}
	life, end := context.WithCancel(context.WithValue(context.Background(), causeKey{}, cause))
	keep := context.AfterFunc(ctx, end)
	config := e.config
	config.Context = life
	client, err := clientv3.New(config)
	if err != nil {
		keep()
		end()
		return nil, err
	}
	conn := &connection{Client: client, end: end}
	e.current.Store(conn)
	if !keep() || e.closed.Load() {
		e.drop(conn)
		return nil, context.Canceled
	}
	return conn, nil
}

func (e *endpoint) drop(conn *connection) {
	if conn != nil && e.current.CompareAndSwap(conn, nil) {
		conn.end()
		_ = conn.Close() // it reports its own cancellation
	}
}

// connection is a client of one endpoint.
type connection struct {
	*clientv3.Client
	end  context.CancelFunc
	idle atomic.Pointer[renewals] // nil before the first renewal, and during each
}

// renewals is a stream on which every request has had its answer. It is kept, because with a user each new stream costs
// etcd a check of the password.
type renewals struct {
	stream pb.Lease_LeaseKeepAliveClient
	end    context.CancelFunc
}

var errLeaseGone = errors.New("the lease has run out")

// renew asks once for a lease to be renewed. etcd's own KeepAlive does not say which request an answer belongs to, so an
// answer from before a pause would pass for a fresh one.
func (c *connection) renew(ctx context.Context, lease clientv3.LeaseID) error {
	r := c.idle.Swap(nil)
	if r == nil {
		life, end := context.WithCancel(clientv3.WithRequireLeader(c.Ctx()))
		keep := context.AfterFunc(ctx, end)
		stream, err := pb.NewLeaseClient(c.ActiveConnection()).LeaseKeepAlive(life, grpc.WaitForReady(true))
		keep()
		if err != nil {
			end()
			return err
		}
		r = &renewals{stream, end}
	}
	keep := context.AfterFunc(ctx, r.end)
	_ = r.stream.Send(&pb.LeaseKeepAliveRequest{ID: int64(lease)}) // Recv says why it failed
	reply, err := r.stream.Recv()
	if !keep() || err != nil || !c.idle.CompareAndSwap(nil, r) {
		r.end()
	}
	if err == nil && reply.TTL <= 0 {
		return errLeaseGone
	}
	return err
}
