package simsuite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

func TestAClusterKeepsItsPromises(t *testing.T) {
	seeds := fixedSeeds / 16
	report := simtest.Run(t, bankingDay, simtest.Seeds(seeds))
	if report.Runs != seeds {
		return // the environment has chosen the seeds
	}
	wanted := []string{"every node stayed well", "the lobby was closed", "mail reached a world", "server started again"}
	for fault := range strings.SplitSeq(simtest.ClusterFaults.String(), "|") {
		wanted = append(wanted, "fault "+fault)
	}
	for _, state := range wanted {
		assert.Positive(t, report.Reached[state], state)
	}
}

const (
	bankLease = 2 * time.Second
	// lobby is a world that is opened only at the start, so that nothing but a handle that follows it can undo its Close.
	lobby = "lobby"
)

var (
	banks   = []string{"east", "west"}
	bankers = []string{"ana", "bo"}
)

// banking is one run of the cluster's scenario.
type banking struct {
	*simtest.Sim
	servers []*simtest.Server
	// gentle says that nodes only come and go in good order, so that not even a reply that is not durable may be lost.
	gentle bool

	mu          sync.Mutex
	kept        map[bankEntry]string // the entries that were promised, with their banks
	refused     []bankEntry          // those that were said not to have run
	lobbyClosed bool
}

// bankingDay runs two or three nodes, two clients, and an operator who makes trouble.
func bankingDay(s *simtest.Sim) {
	b := &banking{Sim: s, gentle: s.IntN(3) == 0, kept: map[bankEntry]string{}}
	registry := newBankRegistry()
	for range 2 + s.IntN(2) {
		b.servers = append(b.servers, s.Start(runtime.Config{
			Content: bankContent, Registry: registry, Cluster: cluster.New(cluster.Config{Lease: bankLease}),
			Worlds:   []runtime.WorldOption{runtime.Stepped, runtime.Autosave(0)},
			Saves:    saveload.Options{StoreTimeout: 2 * time.Second, ResolveTimeout: 5 * time.Second, ClaimWait: time.Second},
			Timeouts: runtime.Timeouts{Load: 5 * time.Second, Stop: 10 * time.Second},
		}))
	}
	s.AlwaysStored("gems are conserved", b.conserved)
	for _, name := range banks {
		_, err := b.servers[0].Runtime().Open(s.Context(), name, "")
		require.NoError(s, err)
	}
	if s.IntN(2) == 1 {
		b.openLobbyToClose()
	}
	if b.gentle {
		s.Faults(simtest.LateMessage)
	} else {
		s.Faults(simtest.ClusterFaults | simtest.Fault(s.IntN(2))*(simtest.LostReply|simtest.LateWrite))
	}
	for _, name := range bankers {
		s.Go(name, (&banker{banking: b, name: name}).work)
	}
	s.Go("operator", b.makeTrouble)
	s.Wait()
	s.Faults(simtest.NoFaults)
	b.audit()
}

func (b *banking) anyServer() *simtest.Server { return b.servers[b.IntN(len(b.servers))] }

// moment is short more often than long, so that things happen while others are under way.
func (b *banking) moment() time.Duration {
	return [...]time.Duration{0, 0, time.Millisecond, 30 * time.Millisecond, 400 * time.Millisecond}[b.IntN(5)]
}

func (b *banking) openLobbyToClose() {
	var handles []*runtime.World
	for _, server := range b.servers {
		w, err := server.Runtime().Open(b.Context(), lobby, "")
		require.NoError(b, err)
		handles = append(handles, w)
		if direct, err := server.Runtime().Lookup(b.Context(), lobby); err == nil {
			handles = append(handles, direct)
		}
	}
	b.Go("closer", func() {
		b.Sleep(b.moment())
		ctx, cancel := b.WithTimeout(b.Context(), 4*bankLease)
		defer cancel()
		b.lobbyClosed = handles[b.IntN(len(handles))].Close(ctx) == nil
	})
}

func (b *banking) makeTrouble() {
	for range 1 + b.IntN(2) {
		b.Sleep(b.moment())
		server, trouble := b.anyServer(), 0
		if !b.gentle {
			trouble = b.IntN(6)
		}
		span := bankLease * time.Duration(1+2*b.IntN(3)) / 2 // within a lease, past one, and past two
		switch trouble {
		case 0:
			if err := server.Stop(b.Context()); b.gentle {
				require.NoError(b, err)
			}
			b.Sleep(b.moment())
			server.Runtime()
		case 1:
			server.Crash()
		case 2:
			b.Inject(simtest.Crash) // between any two steps
		case 3:
			server.Freeze(span)
		case 4:
			server.Isolate(span)
		case 5:
			server.Separate(b.anyServer(), span)
		}
	}
}

func (b *banking) conserved() error {
	gems := 0
	for _, name := range banks {
		gems += simtest.StoredWorld[bank](b.Sim, name).Gems + len(simtest.StoredMail[receiveGem](b.Sim, name))
	}
	for _, user := range bankers {
		gems += simtest.StoredProfile[gemPouch](b.Sim, user).Gems
	}
	if gems != 0 {
		return fmt.Errorf("the store has %+d gems", gems)
	}
	return nil
}

// audit waits until every bank works again, and then compares what the store has with what the clients were told.
func (b *banking) audit() {
	for _, name := range banks {
		b.saveOnceWell(name)
	}
	for _, name := range banks {
		entries, last := simtest.StoredWorld[bank](b.Sim, name).Entries, map[string]int{}
		for _, entry := range entries {
			require.Greater(b, entry.Number, last[entry.Client], "%s ran a command twice or out of order: %v", name, entries)
			require.NotContains(b, b.refused, entry, "a command ran that was said not to have")
			last[entry.Client] = entry.Number
		}
		for entry, in := range b.kept {
			if in == name && !slices.Contains(entries, entry) {
				b.Errorf("%s has lost a command that it had answered; it has %v", name, entries)
			}
		}
	}
	if b.gentle {
		b.Reached("every node stayed well")
	}
	if b.lobbyClosed {
		b.Reached("the lobby was closed")
		b.checkLobbyStaysClosed()
	}
}

// saveOnceWell outlasts the longest fault.
func (b *banking) saveOnceWell(name string) {
	for deadline, attempt := b.Elapsed()+2*time.Minute, 0; ; attempt++ {
		ctx, cancel := b.WithTimeout(b.Context(), 3*bankLease)
		w, err := b.servers[attempt%len(b.servers)].Runtime().Open(ctx, name, "")
		if err == nil {
			_, err = w.Save(ctx)
		}
		cancel()
		if err == nil {
			return
		}
		require.Less(b, b.Elapsed(), deadline, "%s does not work again: %v", name, err)
		b.Sleep(bankLease / 2)
	}
}

// checkLobbyStaysClosed gives a handle the time to follow, and a stale copy on a node that was cut off the time to end.
func (b *banking) checkLobbyStaysClosed() {
	if !b.gentle {
		b.Sleep(bankLease)
	}
	for deadline := b.Elapsed() + 2*time.Minute; ; b.Sleep(bankLease) {
		if !slices.ContainsFunc(b.Worlds(), func(w *world.World) bool { return w.Name() == lobby }) {
			return
		}
		require.Less(b, b.Elapsed(), deadline, "the lobby runs again after its Close")
	}
}

// banker is a client.
type banker struct {
	*banking
	name    string
	entries int
}

func (c *banker) work() {
	for range 1 + c.IntN(3) {
		c.Sleep(c.moment())
		ctx, cancel := c.WithTimeout(c.Context(), 4*bankLease)
		at := c.IntN(len(banks))
		if w, err := c.anyServer().Runtime().Open(ctx, banks[at], ""); err == nil {
			switch c.IntN(4) {
			case 0, 1:
				c.enter(ctx, w)
			case 2:
				c.borrow(ctx, w)
			case 3:
				_, _ = runtime.Ask[int](ctx, w, wireGem{To: banks[1-at]}, runtime.Durable()) // any outcome conserves gems
			}
		}
		cancel()
	}
}

// enter sends a few commands without waiting in between. Order is promised for one handle, so each call counts as a
// client of its own.
func (c *banker) enter(ctx context.Context, w *runtime.World) {
	durable, client := c.IntN(2) == 1, fmt.Sprint(c.name, " from ", c.entries)
	var options []runtime.AskOption
	if durable {
		options = append(options, runtime.Durable())
	}
	var entries []bankEntry
	var replies []runtime.Reply[int]
	for range 1 + c.IntN(3) {
		c.entries++
		entry := bankEntry{client, c.entries}
		entries, replies = append(entries, entry), append(replies, runtime.AskAsync[int](w, entry, options...))
		c.Sleep(c.moment())
	}
	for i, reply := range replies {
		_, err := reply.Wait(ctx)
		c.mu.Lock()
		if err == nil && (durable || c.gentle) {
			c.kept[entries[i]] = w.Name()
		} else if errors.Is(err, runtime.ErrNotRun) {
			c.refused = append(c.refused, entries[i])
		}
		c.mu.Unlock()
	}
}

// borrow takes the player's profile from whichever bank has it, often one on another node.
func (c *banker) borrow(ctx context.Context, w *runtime.World) {
	player, err := w.Join(ctx, c.name)
	if err != nil {
		return
	}
	_, _ = runtime.Ask[int](ctx, player, borrowGem{}) // any outcome conserves gems
	if c.IntN(2) == 1 {
		_, _ = runtime.Ask[int](ctx, player, repayGem{}, runtime.Durable())
	}
}
