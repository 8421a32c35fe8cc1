package actors

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	maxCommitJobs = 4  // so that one batch is sealed while another is synced
	maxStuckJobs  = 64 // past this, a store that ignores its context is not called again until one returns

	// An erase may rewrite the store's files, so it has jobs of its own and a multiple of the store's timeout.
	maxEraseJobs  = 16
	eraseTimeouts = 60
)

type (
	batchReturned struct{ batch *batch }
	batchOverdue  struct{ batch *batch }
	lingerOver    struct{}
)

func (w *saveWorker) freeJobs() int { return maxCommitJobs - (len(w.batches) - w.erasing) }

func (w *saveWorker) canCommit() bool {
	free := w.freeJobs()
	return w.ready.Len() > 0 && (free == maxCommitJobs || free > 0 && w.ready.Due())
}

func (w *saveWorker) canErase() bool { return len(w.readyErases) > 0 && w.erasing < maxEraseJobs }

// linger bounds the wait of commits that are too few to follow the running batches.
func (w *saveWorker) linger() {
	const longest = time.Millisecond
	if w.ready.Len() > 0 && w.freeJobs() > 0 && !w.lingering.Armed() {
		w.lingering.Reset(longest)
	}
}

// sendReady gives each free job its share of what is waiting.
func (w *saveWorker) sendReady() {
	for w.canCommit() {
		w.lingering.Stop()
		w.send(w.newBatch(w.ready.Take(w.running())))
	}
	for w.canErase() {
		b := w.newBatch(w.readyErases[:1])
		w.readyErases = slices.Delete(w.readyErases, 0, 1)
		w.send(b)
	}
}

func (w *saveWorker) running() (commits int) {
	for _, b := range w.batches {
		commits += len(b.commits)
	}
	return commits
}

func (w *saveWorker) newBatch(commits []*commit) *batch {
	b := &batch{
		saveConfig: &w.saveConfig, engine: w.c.Engine, gate: *engine.NewPermits(1), erase: commits[0].erase, fence: w.strayed,
		commits: make([]*commit, 0, len(commits)), parts: make([]part, 0, len(commits)),
	}
	for _, cm := range commits {
		if cm.owed == nil {
			continue // an overdue job's answer came first
		}
		if cm.heads == nil {
			cm.heads = w.knownHeads(cm.Changes)
		}
		b.commits, b.parts = append(b.commits, cm), append(b.parts, part{changes: cm.Changes, attempt: cm.attempt})
	}
	return b
}

func (w *saveWorker) send(b *batch) {
	if len(b.commits) == 0 {
		return
	}
	if w.stuck >= maxStuckJobs {
		w.settleUnsent(b, fmt.Errorf("%w: %d calls to it have not returned", saveload.ErrUnavailable, w.stuck))
		return
	}
	timeout := w.Options.StoreTimeout
	if b.erase != nil {
		timeout = max(timeout, timeout*eraseTimeouts) // the product may overflow
		w.erasing++
	}
	ctx, cancel := context.WithCancel(context.Background())
	b.cancel, b.timeout = cancel, w.c.After(timeout, batchOverdue{b})
	w.batches = append(w.batches, b)
	for _, cm := range b.commits {
		cm.sent = true
	}
	self := w.c.Self()
	w.c.Go("commit", func() {
		b.run(ctx)
		self.Tell(batchReturned{b})
	})
}

func (w *saveWorker) knownHeads(changes []messages.Change) []head {
	heads := make([]head, len(changes))
	for i := range changes {
		var known bool
		if heads[i], known = w.heads.get(changes[i].Key); !known {
			return nil
		}
	}
	return heads
}

func (w *saveWorker) retire(b *batch) {
	if b.erase != nil {
		w.erasing--
	}
	b.cancel()
	b.timeout.Stop()
	w.batches = slices.DeleteFunc(w.batches, func(other *batch) bool { return other == b })
}
