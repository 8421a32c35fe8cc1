package simsuite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
)

func TestCrownsAreConservedThroughGiftsTravelAlarmsAndDungeons(t *testing.T) {
	explore(t, realmDay(false), fixedSeeds/5)
}

func TestCrownsAreConservedAcrossNodes(t *testing.T) { explore(t, realmDay(true), fixedSeeds/50) }

func explore(t *testing.T, scenario func(*simtest.Sim), seeds int) {
	report := simtest.Run(t, scenario, simtest.Seeds(seeds))
	if report.Runs != seeds || seeds < 100 {
		return // the environment has chosen the seeds, or there are too few to reach everything
	}
	for _, state := range []string{
		"a client's mirror was checked", "a mirror showed another world", "a mirror showed what was durable",
		"a crown arrived", "a gift came back", "a traveler was turned back", "a handle followed its player", "an alarm rang",
		"a dungeon sent a letter", "a purchase was retried", "everything came to rest",
	} {
		assert.Positive(t, report.Reached[state], state)
	}
}

var (
	towns     = []string{"hill", "dale"}
	travelers = []string{"ana", "bo"}
)

// realm is one run of the scenario.
type realm struct {
	*simtest.Sim
	servers  []*simtest.Server
	promised map[string][]string // the marks that were said to be durable, by user
	recorded bool
	audience audience
}

func realmDay(clustered bool) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		r := &realm{Sim: s, promised: map[string][]string{}}
		r.recorded = s.IntN(4) == 3
		r.audience = drawAudience(s)
		r.start(clustered)
		s.AlwaysStored("crowns are conserved, and no command has run twice", r.conserved)
		for _, name := range towns {
			w, err := r.servers[0].Runtime().Open(s.Context(), name, "")
			require.NoError(s, err)
			require.NoError(s, w.Close(s.Context()))
		}
		if clustered {
			s.Faults(simtest.ClusterFaults | simtest.Crash | simtest.LostReply | simtest.Panic)
		} else {
			s.Faults(simtest.AllFaults)
		}
		for _, user := range travelers {
			(&traveler{realm: r, user: user}).begin()
		}
		s.Wait()
		s.Faults(simtest.NoFaults)
		if s.IntN(2) == 1 {
			r.comeToRest()
		}
		if r.recorded {
			replaysTheSame(s, r.servers, replay.Game{Registry: newRealmRegistry(s), Content: realmContent})
		}
	}
}

func (r *realm) start(clustered bool) {
	cfg := runtime.Config{
		Content: realmContent, Registry: newRealmRegistry(r.Sim),
		Worlds:   []runtime.WorldOption{runtime.Stepped, runtime.Autosave(0), runtime.SleepAfter(time.Duration(r.IntN(2)) * time.Second)},
		Saves:    saveload.Options{StoreTimeout: 2 * time.Second, ResolveTimeout: 5 * time.Second, LoadWait: 4 * time.Second, ClaimWait: time.Second},
		Timeouts: runtime.Timeouts{Load: 5 * time.Second, Stop: 10 * time.Second, Flush: time.Second, Mail: time.Hour},
		Limits:   runtime.Limits{Inbox: []int{0, 0, 1}[r.IntN(3)]},
	}
	if r.recorded {
		cfg.Worlds = append(cfg.Worlds, recordFor(r.Sim))
	}
	if r.audience == mirrorsOfSaved {
		cfg.Worlds = append(cfg.Worlds, runtime.ShowOnlyDurable())
	}
	if !clustered {
		r.servers = append(r.servers, r.Start(cfg))
		return
	}
	for range 2 {
		cfg.Cluster = cluster.New(cluster.Config{Lease: bankLease})
		r.servers = append(r.servers, r.Start(cfg))
	}
}

func (r *realm) runtime() *runtime.Runtime { return r.servers[r.IntN(len(r.servers))].Runtime() }

// count returns the stored crowns that are at rest, and those that are on their way.
func (r *realm) count() (atRest, underWay int) {
	worlds := slices.Clone(towns)
	for _, user := range travelers {
		atRest += simtest.StoredProfile[belt](r.Sim, user).Crowns
		underWay += len(simtest.StoredForPlayer[crown](r.Sim, user))
		worlds = append(worlds, dungeonPrefix+user)
	}
	for _, name := range worlds {
		q := simtest.StoredWorld[square](r.Sim, name)
		atRest += q.Crowns
		underWay += q.Furnace + len(simtest.StoredMail[crown](r.Sim, name)) + len(simtest.StoredMail[tribute](r.Sim, name))
	}
	return atRest, underWay
}

func (r *realm) conserved() error {
	if atRest, underWay := r.count(); atRest+underWay != 0 {
		return fmt.Errorf("the store has %+d crowns", atRest+underWay)
	}
	for _, user := range travelers {
		marks := simtest.StoredProfile[belt](r.Sim, user).Marks
		for _, waiting := range simtest.StoredForPlayer[grant](r.Sim, user) {
			marks = append(marks, waiting.Mark)
		}
		for i, mark := range marks {
			if slices.Contains(marks[:i], mark) {
				return fmt.Errorf("%s has %q twice", user, mark)
			}
		}
		for _, mark := range r.promised[user] {
			if !slices.Contains(marks, mark) {
				return fmt.Errorf("%s has lost %q", user, mark)
			}
		}
	}
	return nil
}

// comeToRest checks that alarms ring with nobody's help, and that every crown then arrives.
func (r *realm) comeToRest() {
	r.eventually("alarms ring", func(ctx context.Context) bool {
		for _, server := range r.servers {
			closeFailedWorlds(ctx, server.Runtime())
		}
		return !slices.ContainsFunc(towns, func(name string) bool { return simtest.StoredWorld[square](r.Sim, name).Furnace > 0 })
	})
	r.eventually("every crown arrives", func(ctx context.Context) bool {
		for _, name := range towns {
			w, err := r.runtime().OpenAsync(ctx, name, "")
			if err != nil {
				return false
			}
			if _, err := runtime.Ask[struct{}](ctx, w, bar{}, runtime.Durable()); errors.Is(err, runtime.ErrFailed) {
				_ = w.Close(ctx) // it has given up restarting, and the next round opens it again
			}
		}
		for _, user := range travelers {
			if p := (&traveler{realm: r, user: user}).connect(ctx); p != nil {
				_, _ = runtime.Ask[struct{}](ctx, p, ping{}, runtime.Durable()) // the next round tries again
			}
		}
		_, underWay := r.count()
		return underWay == 0
	})
	r.Reached("everything came to rest")
}

// closeFailedWorlds does what an operator must: a world that has given up restarting runs nothing until it is closed.
func closeFailedWorlds(ctx context.Context, rt *runtime.Runtime) {
	for _, name := range towns {
		if w, err := rt.Lookup(ctx, name); err == nil {
			if status, err := w.Status(ctx); err == nil && status.State == runtime.Failed {
				_ = w.Close(ctx) // the next round tries again
			}
		}
	}
}

func (r *realm) eventually(what string, holds func(context.Context) bool) {
	for deadline, pause := r.Elapsed()+30*time.Minute, time.Second; ; pause = min(2*pause, time.Minute) {
		ctx, cancel := r.WithTimeout(r.Context(), 20*time.Second)
		held := holds(ctx)
		cancel()
		if held {
			return
		}
		require.Less(r, r.Elapsed(), deadline, "it is not true in time that %s", what)
		r.Sleep(pause)
	}
}

// traveler is a client.
type traveler struct {
	*realm
	user   string
	player *runtime.Player
	marks  int
	// lastSeen is the world that its mirror showed last, if it keeps one.
	lastSeen string
}

func (c *traveler) connect(ctx context.Context) *runtime.Player {
	rt := c.runtime()
	where, err := rt.LocatePlayer(ctx, c.user)
	if err != nil {
		return nil
	}
	w, err := rt.Open(ctx, cmp.Or(where.World, where.Last, towns[c.IntN(2)]), "", runtime.ResumeOnly())
	if err != nil {
		return nil
	}
	p, _ := w.Join(ctx, c.user) // the next move tries again
	return p
}

func (c *traveler) play() {
	for range 2 + c.IntN(4) {
		c.Sleep([...]time.Duration{0, 0, time.Millisecond, 2 * time.Second}[c.IntN(4)])
		ctx, cancel := c.WithTimeout(c.Context(), 15*time.Second)
		c.move(ctx)
		cancel()
	}
}

// ask gives a command, and connects first if the last one has failed.
func (c *traveler) ask(ctx context.Context, command any, options ...runtime.AskOption) bool {
	if c.player == nil {
		c.player = c.connect(ctx)
	}
	if c.player == nil {
		return false
	}
	before := c.player.World().Name()
	if _, err := runtime.Ask[struct{}](ctx, c.player, command, options...); err != nil {
		c.player = nil
		return false
	}
	if c.player.World().Name() != before {
		c.Reached("a handle followed its player")
	}
	return true
}

func (c *traveler) move(ctx context.Context) {
	town := towns[c.IntN(2)]
	switch c.IntN(10) {
	case 0, 1:
		c.ask(ctx, present{To: travelers[c.IntN(2)], Spurned: c.IntN(3) == 2})
	case 2, 3:
		c.ask(ctx, ride{town})
	case 4:
		c.ask(ctx, ride{dungeonPrefix + travelers[c.IntN(2)]})
		c.ask(ctx, present{To: c.user})
	case 5:
		c.ask(ctx, smelt{time.Duration(c.IntN(3)) * 3 * time.Second})
	case 6:
		c.twice("a purchase was retried", func(mark string) bool {
			bought := c.ask(ctx, purchase{mark}, runtime.Receipt(mark), runtime.Durable())
			if c.IntN(2) == 1 {
				c.ask(ctx, ride{town})
			}
			return bought
		})
	case 7:
		c.twice("a grant was retried", func(mark string) bool {
			return runtime.SendToPlayer(ctx, c.runtime(), c.user, grant{mark}, runtime.IdempotencyKey(mark)) == nil
		})
	default:
		c.disturb(ctx, town)
	}
}

// twice gives a command that must run once, and then gives it again.
func (c *traveler) twice(state string, give func(mark string) (durable bool)) {
	c.marks++
	mark := fmt.Sprint("mark ", c.marks)
	for range 2 {
		if give(mark) {
			c.promised[c.user] = append(c.promised[c.user], mark)
		}
	}
	c.Reached(state)
}

// disturb does what any outcome of must conserve crowns.
func (c *traveler) disturb(ctx context.Context, town string) {
	w, err := c.runtime().Open(ctx, town, "")
	if err != nil {
		return
	}
	switch c.IntN(4) {
	case 0:
		_ = w.Close(ctx)
	case 1:
		_, _ = runtime.Ask[struct{}](ctx, w, bar{Closed: true})
	case 2:
		c.player, _ = w.Join(ctx, c.user)
	case 3:
		if c.player != nil {
			_ = c.player.Leave(ctx)
		}
	}
}
