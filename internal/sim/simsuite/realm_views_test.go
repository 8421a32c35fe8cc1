package simsuite

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

// The views of the realm's scenario: in some runs the travelers keep mirrors while they play, and chalk on each world's wall.

// audience says whether a run's travelers keep mirrors, and of what.
type audience int

const (
	noMirrors      audience = iota
	mirrorsOfAll            // they see each change at once
	mirrorsOfSaved          // the worlds show only what is durable
)

// drawAudience gives mirrors to one run in twelve, since such a run takes longer.
func drawAudience(s *simtest.Sim) audience {
	return [24]audience{22: mirrorsOfAll, 23: mirrorsOfSaved}[s.IntN(24)]
}

type (
	// wall is a world's component. Its count of strokes only grows.
	wall struct {
		Drawings world.Table[int, drawing]
		Strokes  int
	}
	// drawing is hidden if it has no size.
	drawing struct{ Side, Size int }
	// chalk makes a drawing, and rubs another out.
	chalk struct {
		At, RubOut int
		Drawing    drawing
	}
	// whereabouts is what a player sees of the world that they are in.
	whereabouts struct {
		World   string
		Strokes int
	}
)

func registerRealmViews(r *world.Registry) {
	world.Component[wall](r, "Wall")
	world.Handle(r, "Chalk", func(w *wall, _ *world.Player, c chalk) (struct{}, error) {
		w.Drawings.Delete(c.RubOut)
		w.Drawings.Set(c.At, c.Drawing)
		w.Strokes++
		return struct{}{}, nil
	}, world.AlwaysGranted())
	// A player faces the other side of the wall whenever they gain or spend a crown.
	world.ShowTable(r, "drawings", func(w *wall) *world.Table[int, drawing] { return &w.Drawings },
		func(_ int, d drawing) (int, bool) { return d.Size, d.Size > 0 },
		world.Grouped(
			func(_ int, d drawing) int { return d.Side },
			func(p *world.Player) []int { return []int{world.Get[belt](p).Crowns & 1} }))
	world.ShowComponent(r, "belt", func(b *belt) belt { return *b })
	world.ShowComponent(r, "square", func(q *square) square { return *q })
	world.ShowPlayers(r, "players", func(p *world.Player) (whereabouts, bool) {
		return whereabouts{p.World().Name(), world.Get[wall](p.World()).Strokes}, true
	})
}

// begin starts the traveler as a client of the run. One who keeps a mirror makes the same moves as one who does not.
func (c *traveler) begin() {
	if c.audience == noMirrors {
		c.Go(c.user, c.play)
		return
	}
	c.Connect(simtest.Viewer{
		User: c.user, World: towns[c.IntN(2)], Options: []runtime.WorldOption{runtime.ResumeOnly()},
		Servers: c.servers, Actions: 20, Act: c.lookAndMove,
	})
}

func (c *traveler) lookAndMove(player *runtime.Player, mirror *runtime.Mirror) {
	c.look(mirror)
	ctx, cancel := c.WithTimeout(c.Context(), 15*time.Second)
	defer cancel()
	c.player = player
	if c.IntN(2) == 0 {
		c.ask(ctx, chalk{At: c.IntN(3), RubOut: c.IntN(3), Drawing: drawing{Side: c.IntN(2), Size: c.IntN(4)}})
	} else {
		c.move(ctx)
	}
}

// look checks that the store has what the mirror shows, if the worlds show only what is durable. The simulation itself compares
// the mirror with its world.
func (c *traveler) look(mirror *runtime.Mirror) {
	players, err := runtime.ViewRows[string, whereabouts](mirror, "players")
	here, present := players[c.user]
	if err != nil || !present {
		return // no patch has come yet, or the player is on their way
	}
	if c.lastSeen != "" && c.lastSeen != here.World {
		c.Reached("a mirror showed another world")
	}
	c.lastSeen = here.World
	if c.audience != mirrorsOfSaved {
		return
	}
	b, _, err := runtime.ViewValue[belt](mirror, "belt")
	require.NoError(c, err)
	require.Subset(c, simtest.StoredProfile[belt](c.Sim, c.user).Marks, b.Marks, "%s sees marks that are not durable", c.user)
	c.promised[c.user] = append(c.promised[c.user], b.Marks...)
	if here.Strokes > 0 && !strings.HasPrefix(here.World, dungeonPrefix) {
		stored := simtest.StoredWorld[wall](c.Sim, here.World).Strokes
		require.GreaterOrEqual(c, stored, here.Strokes, "%s sees strokes in %s that are not durable", c.user, here.World)
		c.Reached("a mirror showed what was durable")
	}
}
