package simsuite

import (
	"errors"
	"testing/fstest"

	"github.com/greenroom/greenroom/world"
)

// The game of the cluster's scenario: banks that lend gems to players and wire them to each other.

var bankContent = fstest.MapFS{"bank.yaml": {Data: []byte(`
{kind: Experience, name: B_Bank, default: true, actions: [
  {type: AddComponents, world: [Bank], player: [Pouch]}, {type: AddAbilities, abilities: [Borrow, Repay]}]}
`)}}

type (
	// bank is a world's component. Its gems count from zero, so that those of all banks, pouches and wires add up to none.
	bank struct {
		Gems    int
		Entries []bankEntry
	}
	gemPouch struct{ Gems int }

	// bankEntry is a command that leaves a mark each time that it runs.
	bankEntry struct {
		Client string
		Number int
	}
	borrowGem  struct{}
	repayGem   struct{}
	wireGem    struct{ To string }
	receiveGem struct{}
)

func newBankRegistry() *world.Registry {
	r := world.NewRegistry()
	world.Component[bank](r, "Bank")
	world.PlayerComponent[gemPouch](r, "Pouch")
	world.Handle(r, "Enter", func(b *bank, _ *world.World, entry bankEntry) (int, error) {
		b.Entries = append(b.Entries, entry)
		return len(b.Entries), nil
	})
	lend := func(pouch *gemPouch, p *world.Player, gems int) (int, error) {
		world.Get[bank](p.World()).Gems -= gems
		pouch.Gems += gems
		return pouch.Gems, nil
	}
	world.Handle(r, "Borrow", func(pouch *gemPouch, p *world.Player, _ borrowGem) (int, error) { return lend(pouch, p, 1) })
	world.Handle(r, "Repay", func(pouch *gemPouch, p *world.Player, _ repayGem) (int, error) { return lend(pouch, p, -1) })
	world.Handle(r, "Wire", func(b *bank, w *world.World, c wireGem) (int, error) {
		if err := world.Send(w, c.To, receiveGem{}); err != nil {
			return 0, errors.Join(errors.New("the gem stays"), err)
		}
		b.Gems--
		return b.Gems, nil
	})
	world.Handle(r, "Receive", func(b *bank, _ *world.World, _ receiveGem) (int, error) {
		b.Gems++
		return b.Gems, nil
	})
	return r
}
