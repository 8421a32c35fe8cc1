package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/mesh"
	"github.com/greenroom/greenroom/internal/cluster/network"
	"github.com/greenroom/greenroom/internal/cluster/protonet"
	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/saveload"
)

var (
	// ErrMoved ends a subscription whose world has moved, or was cut off from this node. Subscribe again: events may have
	// been missed, and after a failure the world is back at its last checkpoint.
	ErrMoved = wire.ErrMoved
	// ErrUnreachable means that the world's node was lost, or that no node took the world within Timeouts.Load. A
	// request's error also matches runtime.ErrNotRun or runtime.ErrOutcomeUnknown.
	ErrUnreachable = wire.ErrUnreachable
	// ErrEvicted means that the cluster has gone on without this node. See [Config].OnEvicted.
	ErrEvicted = wire.ErrEvicted
)

// Config describes one node. It needs Etcd, except under simtest; every other field may be zero.
type Config struct {
	// Name tells apart the clusters that share an etcd. It has letters, digits, ".", "_" and "-". Default: "default".
	Name string
	// Etcd holds etcd's endpoints, as host:port: name every member. EtcdTLS, if set, secures the connection to them.
	Etcd    []string
	EtcdTLS *tls.Config
	// EtcdUser and EtcdPassword are for an etcd that asks for them. The user must be allowed to read and write the keys
	// that begin with /greenroom/NAME/. Without EtcdTLS, the password crosses in the clear.
	EtcdUser, EtcdPassword string

	// Listen is the host:port for the other nodes. Default: a free port on 127.0.0.1.
	Listen string
	// Advertise is the host:port at which the others reach this node. It is needed when Listen names every interface.
	// Default: where the node listens.
	Advertise string
	// TLS turns on mutual TLS between nodes. It needs the node's certificate, good for server and client use and for the
	// advertised host, and the cluster's own authority in RootCAs.
	TLS *tls.Config
	// AllowPlaintext lets the node listen beyond loopback without TLS. Whoever reaches the port can then act as the host.
	AllowPlaintext bool

	// Lease is how long a node may be silent before the others go on without it, in whole seconds and at least 2 s.
	// Default: 5 s.
	Lease time.Duration
	// OnEvicted is called once, in the background, if that happens to this node. Its worlds are closing by then, and its
	// handles fail with [ErrEvicted]. Stop the runtime; a new one joins as a new node.
	OnEvicted func(reason error)
}

// Cluster is one node's place in a cluster. It serves one runtime, and its methods are safe from any goroutine.
type Cluster struct {
	cfg    Config
	taken  atomic.Bool
	joined atomic.Pointer[mesh.Mesh]
}

// New returns a value for runtime.Config.Cluster. runtime.Start checks cfg and joins, and Stop hands the worlds over.
func New(cfg Config) *Cluster {
	cfg.Etcd = slices.Clone(cfg.Etcd)
	return &Cluster{cfg: cfg}
}

// Attach is for runtime.Start.
func (c *Cluster) Attach(ctx context.Context, local settings.Node) (settings.Peers, error) {
	simulator := network.SimulatorOf(ctx)
	member, cfg, err := c.cfg.settle()
	switch {
	case err != nil, simulator != nil: // a simulation brings its own etcd, and starts a server again with the same Config
	case len(c.cfg.Etcd) == 0:
		err = errNoEtcd
	case c.taken.Swap(true):
		err = errors.New("it has served a runtime already; call New for each")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: cluster.Config: %w", saveload.ErrInvalid, err)
	}
	member.ID, member.Engine = local.Node, local.Engine
	n := &node{local: local, codec: wire.Codec{Game: local.Game}, onEvicted: c.cfg.OnEvicted}
	if simulator != nil {
		n.mesh, n.shards = mesh.New(member, simulator(member), n), make([]shard, simulatedShards)
	} else {
		n.mesh, n.shards = mesh.New(member, protonet.New(cfg, member), n), make([]shard, realShards)
	}
	if err := n.start(ctx); err != nil {
		c.taken.Store(false)
		return nil, fmt.Errorf("joining the cluster %q: %w", member.Cluster, err)
	}
	c.joined.Store(n.mesh)
	return n, nil
}

// Address returns this node's advertised address, or "" before it has joined.
func (c *Cluster) Address() string {
	if m := c.joined.Load(); m != nil {
		return m.Address()
	}
	return ""
}

// Members returns the nodes' addresses, sorted, as this node knows them. It returns none once this node is out.
func (c *Cluster) Members() []string {
	m := c.joined.Load()
	if m == nil {
		return nil
	}
	return m.Addresses()
}

// Locate returns the address of the node on which a world belongs now, open or not, or "" if there is none. A gateway can
// use it to send players where their commands need no further hop.
func (c *Cluster) Locate(world string) string {
	if m := c.joined.Load(); m != nil {
		return m.AddressOf(m.Owner(world))
	}
	return ""
}

var validName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`)

var errNoEtcd = errors.New("set Etcd to the endpoints of an etcd")

func (c Config) settle() (member network.Node, s protonet.Config, err error) {
	member = network.Node{Cluster: cmp.Or(c.Name, "default"), Lease: cmp.Or(c.Lease, 5*time.Second)}
	s = protonet.Config{
		Etcd: c.Etcd, EtcdTLS: c.EtcdTLS, EtcdUser: c.EtcdUser, EtcdPassword: c.EtcdPassword, TLS: c.TLS, Advertise: c.Advertise,
	}
	s.Host, s.Port, err = splitAddress(cmp.Or(c.Listen, "127.0.0.1:0"))
	if err != nil {
		return member, s, fmt.Errorf("the address to Listen on: %w", err)
	}
	switch {
	case !validName.MatchString(member.Cluster):
		err = fmt.Errorf(`the Name %.128q must be up to 128 letters, digits, ".", "_" and "-"`, member.Cluster)
	case slices.Contains(c.Etcd, ""):
		err = errNoEtcd
	case (c.EtcdUser == "") != (c.EtcdPassword == ""):
		err = errors.New("set both EtcdUser and EtcdPassword, or neither")
	case member.Lease < 2*time.Second || member.Lease%time.Second != 0:
		err = fmt.Errorf("the Lease is %v, and must be whole seconds and at least 2s", member.Lease)
	case c.TLS == nil && !c.AllowPlaintext && !loopback(s.Host):
		err = fmt.Errorf("%q is beyond loopback; set TLS, or else AllowPlaintext", c.Listen)
	default:
		err = errors.Join(checkAdvertise(s), checkTLS(c.TLS))
	}
	return member, s, err
}

func checkAdvertise(s protonet.Config) error {
	if s.Advertise == "" {
		if everywhere(s.Host) {
			return errors.New("set Advertise, since Listen names every interface")
		}
		return nil
	}
	if host, port, err := splitAddress(s.Advertise); err != nil || port == 0 || everywhere(host) {
		return fmt.Errorf("the address to Advertise, %q, must be one host and its port", s.Advertise)
	}
	return nil
}

func checkTLS(c *tls.Config) error {
	switch {
	case c == nil:
		return nil
	case len(c.Certificates) == 0 && (c.GetCertificate == nil || c.GetClientCertificate == nil):
		return errors.New("TLS needs the node's certificate")
	case c.RootCAs == nil:
		return errors.New("TLS needs RootCAs, or any publicly signed certificate could join")
	case c.InsecureSkipVerify || c.GetConfigForClient != nil:
		return errors.New("TLS must not set InsecureSkipVerify or GetConfigForClient, which would bypass the check of a node")
	}
	return nil
}

func splitAddress(address string) (host string, port int, err error) {
	host, text, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(text, 10, 16)
	return host, int(number), err
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

func everywhere(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "" || err == nil && ip.IsUnspecified()
}
