package simsuite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
)

var (
	worlds = []string{"north", "south"}
	users  = []string{"ana", "bo", "cy", "di"}
)

// town is one run of the all-faults scenario.
type town struct {
	*simtest.Sim
	unit    time.Duration // a second, or less on threads
	servers []*simtest.Server
	moves   []move // those that this run uses

	banners    atomic.Int64 // loaded and not unloaded
	rolledBack atomic.Bool  // which takes back what was durable, on purpose

	mu       sync.Mutex
	promised [][2]string // the world and id of each stamp that was answered as durable
}

// everything lets each seed pick a configuration, a focus and a few clients.
func everything(unit time.Duration) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		t := &town{Sim: s, unit: unit}
		cfg := t.config()
		focus := chooseFocus(s)
		recorded := s.IntN(4) == 3 && unit == time.Second
		if recorded {
			cfg.Worlds = append(cfg.Worlds, recordFor(s))
		}
		for range focus.servers {
			t.servers = append(t.servers, s.Start(cfg))
		}
		first := t.servers[0].Runtime()
		t.moves = focus.moves
		s.AlwaysStored("coins are conserved", t.conserved)
		s.Faults(focus.faults)
		for i := range 2 + s.IntN(2) {
			c := &client{town: t, user: users[i], server: t.servers[i%len(t.servers)]}
			s.Go(c.user, c.play)
		}
		s.Wait()
		s.Faults(simtest.NoFaults)
		if s.IntN(4) == 3 {
			t.recover()
		} else if len(t.servers) == 1 && t.banners.Load() > 0 && t.servers[0].Runtime() == first {
			t.unloadsEverything()
		}
		if recorded {
			replaysTheSame(s, t.servers, replay.Game{Registry: newRegistry(nil, new(atomic.Int64)), Content: content})
		}
	}
}

func (t *town) config() runtime.Config {
	u := t.unit
	cfg := runtime.Config{
		Content: content, Registry: newRegistry(t.Sim, &t.banners),
		Worlds: []runtime.WorldOption{runtime.TickRate(int(time.Second / u)), runtime.Autosave(time.Duration(t.IntN(2)) * 4 * u)},
		Saves: saveload.Options{
			Policy: saveload.Policy(1 + t.IntN(3)), Scope: saveload.Scope(t.IntN(4) / 3),
			StoreTimeout: 2 * u, ResolveTimeout: 5 * u, LoadWait: 4 * u, ClaimWait: u / 2,
		},
		Timeouts: runtime.Timeouts{Load: 5 * u, Teardown: 2 * u, Stop: 20 * u, Grace: 2 * u, Stuck: time.Minute, Mail: 2 * u, Flush: u},
	}
	if t.IntN(4) > 0 {
		cfg.Saves.MaxPayloadBytes = 2 << 10 // so small that the vault takes several pieces, and a new base every few checkpoints
	}
	if t.IntN(3) == 2 {
		cfg.Worlds = append(cfg.Worlds, runtime.SleepAfter(u))
	}
	if t.IntN(8) == 7 {
		cfg.Limits = runtime.Limits{Commands: 2, Background: 1, Outbox: 1, Restarts: 1}
		cfg.Worlds = append(cfg.Worlds, runtime.MaxPlayers(2))
		cfg.Chaos.Range = u
	}
	return cfg
}

func (v *Vault) total() int {
	coins := v.Coins + v.Escrow
	for _, held := range v.Held.All() {
		coins += held
	}
	for _, shelf := range v.Shelves.All() {
		coins += shelf.Coins
	}
	return coins
}

func (t *town) conserved() error {
	minted, coins := 0, 0
	for _, name := range worlds {
		vault := simtest.StoredWorld[Vault](t.Sim, name)
		minted += vault.Minted
		coins += vault.total() + simtest.StoredWorld[Stall](t.Sim, name).Coins
		for _, parcel := range simtest.StoredMail[Parcel](t.Sim, name) {
			coins += parcel.Coins
		}
		if err := t.stampsHold(name, &vault); err != nil {
			return err
		}
	}
	for _, user := range users {
		coins += simtest.StoredProfile[Purse](t.Sim, user).Coins
	}
	if coins != minted {
		return fmt.Errorf("%d coins were minted, and the store holds %d", minted, coins)
	}
	return nil
}

func (t *town) stampsHold(name string, vault *Vault) error {
	if vault.Escrow < 0 {
		return fmt.Errorf("a timer of %s fired twice", name)
	}
	if vault.Minted > 0 && vault.Shelves.Len() != shelves {
		return fmt.Errorf("%s has %d shelves", name, vault.Shelves.Len())
	}
	for feed, count := range vault.Fed.All() {
		if count < 0 && !t.rolledBack.Load() {
			return fmt.Errorf("the feed %s has a hole in %s", feed, name)
		}
	}
	for id, count := range vault.Stamps.All() {
		if count != 1 {
			return fmt.Errorf("the command with key %s ran %d times in %s", id, count, name)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, stamp := range t.promised {
		if stamp[0] == name && row(vault.Stamps, stamp[1]) == 0 && !t.rolledBack.Load() {
			return fmt.Errorf("the durable command %s is not in %s", stamp[1], name)
		}
	}
	return nil
}

// unloadsEverything is for a run with one runtime. A Stop that keeps its deadline undoes every action that was loaded.
func (t *town) unloadsEverything() {
	began := t.Elapsed()
	if t.servers[0].Stop(t.Context()) != nil || t.Elapsed()-began >= 20*t.unit {
		return
	}
	for waited := 0; t.banners.Load() != 0; waited++ {
		require.Less(t, waited, 60, "%d banners stay loaded", t.banners.Load())
		t.Sleep(t.unit) // for a job that the runtime gave up on
	}
	t.Reached("every action unloaded")
}

// recover checks that once the faults have ended, and without a restart, everyone can play and all mail and timers arrive.
func (t *town) recover() {
	for _, other := range t.servers[1:] {
		_ = other.Stop(t.Context()) // what it cannot save is not promised
	}
	c := &client{town: t, user: users[0], server: t.servers[0]}
	var err error
	for range 60 {
		if err = c.settle(); err == nil {
			t.Reached("recovered after the faults")
			return
		}
		t.Sleep(3 * t.unit)
	}
	require.NoError(t, err, "three minutes after the last fault")
}

func (c *client) settle() error {
	ctx, cancel := c.WithTimeout(c.Context(), 30*c.unit)
	defer cancel()
	for _, c.place = range worlds {
		if err := c.join(ctx); err != nil {
			if errors.Is(err, runtime.ErrFailed) && c.world != nil {
				_ = c.world.Close(ctx) // a world that has given up restarting must be opened again
			}
			if errors.Is(err, runtime.ErrWorldFull) {
				_ = errors.Join(c.world.Forget(ctx, users[1]), c.world.Forget(ctx, users[2])) // the next attempt shows whether it worked
			}
			return err
		}
		if _, err := runtime.Ask[int](ctx, c.player, Take{Coins: 1}, runtime.Durable()); err != nil {
			return err
		}
	}
	for _, name := range worlds {
		if parcels := simtest.StoredMail[Parcel](c.Sim, name); len(parcels) > 0 {
			return fmt.Errorf("%d parcels from %s have not arrived", len(parcels), name)
		}
	}
	return nil
}

// client is one player's connection, which now and then also acts as the host.
type client struct {
	*town
	user   string
	server *simtest.Server
	place  string
	world  *runtime.World
	player *runtime.Player
	made   int
}

func (c *client) play() {
	c.place = worlds[c.IntN(len(worlds))]
	for range 6 {
		// One draw for each move, so that shrinking can take any of them away.
		draw := c.IntN(1 + len(c.moves)*variants*4)
		if draw == 0 {
			continue
		}
		draw--
		m, variant, patience := c.moves[draw%len(c.moves)], draw/len(c.moves)%variants, draw/len(c.moves)/variants
		c.Sleep([...]time.Duration{0, 0, c.unit / 10, 3 * c.unit / 2}[patience])
		ctx, cancel := c.WithTimeout(c.Context(), [...]time.Duration{6 * c.unit, c.unit / 2, 6 * c.unit, 6 * c.unit}[patience])
		err := c.make(ctx, m, variant)
		cancel()
		if c.made++; err == nil {
			c.Reached(m.name)
		} else if c.Logf("%s fails: %v", m.name, err); !errors.Is(err, errNo) && m.needs != needsNothing {
			c.world, c.player = nil, nil
		}
	}
}

func (c *client) make(ctx context.Context, m move, variant int) (err error) {
	c.Logf("%s, variant %d", m.name, variant)
	switch {
	case m.needs == needsPlayer && c.player == nil:
		err = c.join(ctx)
	case m.needs == needsWorld && c.world == nil:
		err = c.open(ctx)
	}
	if err != nil {
		return err
	}
	return m.make(c, ctx, variant)
}

func (c *client) open(ctx context.Context) (err error) {
	c.world, err = c.server.Runtime().OpenAsync(ctx, c.place, "")
	return err
}

func (c *client) join(ctx context.Context) (err error) {
	if err = c.open(ctx); err == nil {
		c.player, err = c.world.Join(ctx, c.user)
	}
	return err
}
