package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// The realm is the game of the tests of inboxes, receipts, travel, alarms and ephemeral worlds.

const realmContent = `
{kind: Experience, name: Town, default: true, defaultPawnData: Hero, actions: [{type: AddComponents, world: [Hall, Gate], player: [Pocket]}]}
---
{kind: Experience, name: Lobby, defaultPawnData: Hero, actions: [{type: AddComponents, world: [Hall, Gate]}]}
---
{kind: PawnData, name: Hero, abilities: [Mint, Tip, Sail]}
---
{kind: PawnData, name: Sailor, components: [SeaLegs]}
`

var (
	errBarredGate = errors.New("the gate is barred")
	errUnwanted   = errors.New("unwanted")
)

type Hall struct {
	Barred bool
	Gold   int
	Log    []string
}

type Pocket struct {
	Gold int
	Log  []string
}

type (
	Mint struct{ Gold int }
	Tip  struct {
		To string
		Gift
	}
	// Gift is in no pawn's abilities.
	Gift struct {
		Gold int
		Note string
	}
	Sail struct {
		To, Create string
		Landing
	}
	Landing struct {
		Fare int
		Note string
		Then string // a world to sail on to
	}
	SeaLegs    struct{ Steady bool }
	Stand      struct{}
	Deposit    struct{ Gold int }
	Chime      struct{ Note string }
	Landed     struct{ World string }
	Do         struct{ Number int }
	ReadHall   struct{}
	ReadPocket struct{}
)

// realm is a lab whose runtimes play that game.
type realm struct {
	*lab
	mu      sync.Mutex
	scripts []func(*Hall, *world.World)
	// jammed makes Chime fail, and admits counts down the Admits that succeed if it is positive.
	jammed atomic.Bool
	admits atomic.Int64
	// onChime, if set, runs at the end of each Chime.
	onChime func(*Hall, *world.World)
}

func inRealm(t *testing.T, test func(r *realm)) {
	t.Helper()
	inLab(t, func(l *lab) { test(&realm{lab: l}) })
}

func (r *realm) start(adjust ...func(*runtime.Config)) *runtime.Runtime {
	r.Helper()
	return r.lab.start(append([]func(*runtime.Config){func(c *runtime.Config) { c.Content, c.Registry = tree(realmContent), r.registry() }}, adjust...)...)
}

// kill ends a runtime as a crash would: it writes nothing more, and its claims stay.
func (r *realm) kill(rt *runtime.Runtime) {
	synctest.Wait()
	r.store.set(func(saveload.Txn) error { return errDisk })
	ctx, cancel := context.WithTimeout(r.ctx, time.Millisecond)
	defer cancel()
	_ = rt.Stop(ctx) // it says what is not durable
	synctest.Wait()
	r.store.set(nil)
}

type gate struct{ realm *realm }

func (g *gate) Admit(p *world.Player) error {
	if world.Get[Hall](p.World()).Barred || g.realm.admits.Load() > 0 && g.realm.admits.Add(-1) == 0 {
		return errBarredGate
	}
	return nil
}

func (r *realm) registry() *world.Registry {
	reg := world.NewRegistry()
	world.Component[Hall](reg, "Hall")
	world.Component[gate](reg, "Gate", world.Construct(func(struct{}) (*gate, error) { return &gate{r}, nil }))
	world.PlayerComponent[Pocket](reg, "Pocket")
	world.PawnComponent[SeaLegs](reg, "SeaLegs")
	world.Handle(reg, "Stand", func(legs *SeaLegs, _ *world.Player, _ Stand) (struct{}, error) {
		legs.Steady = true
		return struct{}{}, nil
	})
	world.Event[Landed](reg, "Landed")
	world.ShowComponent(reg, "hall", func(h *Hall) int { return h.Gold })
	world.Error(reg, "barred", errBarredGate)
	world.Error(reg, "unwanted", errUnwanted)
	world.Handle(reg, "Mint", func(pocket *Pocket, p *world.Player, c Mint) (int, error) {
		pocket.Gold, pocket.Log = pocket.Gold+c.Gold, append(pocket.Log, fmt.Sprint(c.Gold, " in ", p.World().Name()))
		return pocket.Gold, nil
	})
	world.Handle(reg, "Tip", func(pocket *Pocket, p *world.Player, c Tip) (int, error) {
		err := world.SendToPlayer(p.World(), c.To, c.Gift)
		if err == nil {
			pocket.Gold -= c.Gold
		}
		return pocket.Gold, err
	})
	world.Handle(reg, "Gift", (*Pocket).gift, world.OnReturn(func(h *Hall, _ *world.World, c Gift, cause error) {
		h.Gold, h.Log = h.Gold+c.Gold, append(h.Log, "returned: "+nameOfCause(cause))
	}))
	world.Handle(reg, "Sail", (*Pocket).sail)
	world.Handle(reg, "Landing", (*Pocket).land, world.OnTurnedBack(func(pocket *Pocket, p *world.Player, c Landing, cause error) {
		pocket.Gold, pocket.Log = pocket.Gold+c.Fare, append(pocket.Log, "turned back in "+p.World().Name()+": "+nameOfCause(cause))
	}))
	world.Handle(reg, "Deposit", func(h *Hall, _ *world.World, c Deposit) (int, error) {
		h.Gold += c.Gold
		return h.Gold, nil
	})
	world.Handle(reg, "Chime", r.chime)
	world.Handle(reg, "Do", func(h *Hall, w *world.World, c Do) (struct{}, error) {
		r.mu.Lock()
		script := r.scripts[c.Number]
		r.mu.Unlock()
		script(h, w)
		return struct{}{}, nil
	})
	world.Query(reg, "ReadHall", func(h *Hall, _ *world.World, _ ReadHall) (Hall, error) { return *h, nil })
	world.Query(reg, "ReadPocket", func(p *Pocket, _ *world.Player, _ ReadPocket) (Pocket, error) { return *p, nil }, world.AlwaysGranted())
	return reg
}

func nameOfCause(cause error) string {
	for _, known := range []error{errBarredGate, errUnwanted, runtime.ErrWorldFull, runtime.ErrOverloaded, saveload.ErrNotFound} {
		if errors.Is(cause, known) {
			return known.Error()
		}
	}
	return cause.Error()
}

func (pocket *Pocket) gift(_ *world.Player, c Gift) (struct{}, error) {
	switch c.Note {
	case "unwanted":
		return struct{}{}, errUnwanted
	case "bomb":
		panic("the gift explodes")
	}
	pocket.Gold, pocket.Log = pocket.Gold+c.Gold, append(pocket.Log, c.Note)
	return struct{}{}, nil
}

func (pocket *Pocket) sail(p *world.Player, c Sail) (struct{}, error) {
	options := map[string][]world.TravelOption{"lasting": {world.OrCreate("Town")}, "ephemeral": {world.OrCreateEphemeral("Town")}}[c.Create]
	err := world.Travel(p, c.To, c.Landing, options...)
	if err == nil {
		pocket.Gold -= c.Fare
	}
	return struct{}{}, err
}

func (pocket *Pocket) land(p *world.Player, c Landing) (struct{}, error) {
	switch c.Note {
	case "unwanted":
		return struct{}{}, errUnwanted
	case "bomb":
		panic("the ship explodes")
	}
	world.Get[Hall](p.World()).Gold += c.Fare
	pocket.Log = append(pocket.Log, "landed in "+p.World().Name())
	world.EmitTo(p, Landed{p.World().Name()})
	if c.Then != "" {
		return struct{}{}, world.Travel(p, c.Then, Landing{})
	}
	return struct{}{}, nil
}

func (r *realm) chime(h *Hall, w *world.World, c Chime) (struct{}, error) {
	if c.Note == "bomb" {
		panic("the bell explodes")
	}
	if r.jammed.Load() {
		return struct{}{}, errUnwanted
	}
	h.Log = append(h.Log, c.Note+" at "+w.Now().Format(time.TimeOnly))
	if r.onChime != nil {
		r.onChime(h, w)
	}
	return struct{}{}, nil
}

// do runs code inside a world.
func (r *realm) do(w *runtime.World, script func(*Hall, *world.World), options ...runtime.AskOption) {
	r.Helper()
	r.mu.Lock()
	r.scripts = append(r.scripts, script)
	command := Do{len(r.scripts) - 1}
	r.mu.Unlock()
	ask[struct{}](r.lab, w, command, options...)
}

func (r *realm) hall(w *runtime.World) Hall {
	r.Helper()
	return ask[Hall](r.lab, w, ReadHall{})
}

func (r *realm) pocket(p *runtime.Player) Pocket {
	r.Helper()
	return ask[Pocket](r.lab, p, ReadPocket{})
}

func (r *realm) storedPocket(rt *runtime.Runtime, user string) Pocket {
	r.Helper()
	pocket, err := runtime.Profile[Pocket](r.ctx, rt, user)
	require.NoError(r, err)
	return pocket
}

func (r *realm) locate(rt *runtime.Runtime, user string) runtime.Whereabouts {
	r.Helper()
	where, err := rt.LocatePlayer(r.ctx, user)
	require.NoError(r, err)
	return where
}

func (r *realm) close(w *runtime.World) {
	r.Helper()
	require.NoError(r, w.Close(r.ctx))
}

func (r *realm) isOpen(rt *runtime.Runtime, name string) bool {
	synctest.Wait()
	_, err := rt.Lookup(r.ctx, name)
	return err == nil
}

// storedKeys returns all that holds a value in one of the store's spaces.
func (r *realm) storedKeys(space saveload.Space) (keys []string) {
	synctest.Wait()
	listings, err := r.store.List(r.ctx, space, saveload.Query{AllUsers: true, Limit: 10_000})
	require.NoError(r, err)
	for _, listing := range listings {
		keys = append(keys, saveload.Key{Space: space, Slot: listing.Slot}.String())
	}
	return keys
}
