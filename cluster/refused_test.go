//go:build !race

package cluster_test

import (
	"maps"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

type (
	Doorman struct{}
	Curse   struct{}
	Wave    struct{}
)

func (*Doorman) Admit(p *world.Player) error {
	if world.Get[Purse](p).Ore < 2 {
		return errGame
	}
	return nil
}

func TestRefusalsOfAPlayerHoldAcrossNodes(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(func(c *runtime.Config, _ *cluster.Config) {
		more := maps.Clone(content)
		more["club.yaml"] = &fstest.MapFile{Data: []byte(`
{kind: Experience, name: B_Club, defaultPawnData: Witch, actions: [
  {type: AddComponents, world: [Log, Doorman], player: [Purse]}, {type: AddInputMapping, context: Spells}]}
---
{kind: PawnData, name: Witch, inputConfig: {IA_First: Wave, IA_Second: Dig}}
---
{kind: InputMappingContext, name: Spells, mappings: [{key: W, action: IA_First}, {key: W, action: IA_Second}]}`)}
		c.Content = more
		world.Component[Doorman](c.Registry, "Doorman")
		world.Handle(c.Registry, "Curse", func(*Log, *world.Player, Curse) (int, error) { panic("cursed") }, world.AlwaysGranted())
		world.Handle(c.Registry, "Wave", func(*Log, *world.Player, Wave) (int, error) { return 0, nil }, world.AlwaysGranted())
	})
	ana, club := must(s.open(a, a).Join(s.ctx, "ana")), must(a.Open(s.ctx, s.nameOn(b), "B_Club?Party=ana"))
	must(runtime.Ask[int](s.ctx, ana, Dig{}))
	matches(t, second(club.Join(s.ctx, "ana")), runtime.ErrRefused, errGame)
	assert.Equal(t, 2, must(runtime.Ask[int](s.ctx, ana, Dig{})), "she has stayed")
	ana = must(club.Join(s.ctx, "ana")) // with ore that is not saved yet

	ran, err := ana.Press(s.ctx, "W")
	assert.Equal(t, []string{"Wave"}, ran)
	assert.ErrorIs(t, err, runtime.ErrNotGranted)
	assert.NotErrorIs(t, err, runtime.ErrNotRun)

	for range 2 {
		matches(t, second(runtime.Ask[int](s.ctx, ana, Curse{})), runtime.ErrOutcomeUnknown)
	}
	matches(t, second(runtime.Ask[int](s.ctx, ana, Curse{})), runtime.ErrBarred, runtime.ErrNotRun)
}
