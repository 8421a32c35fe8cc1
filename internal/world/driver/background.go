package driver

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
)

// Work is a background job of game code.
type Work struct {
	Run     func(ctx context.Context) (any, error)
	number  uint64
	result  reflect.Type
	then    func(result any, err error) (reply any, replyErr error)
	request *Request // answered by then, if set
	starter running
	deed    Deed
}

type running struct {
	component *instance
	player    *Player
}

// within runs a hook of a component, which is then the starter of any background work.
func (w *World) within(c *instance, p *Player, hook func()) {
	caller := w.running
	w.running = running{c, p}
	defer func() { w.running = caller }()
	hook()
}

// switchedAway reports whether a switch has put the component's state away, so that changes to it would be lost. A
// player's leaving does that too, but game code can ask about that.
func (r running) switchedAway() bool {
	return r.component != nil && r.component.started == 0 && (r.component.kind.Scope == ScopeWorld || r.player.present)
}

// Background queues work. With answers, the running command is answered by then instead of by its handler.
func (w *World) Background(result reflect.Type, run func(context.Context) (any, error), then func(any, error) (any, error), answers bool) error {
	w.mutate("start background work")
	if len(w.work) >= w.host.Limits.Background {
		return fmt.Errorf("%w: %d background jobs are running", engine.ErrOverloaded, len(w.work))
	}
	w.lastWork++
	work := &Work{Run: run, number: w.lastWork, result: result, then: then, starter: w.running, deed: w.deed}
	if answers {
		if w.request == nil || w.request.immediate {
			panic("world.Later is only for the handler of a command that a caller waits for; use world.Go")
		}
		work.request, w.request = w.request, nil
	}
	w.work = append(w.work, work)
	w.effects.Work = append(w.effects.Work, work)
	return nil
}

func (w *World) finish(work *Work, result any, err error) {
	i := slices.Index(w.work, work)
	if i < 0 {
		return
	}
	w.work = slices.Delete(w.work, i, i+1)
	w.dirty = true
	w.request, w.running, w.deed = work.request, work.starter, work.deed
	if work.starter.switchedAway() {
		w.conclude(nil, fmt.Errorf("%w: the component %s was switched away during its work", engine.ErrOutcomeUnknown, work.starter.component.kind.Name))
		return
	}
	w.conclude(work.then(result, err))
}
