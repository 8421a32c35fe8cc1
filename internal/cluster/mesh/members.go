package mesh

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/cluster"

	"github.com/greenroom/greenroom/internal/cluster/link"
	"github.com/greenroom/greenroom/internal/cluster/network"
)

const (
	kind = "world"
	// entriesPerNode evens the shares out. With one, Proto.Actor's hash gives some nodes a quarter more than their due.
	entriesPerNode = 8
)

// view is the membership at one instant.
type view struct {
	peers         map[string]*peer // the other members
	ordered       []*peer          // the same, sorted by ID, for whatever sends messages
	owners, heirs *cluster.Rendezvous
}

// Members implements network.Listener.
func (m *Mesh) Members(members []network.Member) {
	m.mu.Lock()
	old, peers, listed := m.view.Get(), map[string]*peer{}, false
	for _, member := range members {
		switch node := member.Node; {
		case node == m.node.ID:
			listed = true
		case old.peers[node] != nil:
			peers[node] = old.peers[node]
		default:
			peers[node] = &peer{node: node, address: member.Address, link: link.New(m.now(), silentLeases*m.node.Lease)}
			m.log.Info("a node has joined", "node", node, "address", member.Address)
		}
	}
	var left []*peer
	for _, p := range old.ordered {
		if peers[p.node] == nil {
			left, m.departed[p.node] = append(left, p), p.address
		}
	}
	m.publish(peers)
	m.mu.Unlock()

	if !listed {
		m.Evict("etcd does not list it: its lease ran out, or etcd was restored from before it joined")
	}
	for _, p := range left {
		m.log.Info("a node has left", "node", p.node, "address", p.address)
		m.part(p)
	}
	m.handler.Changed()
}

func (m *Mesh) rearrange() {
	m.mu.Lock()
	m.publish(m.view.Get().peers)
	m.mu.Unlock()
	m.handler.Changed()
}

func (m *Mesh) publish(peers map[string]*peer) {
	var nodes []string
	var ordered []*peer
	for _, node := range slices.Sorted(maps.Keys(peers)) {
		p := peers[node]
		ordered = append(ordered, p)
		if !p.leaving.Load() {
			nodes = append(nodes, node)
		}
	}
	heirs := rendezvous(nodes)
	if !m.leaving.Load() {
		nodes = append(nodes, m.node.ID)
	}
	m.view.Set(view{peers: peers, ordered: ordered, owners: rendezvous(nodes), heirs: heirs})
}

// rendezvous scrambles the entries' names, since similar ones get very uneven shares.
func rendezvous(nodes []string) *cluster.Rendezvous {
	var members cluster.Members
	for _, node := range nodes {
		for i := range entriesPerNode {
			entry := fmt.Sprintf("%.6x/%s", sha256.Sum256(fmt.Append(nil, i, node)), node)
			members = append(members, &cluster.Member{Id: entry, Host: entry, Kinds: []string{kind}})
		}
	}
	r := cluster.NewRendezvous()
	r.UpdateMembers(members)
	return r
}

func (m *Mesh) pick(among *cluster.Rendezvous, world string) string {
	if among == nil || m.out() {
		return ""
	}
	_, node, _ := strings.Cut(among.GetByClusterIdentity(cluster.NewClusterIdentity(world, kind)), "/")
	return strings.TrimSuffix(node, ":0") // the entry's port
}

// Owner returns the node on which a world belongs, or "" if there is none.
func (m *Mesh) Owner(world string) string { return m.pick(m.view.Get().owners, world) }

// Heir returns the node on which a world would belong without this one, or "" if there is none.
func (m *Mesh) Heir(world string) string { return m.pick(m.view.Get().heirs, world) }

// Peers returns the other members.
func (m *Mesh) Peers() []string { return slices.Sorted(maps.Keys(m.view.Get().peers)) }

// Addresses returns those of all the members, sorted, or none once this node is out.
func (m *Mesh) Addresses() []string {
	if m.out() {
		return nil
	}
	addresses := []string{m.Address()}
	for _, p := range m.view.Get().peers {
		addresses = append(addresses, p.address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (m *Mesh) out() bool { return m.evicted.Load() || m.closed.Load() }

// AddressOf returns a member's address, or "".
func (m *Mesh) AddressOf(node string) string {
	if node == m.node.ID {
		return m.Address()
	}
	if p := m.view.Get().peers[node]; p != nil {
		return p.address
	}
	return ""
}

// Draining reports whether another member is handing its worlds over.
func (m *Mesh) Draining(node string) bool {
	p := m.view.Get().peers[node]
	return p != nil && p.leaving.Load()
}

// Departed reports whether a node is surely no member. It asks etcd about one that it has never seen, which may have
// joined this very moment.
func (m *Mesh) Departed(ctx context.Context, node string) bool {
	if m.AddressOf(node) != "" {
		return false
	}
	if _, known := m.formerAddress(node); known {
		return true
	}
	if listed, err := m.network.Lists(ctx, node); listed || err != nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.departed[node]; !known {
		m.departed[node] = ""
	}
	return true
}

func (m *Mesh) formerAddress(node string) (address string, departed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	address, departed = m.departed[node]
	return address, departed
}
