package actors

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// shutdown refuses new work, closes the worlds, gives up the features, stores the recordings, and drains the saves, in that order.
type shutdown struct {
	stopping, worldsClosed, overdue bool

	failure error // of a worker
	lost    []saveload.Key
	named   map[saveload.Key]bool
	reason  error // why the first of the lost keys is not durable
}

type (
	featuresGivenUp struct{}
	archived        struct{ err error }
	savesDrained    struct{ lost []saveload.Key }
)

func (g *gameInstance) continueShutdown(c *engine.Context, message any) {
	switch m := message.(type) {
	case messages.Stop:
		g.beginShutdown(c)
		if m.Now && !g.overdue {
			g.overdue = true
			g.drain(c)
		}
	case featuresGivenUp:
		g.Archivist.Tell(&messages.AwaitArchive{Ask: askThen(c, func(_ struct{}, err error) any { return archived{err} }), Within: g.FlushTimeout})
	case archived:
		if m.err != nil {
			c.Log().Warn("the runtime stops before the ends of its recordings are stored", "error", m.err)
		}
		g.drain(c)
	case savesDrained:
		for _, key := range m.lost {
			g.notDurable(key, nil)
		}
		c.Self().Stop()
	}
}

func (g *gameInstance) beginShutdown(c *engine.Context) {
	if g.stopping {
		return
	}
	g.stopping = true
	c.After(g.StopTimeout, messages.Stop{Now: true})
	g.SaveWorker.Tell(messages.RefuseSaves{})
	g.AlarmClock.Tell(messages.StopAlarms{})
	for _, w := range g.inOrder() {
		g.close(w.World, engine.ErrStopped)
	}
	g.drainIfEmpty(c)
}

func (g *gameInstance) drainIfEmpty(c *engine.Context) {
	if g.stopping && len(g.worlds) == 0 && !g.worldsClosed {
		g.worldsClosed = true
		g.FeatureManager.Tell(&messages.Adopt{Ask: askThen(c, func(struct{}, error) any { return featuresGivenUp{} })})
	}
}

func (g *gameInstance) drain(c *engine.Context) {
	g.SaveWorker.Tell(&messages.Drain{
		Now:   g.overdue,
		Reply: engine.Answer(c, func(lost []saveload.Key, _ error) any { return savesDrained{lost} }),
	})
}

// abandon gives up on the worlds that are left when GameInstance stops. It does not wait for their actors, since one may
// be stuck in game code for good.
func (g *gameInstance) abandon(panicked error) {
	g.failure = cmp.Or(g.failure, panicked)
	g.started.Fail(cmp.Or(panicked, engine.ErrStopped))
	for _, w := range g.inOrder() {
		if unsaved := g.conclude(w, nil); unsaved != nil {
			g.notDurable(driver.WorldKey(w.Name), w.Activity.Get().SaveErr)
		}
		for _, reopen := range w.reopens {
			reopen.Refuse(engine.ErrStopped)
		}
	}
	if len(g.worlds) > 0 {
		g.stopped.Resolve(struct{}{}, g.outcome())
	}
}

func (s *shutdown) notDurable(key saveload.Key, reason error) {
	if s.named == nil {
		s.named = map[saveload.Key]bool{}
	}
	if !s.named[key] {
		s.lost, s.named[key] = append(s.lost, key), true
	}
	s.reason = cmp.Or(s.reason, reason)
}

func (s *shutdown) outcome() error {
	if len(s.lost) == 0 {
		return s.failure
	}
	cause := errors.Join(s.failure, s.reason)
	if s.overdue {
		cause = errors.Join(fmt.Errorf("stopping %w", worlderr.ErrTimeout), cause)
	}
	return &messages.NotDurable{Keys: s.lost, Cause: cause}
}

// askThen is engine.Answer for a request that embeds messages.Ask.
func askThen[T any](c *engine.Context, wrap func(T, error) any) messages.Ask[T] {
	return messages.Ask[T]{Reply: engine.Answer(c, wrap)}
}
