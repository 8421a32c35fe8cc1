// Package etcdprovider keeps a Proto.Actor cluster's membership in etcd: one key for each node, under a lease.
//
// It stands in for Proto.Actor's own etcd provider, which fixes the lease at 3 s, waits for ever on a member of etcd that
// has stopped answering, misses changes between two watches, and has data races.
package etcdprovider

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/cluster"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/greenroom/greenroom/internal/engine"
)

const (
	renewalsPerLease = 5
	listsPerLease    = 2
	// leaveWait is how long a node that leaves waits for etcd. After that, its lease runs out by itself.
	leaveWait = time.Second
)

// Config says how to reach etcd.
type Config struct {
	Endpoints      []string
	TLS            *tls.Config
	User, Password string
	// Prefix, followed by a node's ID, is that node's key.
	Prefix string
	Lease  time.Duration
	Log    *slog.Logger
}

// entry is the value of a node's key. It is what Proto.Actor's provider reads, so that a node of the first release sees
// the newer ones, and can say that it does not speak their protocol.
type entry struct {
	ID    string `json:"id"`
	Host  string `json:"host"`
	Port  int32  `json:"port"`
	Alive bool   `json:"alive"`
}

// Provider is a cluster.ClusterProvider for one node, and for one membership.
type Provider struct {
	cfg     Config
	etcd    *endpoints
	life    context.Context //nolint:containedctx // the methods of a ClusterProvider take none
	resign  context.CancelFunc
	running sync.WaitGroup

	renewedAt engine.Cell[time.Time] // when the last renewal that succeeded was asked for
}

var _ cluster.ClusterProvider = (*Provider)(nil)

// New returns a provider that has yet to be started.
func New(cfg Config) *Provider {
	p := &Provider{cfg: cfg, etcd: newEndpoints(cfg)}
	p.life, p.resign = context.WithCancel(context.Background())
	return p
}

// StartMember registers the node, gives the cluster its first list of members, and from then on keeps both up to date.
func (p *Provider) StartMember(c *cluster.Cluster) error {
	value, err := describe(c)
	if err != nil {
		return err
	}
	askedAt := time.Now()
	lease, err := ask(p.life, p.etcd, func(ctx context.Context, conn *connection) (*clientv3.LeaseGrantResponse, error) {
		return conn.Grant(ctx, int64(p.cfg.Lease/time.Second))
	})
	if err != nil {
		return err
	}
	p.renewedAt.Set(askedAt)
	p.running.Go(func() { p.keep(lease.ID) })
	_, err = ask(p.life, p.etcd, func(ctx context.Context, conn *connection) (*clientv3.PutResponse, error) {
		return conn.Put(ctx, p.cfg.Prefix+c.ActorSystem.ID, value, clientv3.WithLease(lease.ID))
	})
	if err != nil {
		return err
	}
	return p.StartClient(c)
}

func describe(c *cluster.Cluster) (string, error) {
	host, text, err := net.SplitHostPort(c.ActorSystem.Address())
	if err != nil {
		return "", err
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return "", err
	}
	value, err := json.Marshal(entry{ID: c.Config.Name + "@" + c.ActorSystem.ID, Host: host, Port: int32(port), Alive: true})
	return string(value), err
}

// StartClient keeps the cluster's list of members up to date, without making this node one of them.
func (p *Provider) StartClient(c *cluster.Cluster) error {
	first, err := p.list()
	if err != nil {
		return err
	}
	c.MemberList.UpdateClusterTopology(first.members)
	p.running.Go(func() { p.follow(c, first) })
	return nil
}

// keep renews the lease until the node resigns, and then revokes it, which deletes the node's key.
func (p *Provider) keep(lease clientv3.LeaseID) {
	ticker := time.NewTicker(p.cfg.Lease / renewalsPerLease)
	defer ticker.Stop()
	for failing := false; p.life.Err() == nil; {
		select {
		case <-p.life.Done():
		case <-ticker.C:
			err := p.renew(lease)
			if err != nil && !failing && p.life.Err() == nil {
				p.cfg.Log.Warn("the node's lease in etcd was not renewed", "error", err)
			}
			failing = err != nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveWait)
	defer cancel()
	_, _ = ask(ctx, p.etcd, func(ctx context.Context, conn *connection) (*clientv3.LeaseRevokeResponse, error) {
		return conn.Revoke(ctx, lease)
	})
}

func (p *Provider) renew(lease clientv3.LeaseID) error {
	// A member that has lost its leader may hold a request for seconds, though the next one would be answered at once.
	ctx, cancel := context.WithTimeout(p.life, p.cfg.Lease/2)
	defer cancel()
	askedAt := time.Now()
	_, err := ask(ctx, p.etcd, func(ctx context.Context, conn *connection) (struct{}, error) {
		return struct{}{}, conn.renew(ctx, lease)
	})
	if err == nil {
		p.renewedAt.Set(askedAt)
	}
	return err
}

// listing is the membership at one revision.
type listing struct {
	members  cluster.Members
	revision int64
	from     *connection
}

// list is linearizable, so a member of etcd that is behind the others cannot answer it.
func (p *Provider) list() (listing, error) {
	return ask(p.life, p.etcd, func(ctx context.Context, conn *connection) (listing, error) {
		reply, err := conn.Get(ctx, p.cfg.Prefix, clientv3.WithPrefix())
		if err != nil {
			return listing{}, err
		}
		l := listing{revision: reply.Header.Revision, from: conn}
		for _, pair := range reply.Kvs {
			var e entry
			if err := json.Unmarshal(pair.Value, &e); err != nil || e.Host == "" {
				p.cfg.Log.Warn("a key in etcd describes no node, and is passed over", "key", fmt.Sprintf("%.200q", pair.Key))
				continue
			}
			l.members = append(l.members, &cluster.Member{Id: strings.TrimPrefix(string(pair.Key), p.cfg.Prefix), Host: e.Host, Port: e.Port})
		}
		return l, nil
	})
}

// follow lists the members whenever a watch says that they have changed, soon after the watch ends, and also a few times in
// each lease. Nothing rests on the watch, which can fall silent without an error: on a member that is paused, or after etcd
// was restored to a lower revision.
func (p *Provider) follow(c *cluster.Cluster, last listing) {
	changed := make(chan struct{}, 1)
	watching, stopWatching := p.watch(last, changed)
	defer func() { stopWatching() }()
	ticker := time.NewTicker(p.cfg.Lease / listsPerLease)
	defer ticker.Stop()
	for {
		select {
		case <-p.life.Done():
			return
		case <-changed:
		case <-ticker.C:
		case <-watching.Done():
			// Changes may have been missed. The pause keeps a watch that always fails from flooding etcd.
			select {
			case <-p.life.Done():
			case <-time.After(p.etcd.slowAfter):
			}
		}
		next, err := p.list()
		if err != nil || p.life.Err() != nil {
			continue // the renewals report an etcd that is away
		}
		c.MemberList.UpdateClusterTopology(next.members)
		if watching.Err() != nil || next.from != last.from || next.revision < last.revision {
			stopWatching()
			watching, stopWatching = p.watch(next, changed)
		}
		last = next
	}
}

// watch signals each change that comes after a listing. The context that it returns ends with the watch.
func (p *Provider) watch(after listing, changed chan<- struct{}) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(clientv3.WithRequireLeader(p.life))
	p.running.Go(func() {
		defer stop()
		for response := range after.from.Watch(ctx, p.cfg.Prefix, clientv3.WithPrefix(), clientv3.WithRev(after.revision+1)) {
			if response.Err() != nil {
				return
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
	return ctx, stop
}

// Confirmed reports whether the lease was renewed recently enough for the node to be a member still.
func (p *Provider) Confirmed() bool { return time.Since(p.renewedAt.Get()) < p.cfg.Lease }

// Lists reports whether a node is a member right now.
func (p *Provider) Lists(ctx context.Context, node string) (bool, error) {
	return ask(ctx, p.etcd, func(ctx context.Context, conn *connection) (bool, error) {
		reply, err := conn.Get(ctx, p.cfg.Prefix+node, clientv3.WithCountOnly())
		return err == nil && reply.Count > 0, err
	})
}

// Resign begins to end the membership, or makes a start that is under way fail. It does not block.
func (p *Provider) Resign() { p.resign() }

// Shutdown resigns, and waits until the provider has ended. It always tries to tell etcd.
func (p *Provider) Shutdown(bool) error {
	p.Resign()
	p.running.Wait()
	p.etcd.close()
	return nil
}
