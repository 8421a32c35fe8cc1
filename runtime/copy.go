package runtime

import (
	"cmp"
	"context"
	"fmt"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
)

// Copy opens a world that starts from this one's present state, for a what-if run. The copy lives in this runtime's memory and is
// never stored: close it when you are done. Its tables share their memory with the original's until either side changes a
// row, so a copy costs little however large they are.
//
// A copy is [Stepped], unless options say otherwise, and [Seed] makes it go another way than the original would. Its game code
// sees the original's name. Like a fork, it has private copies of the players' profiles, a player is absent until Join, it
// cannot send to other worlds, and its save slots are the real ones. [Durable] means nothing in it, Save is refused, it never
// sleeps, and a panic leaves it Failed.
//
// If the world runs on another node, Copy saves it and reads it from the store.
func (w *World) Copy(ctx context.Context, options ...WorldOption) (*World, error) {
	rt := w.rt
	chosen, err := withOptions(messages.WorldOptions{Pace: messages.Stepped}, options)
	if err != nil {
		return nil, about(w.Name(), err)
	}
	state, err := w.state(ctx)
	if err != nil {
		return nil, about(w.Name(), w.explain(err))
	}
	if chosen.Seeded {
		state.Reseed(chosen.Seed)
	}
	open := &messages.Open{
		Name:  fmt.Sprintf("%s (copy %016x)", w.Name(), rt.engine.Random()),
		State: state,
		Options: messages.WorldOptions{
			CopyOf: w.originalName(), Pace: chosen.Pace, Paused: chosen.Paused, TickRate: chosen.TickRate, MaxPlayers: chosen.MaxPlayers,
		},
	}
	// A copy that opened after its caller had gone would never be closed, so this short wait ignores ctx.
	link, err := call(context.WithoutCancel(ctx), rt, rt.tree.GameInstance, "a copy to start", func(ask messages.Ask[*messages.World]) any {
		open.Ask = ask
		return open
	})
	if err != nil {
		return nil, about(w.Name(), err)
	}
	copied := &World{rt: rt, link: link, copyOf: w.originalName()}
	if err := copied.Wait(ctx); err != nil {
		link.Instance.Tell(messages.Close{World: link, Cause: ErrClosed})
		return nil, err
	}
	return copied, nil
}

func (w *World) originalName() string { return cmp.Or(w.copyOf, w.Name()) }

// state returns the world's present state, as a fork's.
func (w *World) state(ctx context.Context) (*driver.Checkpoint, error) {
	local := w
	if w.rt.cfg.Peers.Get() != nil && w.copyOf == "" && w.link.Phase.Get().Ended == nil {
		var err error
		if local, err = w.rt.Lookup(ctx, w.Name()); err != nil {
			return w.storedState(ctx)
		}
	}
	return call(ctx, w.rt, local.link.State, "a copy of a world", func(ask messages.Ask[*driver.Checkpoint]) any { return &messages.Copy{Ask: ask} })
}

func (w *World) storedState(ctx context.Context) (state *driver.Checkpoint, err error) {
	if _, err := w.Save(ctx); err != nil {
		return nil, err
	}
	f := forking{rt: w.rt, from: w.Name()}
	err = f.read(ctx, func(s *chain.Snapshot, outline *driver.Outline) (err error) {
		if state, err = driver.ReadCheckpoint(ctx, s); err != nil {
			return err
		}
		for user, profile := range state.Private {
			outline.Private[user] = profile // with the rows of its tables
		}
		state.Private, state.Fork, state.Mail = outline.Private, true, driver.Mail{}
		return nil
	})
	return state, err
}
