package driver

import (
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/view"
)

// Publisher publishes the views of one life of a world. It only reads the world.
type Publisher struct {
	world  *World
	board  *view.Board
	shared []ViewSource // by view; nil for a private one
	inputs uint64       // that the world had applied at the last round
}

// Viewer is one mirror of what a player sees. It belongs to one publisher until it is reset.
type Viewer struct {
	User string
	view.Reader
	own []ViewSource // by view; nil for a shared one
}

// Published is how a round went.
type Published struct {
	// News says that some viewer has something new to see.
	News bool
	// Panic is set if the game code of a view panicked. The world is sound, but the publisher and its viewers must start anew.
	Panic *engine.PanicError
	// Culprit is the viewer for whom that code ran, or nil if it ran for all.
	Culprit *Viewer
}

// NewPublisher returns a publisher that has published nothing.
func (w *World) NewPublisher() *Publisher {
	p := &Publisher{world: w, board: view.NewBoard(w.game.views.description)}
	p.shared = p.newSources(false)
	return p
}

func (p *Publisher) newSources(private bool) []ViewSource {
	sources := make([]ViewSource, len(p.world.game.views.types))
	for i, t := range p.world.game.views.types {
		if t.private == private {
			sources[i] = t.NewSource(p.board, i)
		}
	}
	return sources
}

// Behind reports whether the world may have changed since the last round.
func (p *Publisher) Behind() bool { return p.inputs != p.world.inputs }

// Publish runs a round for all the viewers that there are.
func (p *Publisher) Publish(viewers []*Viewer) (result Published) {
	w := p.world
	p.inputs, w.readOnly = w.inputs, true
	defer func() {
		w.readOnly, w.scratch = false, nil
		if value := recover(); value != nil {
			result.Panic = engine.Recovered(value)
		}
	}()
	p.board.Begin(w.Ticks())
	eachSource(p.shared, func(s ViewSource) { s.Update(w.owner()) })
	for _, v := range viewers {
		result.Culprit = v
		p.publishFor(v)
	}
	eachSource(p.shared, ViewSource.Sweep)
	if w.host.Observe != nil {
		w.host.Observe(Shown{w})
	}
	return Published{News: p.board.End()}
}

func (p *Publisher) publishFor(v *Viewer) {
	if v.own == nil {
		v.own = p.newSources(true)
	}
	v.Begin(p.board)
	if player := p.world.Player(v.User); player != nil {
		for i, own := range v.own {
			if own == nil {
				p.shared[i].Watch(player, &v.Reader)
				continue
			}
			own.Update(player.owner())
			own.Watch(player, &v.Reader)
		}
	}
	v.End()
	eachSource(v.own, ViewSource.Sweep)
}

// Close stops following the world's tables.
func (p *Publisher) Close() { eachSource(p.shared, ViewSource.Close) }

// Reset frees what the viewer holds. If it is published for again, its next patch is a reset.
func (v *Viewer) Reset() {
	eachSource(v.own, ViewSource.Close)
	*v = Viewer{User: v.User}
}

func eachSource(sources []ViewSource, visit func(ViewSource)) {
	for _, s := range sources {
		if s != nil {
			visit(s)
		}
	}
}
