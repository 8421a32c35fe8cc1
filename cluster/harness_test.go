package cluster_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	// The tests mostly wait for leases to run out, so more of them can run at once than there are cores. A -parallel on the
	// command line is read later, and wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	code := m.Run()
	// Proto.Actor's connections sleep for up to 2 s before they end.
	leaks := goleak.Find()
	for deadline := time.Now().Add(5 * time.Second); leaks != nil && time.Now().Before(deadline); {
		leaks = goleak.Find()
	}
	if code == 0 && leaks != nil {
		fmt.Println(leaks)
		code = 1
	}
	os.Exit(code)
}

// site is an etcd and a store, for nodes in this process.
type site struct {
	testing.TB
	ctx   context.Context //nolint:containedctx // it bounds the test
	etcd  *testservers.Etcd
	store saveload.Store
	names int
}

func newSite(t testing.TB) *site {
	return newSiteOn(t, func() *testservers.Etcd { return testservers.StartEtcd(t) })
}

func newSiteOn(t testing.TB, startEtcd func() *testservers.Etcd) *site {
	if detectorWatchesTheLogger() {
		t.Skip("TestNodesUnderTheRaceDetector runs it")
	}
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	etcd := startEtcd()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	return &site{TB: t, ctx: ctx, etcd: etcd, store: memstore.New()}
}

type node struct {
	*runtime.Runtime
	*cluster.Cluster
	store   *gatedStore
	peers   settings.Peers
	evicted chan error
	// in carries what the other nodes send to this one, and toEtcd what this one says to etcd.
	in, toEtcd *cable
}

// Attach keeps what the runtime is given.
func (n *node) Attach(ctx context.Context, local settings.Node) (_ settings.Peers, err error) {
	n.peers, err = n.Cluster.Attach(ctx, local)
	return n.peers, err
}

// cutOff makes the node as good as dead to the others.
func (n *node) cutOff(t testing.TB) {
	n.in.shut(t)
	n.toEtcd.shut(t)
}

type option func(*runtime.Config, *cluster.Config)

func shortLease(_ *runtime.Config, c *cluster.Config) { c.Lease = 3 * time.Second }

func (s *site) config() runtime.Config {
	return runtime.Config{Content: content, Registry: newRegistry(), Store: s.store, Worlds: []runtime.WorldOption{runtime.Autosave(0)}}
}

func (s *site) start(options ...option) *node {
	n := &node{store: &gatedStore{Store: s.store, held: make(chan struct{}, 1)}, evicted: make(chan error, 1)}
	listen := freeAddress(s)
	n.in, n.toEtcd = newCable(s, listen), newCable(s, s.etcd.Endpoint)
	cfg := s.config()
	member := cluster.Config{
		Etcd: []string{n.toEtcd.address}, Listen: listen, Advertise: n.in.address, OnEvicted: func(err error) { n.evicted <- err },
	}
	for _, adjust := range options {
		adjust(&cfg, &member)
	}
	n.Cluster = cluster.New(member)
	cfg.Cluster, cfg.Store = n, n.store
	var e *engine.Engine
	n.Runtime = must(runtime.Start(engine.WithFactory(s.ctx, func(log *slog.Logger) *engine.Engine {
		e = engine.New(log)
		return e
	}), cfg))
	s.Cleanup(func() {
		_ = n.Stop(context.Background()) // the tests that care have looked
		s.await("no actor, timer or job is left", func() bool { return e.Census() == engine.Census{} })
	})
	return n
}

func (s *site) pair(options ...option) (a, b *node) {
	a, b = s.start(options...), s.start(options...)
	s.awaitMembers(a, b)
	return a, b
}

func (s *site) awaitMembers(nodes ...*node) {
	s.await("the nodes know each other", func() bool {
		return !slices.ContainsFunc(nodes, func(n *node) bool { return len(n.Members()) != len(nodes) })
	})
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	require.Eventually(s, done, patience, 5*time.Millisecond, what)
}

// nameOn returns a new name of a world that belongs on n.
func (s *site) nameOn(n *node) string {
	for {
		s.names++
		if name := fmt.Sprint("world-", s.names); n.Locate(name) == n.Address() {
			return name
		}
	}
}

func (s *site) open(from, on *node, options ...runtime.WorldOption) *runtime.World {
	return must(from.Open(s.ctx, s.nameOn(on), "", options...))
}

func (s *site) runs(n *node, name string) bool {
	_, err := n.Lookup(s.ctx, name)
	return err == nil
}

func (s *site) entries(w *runtime.World) []int {
	return must(runtime.Ask[Log](s.ctx, w, Read{})).Entries
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func matches(t testing.TB, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		assert.ErrorIs(t, err, target)
	}
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func freeAddress(t testing.TB) string { return testservers.FreeAddress(t).String() }

// gate holds up whoever passes it, while it is shut.
type gate struct{ shutUntil atomic.Pointer[chan struct{}] }

func (g *gate) shut(t testing.TB) (open func()) {
	opened := make(chan struct{})
	g.shutUntil.Store(&opened)
	open = sync.OnceFunc(func() {
		g.shutUntil.Store(nil)
		close(opened)
	})
	t.Cleanup(open)
	return open
}

func (g *gate) pass() {
	if opened := g.shutUntil.Load(); opened != nil {
		<-*opened
	}
}

type gatedStore struct {
	saveload.Store
	gate
	held chan struct{}
	full atomic.Bool // it takes claims, but no data
}

func (s *gatedStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	if s.shutUntil.Load() != nil {
		select {
		case s.held <- struct{}{}:
		default:
		}
	}
	s.pass()
	if s.full.Load() && txns[0].Writes[0].Kind == saveload.WritePut {
		return slices.Repeat([]saveload.Outcome{{Verdict: saveload.Refused, Err: saveload.ErrFull}}, len(txns))
	}
	return s.Store.Commit(context.WithoutCancel(ctx), txns)
}

// marker is padding that a cable counts.
const marker = "count this command"

// cable relays TCP connections on loopback, and can stall or cut them.
type cable struct {
	gate
	address string
	markers atomic.Int64
	conns   sync.Map
}

func newCable(t testing.TB, target string) *cable {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	c := &cable{address: listener.Addr().String()}
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		c.cut()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			c.conns.Store(near, true)
			go c.carry(near, far)
			go c.carry(far, near)
		}
	}()
	return c
}

func (c *cable) carry(from, to net.Conn) {
	defer func() { _, _ = from.Close(), to.Close() }()
	buffer := make([]byte, 32<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		c.pass()
		c.markers.Add(int64(bytes.Count(buffer[:n], []byte(marker))))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (c *cable) cut() {
	c.conns.Range(func(conn, _ any) bool {
		c.conns.Delete(conn)
		_ = conn.(net.Conn).Close()
		return true
	})
}
