package actors

import (
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/outbox"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// maxGreeted bounds the receivers that a world remembers. One that is forgotten is greeted again.
const maxGreeted = 1024

// greeter comes before a life's first letter to another world. It sees that the receiver exists, and only then that this life
// still holds its claim.
//
// A world may have been taken over and not know it yet. Its successor parks the letters whose receiver has never existed, and
// may take them back. After a greeting, every successor finds that the receiver has existed, so no letter is both sent and parked.
type greeter struct {
	mail    *mailer
	greeted map[string]struct{}
}

type (
	receiverFound struct {
		world   *driver.World
		to      string
		isSaved bool
	}
	greetingOver struct {
		claimChecked
		to string
	}
)

func (g *greeter) mustGreet(batch outbox.Batch) bool {
	return len(batch.Letters) > 0 && !batch.Letters[0].ToPlayer && !g.knows(batch.To)
}

func (g *greeter) knows(to string) bool {
	_, greeted := g.greeted[to]
	return greeted || to == g.mail.state.link.Name
}

// greet asks the store, which costs the receiver nothing.
func (g *greeter) greet(to string) {
	world := g.mail.state.world
	g.stat(to, func(head saveload.Head, err error) any {
		return receiverFound{world, to, err == nil && head.Revision > 0}
	})
}

func (g *greeter) stat(world string, then func(saveload.Head, error) any) {
	s := g.mail.state
	s.SaveWorker.Tell(&messages.Stat{Key: driver.WorldKey(world), AtOnce: true, Reply: engine.Answer(s.c, then)})
}

func (g *greeter) found(m receiverFound) {
	switch {
	case !g.mail.goesOn(m.world, m.to):
	case m.isSaved:
		g.checkClaim(m.to)
	default: // it may be new or ephemeral, which only the world itself can say
		g.mail.deliver(outbox.Batch{To: m.to})
	}
}

func (g *greeter) checkClaim(to string) {
	s := g.mail.state
	world := s.world
	g.stat(s.link.Name, func(head saveload.Head, err error) any { return greetingOver{claimChecked{world, head, err}, to} })
}

func (g *greeter) over(m greetingOver) {
	switch {
	case !g.mail.goesOn(m.world, m.to):
	case m.err != nil:
		g.mail.failed(m.to, m.err)
	case g.mail.holdsClaim(m.head):
		if g.greeted == nil || len(g.greeted) >= maxGreeted {
			g.greeted = map[string]struct{}{}
		}
		g.greeted[m.to] = struct{}{}
		g.mail.outbox.Greeted(m.to)
		g.mail.send()
	}
}
