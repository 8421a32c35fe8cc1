package actors

import (
	"context"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/batching"
	"github.com/greenroom/greenroom/internal/save/storejob"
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
	restOver      struct{}
)

// batch is a job's work, with what only SaveWorker uses.
type batch struct {
	*storejob.Batch
	commits []*commit // one for each part
	cancel  context.CancelFunc
	timeout *engine.Timer
}

// saveJobs holds the commits that wait for a job, and keeps count of the jobs.
type saveJobs struct {
	ready       batching.Queue[*commit]
	readyErases []*commit
	lingering   *engine.Timer
	running     []*batch // those that SaveWorker still waits for
	erasing     int      // how many of those are erases
	stuck       int      // jobs that were given up and have not returned
}

func (j *saveJobs) free() int { return maxCommitJobs - (len(j.running) - j.erasing) }

func (j *saveJobs) canCommit() bool {
	return j.ready.Len() > 0 && (j.free() == maxCommitJobs || j.free() > 0 && j.ready.Due())
}

func (j *saveJobs) canErase() bool { return len(j.readyErases) > 0 && j.erasing < maxEraseJobs }

// linger bounds the wait of commits that are too few to follow the running batches.
func (j *saveJobs) linger() {
	const longest = time.Millisecond
	if j.ready.Len() > 0 && j.free() > 0 && !j.lingering.Armed() {
		j.lingering.Reset(longest)
	}
}

// next takes a free job's share of what is waiting, or returns nil.
func (j *saveJobs) next() []*commit {
	switch {
	case j.canCommit():
		j.lingering.Stop()
		running := 0
		for _, b := range j.running {
			running += len(b.commits)
		}
		return j.ready.Take(running)
	case j.canErase():
		erase := j.readyErases[0]
		j.readyErases = slices.Delete(j.readyErases, 0, 1)
		return []*commit{erase}
	}
	return nil
}

// start runs a batch. The actor gets batchReturned when the job ends, and batchOverdue before that if it takes too long.
func (j *saveJobs) start(c *engine.Context, b *batch) {
	timeout := b.Options.StoreTimeout
	if b.Erase != nil {
		timeout = max(timeout, timeout*eraseTimeouts) // the product may overflow
		j.erasing++
	}
	ctx, cancel := context.WithCancel(context.Background())
	b.cancel, b.timeout = cancel, c.After(timeout, batchOverdue{b})
	j.running = append(j.running, b)
	self := c.Self()
	c.Go("commit", func() {
		b.Run(ctx)
		self.Tell(batchReturned{b})
	})
}

// returned notes the end of a job, and reports whether it came before the job was given up.
func (j *saveJobs) returned(b *batch) (inTime bool) {
	if !slices.Contains(j.running, b) {
		j.stuck--
		return false
	}
	j.retire(b)
	return true
}

// giveUp stops waiting for a job.
func (j *saveJobs) giveUp(b *batch) (mayHaveWritten bool) {
	mayHaveWritten = b.Withdraw()
	j.stuck++
	j.retire(b)
	return mayHaveWritten
}

func (j *saveJobs) retire(b *batch) {
	if b.Erase != nil {
		j.erasing--
	}
	b.cancel()
	b.timeout.Stop()
	j.running = slices.DeleteFunc(j.running, func(other *batch) bool { return other == b })
}

// restQueue holds the commits that pause before they are sent again. Its timer is set for the first that is due.
type restQueue struct {
	commits []*commit
	timer   *engine.Timer
	firstAt time.Time
}

func (q *restQueue) add(cm *commit) {
	if at := cm.life.ResendAt(); len(q.commits) == 0 || at.Before(q.firstAt) {
		q.firstAt = at
		q.timer.At(at)
	}
	q.commits = append(q.commits, cm)
}

func (q *restQueue) takeDue(now time.Time) (due []*commit) {
	all := q.commits
	q.commits = nil
	for _, cm := range all {
		if cm.life.ResendAt().After(now) {
			q.add(cm)
		} else {
			due = append(due, cm)
		}
	}
	return due
}
