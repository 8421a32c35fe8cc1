package simsuite

import (
	"errors"
	"strings"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

// The game of the realm's scenario: travelers carry crowns between two towns and a dungeon, give them to each other, and leave
// them in a furnace until an alarm. Crowns count from zero, so that all of them add up to none.

var realmContent = fstest.MapFS{"realm.yaml": {Data: []byte(`
{kind: Experience, name: B_Realm, default: true, actions: [
  {type: AddComponents, world: [Square, Wall], player: [Belt]}, {type: AddAbilities, abilities: [Buy, Present, Ride, Smelt]}]}
`)}}

const dungeonPrefix = "dungeon of "

var errSpurned = errors.New("spurned")

type (
	// square is a world's component. A dungeon's is never stored, so it must never hold a crown.
	square struct {
		Crowns  int
		Closed  bool // to travelers
		Furnace int  // crowns that wait for their alarms
	}
	belt struct {
		Crowns int
		Marks  []string // of the commands that must run once, in their order
	}

	purchase struct{ Mark string }
	present  struct {
		To      string
		Spurned bool
	}
	// crown is a command that carries one: to a player, or as an arrival.
	crown   struct{ Spurned bool }
	grant   struct{ Mark string }
	ride    struct{ To string }
	smelt   struct{ For time.Duration }
	smelted struct{ Owner string }
	tribute struct{}
	bar     struct{ Closed bool }
	ping    struct{}
)

func (q *square) Admit(*world.Player) error {
	if q.Closed {
		return errSpurned
	}
	return nil
}

func newRealmRegistry(s *simtest.Sim) *world.Registry {
	type none = struct{}
	r := world.NewRegistry()
	world.Component[square](r, "Square")
	world.PlayerComponent[belt](r, "Belt")
	world.Error(r, "spurned", errSpurned)
	registerRealmViews(r)
	// spend takes a crown from a belt, unless what should carry it has been refused.
	spend := func(b *belt, err error) (none, error) {
		if err == nil {
			b.Crowns--
		}
		return none{}, err
	}
	mark := func(b *belt, mark string) (none, error) {
		b.Marks = append(b.Marks, mark)
		return none{}, nil
	}
	world.Handle(r, "Buy", func(b *belt, _ *world.Player, c purchase) (none, error) { return mark(b, c.Mark) })
	world.Handle(r, "Grant", func(b *belt, _ *world.Player, c grant) (none, error) { return mark(b, c.Mark) })
	world.Handle(r, "Present", func(b *belt, p *world.Player, c present) (none, error) {
		// What comes back to a dungeon that has ended is lost, so it sends only what will be taken.
		if strings.HasPrefix(p.World().Name(), dungeonPrefix) {
			s.Reached("a dungeon sent a letter")
			return spend(b, world.Send(p.World(), towns[0], tribute{}))
		}
		return spend(b, world.SendToPlayer(p.World(), c.To, crown{c.Spurned}))
	})
	world.Handle(r, "Tribute", func(q *square, _ *world.World, _ tribute) (none, error) {
		q.Crowns++
		return none{}, nil
	})
	world.Handle(r, "Crown", func(b *belt, p *world.Player, c crown) (none, error) {
		if c.Spurned {
			return none{}, errSpurned
		}
		s.Reached("a crown arrived")
		b.Crowns++
		return none{}, nil
	}, world.OnReturn(func(q *square, _ *world.World, _ crown, _ error) {
		s.Reached("a gift came back")
		q.Crowns++
	}), world.OnTurnedBack(func(b *belt, _ *world.Player, _ crown, _ error) {
		s.Reached("a traveler was turned back")
		b.Crowns++
	}))
	world.Handle(r, "Ride", func(b *belt, p *world.Player, c ride) (none, error) {
		if strings.HasPrefix(c.To, dungeonPrefix) {
			return spend(b, world.Travel(p, c.To, crown{}, world.OrCreateEphemeral("")))
		}
		return spend(b, world.Travel(p, c.To, crown{}))
	})
	world.Handle(r, "Smelt", func(b *belt, p *world.Player, c smelt) (none, error) {
		w := p.World()
		if strings.HasPrefix(w.Name(), dungeonPrefix) {
			return none{}, errSpurned
		}
		world.Get[square](w).Furnace++
		world.At(w, w.Now().Add(c.For), smelted{p.User()})
		return spend(b, nil)
	})
	world.Handle(r, "Smelted", func(q *square, w *world.World, c smelted) (none, error) {
		err := world.SendToPlayer(w, c.Owner, crown{})
		if err == nil {
			s.Reached("an alarm rang")
			q.Furnace--
		}
		return none{}, err
	})
	world.Handle(r, "Bar", func(q *square, _ *world.World, c bar) (none, error) {
		q.Closed = c.Closed
		return none{}, nil
	})
	world.Query(r, "Ping", func(*belt, *world.Player, ping) (none, error) { return none{}, nil }, world.AlwaysGranted())
	return r
}
