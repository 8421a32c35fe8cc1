package actors

import (
	"context"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/chain"
)

// choreRunner runs the background work of a world's chain, one chore at a time: a new base, or the deletion of old pieces.
//
// A life's halt waits for its chore, since the next life has the same claim and may use the same keys.
type choreRunner struct {
	cancel context.CancelFunc // nil unless a chore is running
}

type choreEnded struct{ err error }

func (r *choreRunner) running() bool { return r.cancel != nil }

// start has GameState sent a choreEnded.
func (r *choreRunner) start(s *gameState, chore *chain.Chore) {
	ctx, cancel := context.WithCancel(context.Background())
	r.cancel = cancel
	e, what := s.c.Engine, "upkeep of the checkpoints of "+s.link.Name
	commit := savecall.Worlds{Worker: savecall.Worker{Engine: e, Ref: s.SaveWorker}}.CommitAsOwner(ctx, s.link.Name, s.saver.epoch)
	reply := engine.Answer(s.c, func(_ struct{}, err error) any { return choreEnded{err} })
	e.Go(what, func() { reply.Fail(catchLogged(e, what, func() error { return chore.Run(commit) })) })
}

// cutShort makes the running chore end after its present transaction.
func (r *choreRunner) cutShort() {
	if r.running() {
		r.cancel()
	}
}

func (r *choreRunner) ended() { take(&r.cancel)() }
