package simsuite

import (
	"context"
	"slices"

	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

// focus is what one run of the all-faults scenario spends its steps on.
type focus struct {
	servers int
	moves   []move
	faults  simtest.Fault
}

// rareStates steers toward states that need several things at once, and that a free choice of moves and faults meets once in
// thousands of seeds. Each has only the faults that lead there, since the others would end most runs before they arrive.
var rareStates = []focus{
	// A letter arrives between a capture and its encoding.
	{1, append(movesNamed("post", "set a timer"), postBehindAStall, postBehindAStall), simtest.StoreSlow},
	// Another server writes a slot many times while a write to it is in doubt.
	{2, movesNamed("save again and again", "save again and again", "change a slot"), simtest.LostReply | simtest.LateWrite | simtest.Stall},
	// A world is written whole while a timer waits for its component.
	{1, movesNamed("set a timer", "set a timer", "toggle a feature", "feed", "close"), simtest.AllFaults},
}

// chooseFocus gives one seed in four a rare state, and the others five kinds of move and every fault.
func chooseFocus(s *simtest.Sim) focus {
	if rare := s.IntN(4*len(rareStates)) - 3*len(rareStates); rare >= 0 {
		return rareStates[rare]
	}
	f := focus{servers: 1 + s.IntN(3)/2, faults: simtest.AllFaults}
	for range 5 {
		f.moves = append(f.moves, moves[s.IntN(len(moves))])
	}
	return f
}

func movesNamed(names ...string) (named []move) {
	for _, name := range names {
		named = append(named, moves[slices.IndexFunc(moves, func(m move) bool { return m.name == "move: "+name })])
	}
	return named
}

// postBehindAStall stalls whatever runs next once a letter has been taken, which is often the job of the receiver's checkpoint,
// and then sends another letter.
var postBehindAStall = move{"move: post behind a stall", needsWorld, func(c *client, ctx context.Context, _ int) error {
	shuffles := func() int {
		for _, w := range c.Worlds() {
			if vault := world.Get[Vault](w); w.Name() == c.elsewhere() && vault != nil {
				return vault.Shuffles
			}
		}
		return 0
	}
	if _, err := c.server.Runtime().Open(ctx, c.elsewhere(), ""); err != nil { // a letter to a missing world is parked
		return err
	}
	before := shuffles()
	if err := c.ask(ctx, c.world, Post{To: c.elsewhere()}, 0); err != nil {
		return err
	}
	c.Until("the letter to be taken", func() bool { return shuffles() > before || ctx.Err() != nil })
	c.Inject(simtest.Stall)
	err := c.ask(ctx, c.world, Post{To: c.elsewhere()}, 0)
	c.Sleep(6 * c.unit) // by when the sender has stopped waiting for the first to be confirmed
	return err
}}
