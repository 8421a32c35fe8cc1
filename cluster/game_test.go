package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing/fstest"

	"github.com/greenroom/greenroom/world"
)

var content = fstest.MapFS{"game.yaml": {Data: []byte(`
{kind: Experience, name: B_Log, default: true, defaultPawnData: Miner, actions: [
  {type: AddComponents, world: [Log], player: [Purse]}, {type: AddInputMapping, context: Keys}]}
---
{kind: Experience, name: B_Other, actions: [{type: AddComponents, world: [Log], player: [Purse]}]}
---
{kind: GameFeature, name: Extra}
---
{kind: PawnData, name: Miner, abilities: [Dig], inputConfig: {IA_Dig: Dig}}
---
{kind: InputMappingContext, name: Keys, mappings: [{key: E, action: IA_Dig, name: Digging}]}
`)}}

type (
	Log struct {
		Entries   []int
		Forgotten []string
	}
	Purse struct{ Ore int }

	Append struct {
		Entry   int
		Padding string
	}
	Read      struct{}
	Dig       struct{}
	Fail      struct{ Panic bool }
	Echo      struct{ Bytes int }
	Shout     struct{ Times, Bytes int }
	Connected struct{ User string }
	Hang      struct{}
	Post      struct {
		To             string
		Letters, Bytes int
	}
	Heard struct {
		Number  int
		Padding string
	}
)

var errGame = errors.New("the game says no")

func (l *Log) Forget(_ *world.World, user string) { l.Forgotten = append(l.Forgotten, user) }

func newRegistry() *world.Registry {
	r := world.NewRegistry()
	world.Component[Log](r, "Log")
	world.PlayerComponent[Purse](r, "Purse")
	world.Event[Heard](r, "Heard")
	world.Error(r, "Game", errGame)
	world.Handle(r, "Append", func(l *Log, _ *world.World, c Append) (int, error) {
		l.Entries = append(l.Entries, c.Entry)
		return len(l.Entries), nil
	})
	world.Query(r, "Read", func(l *Log, _ *world.World, _ Read) (Log, error) { return *l, nil })
	world.Query(r, "Echo", func(_ *Log, _ *world.World, c Echo) (string, error) { return strings.Repeat("x", c.Bytes), nil })
	world.Query(r, "Connected", func(_ *Log, w *world.World, c Connected) (bool, error) { return w.Player(c.User).Connected(), nil })
	world.Handle(r, "Dig", func(purse *Purse, p *world.Player, _ Dig) (int, error) {
		purse.Ore++
		world.EmitTo(p, Heard{Number: purse.Ore})
		return purse.Ore, nil
	})
	world.Handle(r, "Fail", func(_ *Log, _ *world.World, c Fail) (int, error) {
		if c.Panic {
			panic("on purpose")
		}
		return 0, fmt.Errorf("%w, and so does %w", errGame, context.DeadlineExceeded)
	})
	world.Handle(r, "Shout", func(_ *Log, w *world.World, c Shout) (struct{}, error) {
		for i := range c.Times {
			world.Emit(w, Heard{i, strings.Repeat("x", c.Bytes)})
		}
		return struct{}{}, nil
	})
	world.Handle(r, "Post", func(_ *Log, w *world.World, c Post) (_ struct{}, err error) {
		for i := range c.Letters {
			err = errors.Join(err, world.Send(w, c.To, Append{i, strings.Repeat("x", c.Bytes)}))
		}
		return struct{}{}, err
	})
	world.Handle(r, "Hang", func(_ *Log, w *world.World, _ Hang) (int, error) {
		return world.Later(w, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}, func(n int, err error) (int, error) { return n, err })
	})
	return r
}
