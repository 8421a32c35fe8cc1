package actors

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/storejob"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	maxLoadJobs = 256                   // of one LoadWorker, with those that a hung store never gives back
	slowBatch   = 10 * time.Millisecond // after this, each read that a batch has not reached gets a job of its own
)

// loadWorker serves each batch of reads in one job, which answers them one by one.
type loadWorker struct {
	saveConfig
	c       *engine.Context
	waiting []*readBatch
	running []*readBatch
	sweep   *engine.Timer
	sweepAt time.Time
	drains  []*messages.Drain
}

type readBatch struct {
	reads []messages.Read
	taken []engine.Permits // one for each read: whoever takes it, the job or the LoadWorker, sees to that read

	// Only the LoadWorker uses these.
	moved    []bool // the reads that other batches have now
	splitAt  time.Time
	deadline time.Time
	cancel   context.CancelFunc
	failed   bool
}

type (
	readsReturned struct{ batch *readBatch }
	sweepReads    struct{}
)

func newLoadWorker(cfg saveConfig) engine.Actor {
	cfg.Options = settings.SaveDefaults(cfg.Options)
	return &loadWorker{saveConfig: cfg}
}

func (w *loadWorker) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		w.c, w.sweep = c, c.NewTimer(sweepReads{})
	case *messages.Serve:
		w.enqueue(m.Reads, c.Now().Add(w.Options.StoreTimeout))
	case readsReturned:
		m.batch.cancel()
		w.running = slices.DeleteFunc(w.running, func(b *readBatch) bool { return b == m.batch })
	case sweepReads:
		w.onSweep(c.Now())
	case *messages.Drain:
		w.drains = append(w.drains, m)
		if m.Now {
			w.failAll()
		}
	case engine.Stopping:
		w.failAll()
	}
	for len(w.waiting) > 0 && len(w.running) < maxLoadJobs {
		w.start(w.waiting[0])
		w.waiting[0], w.waiting = nil, w.waiting[1:]
	}
	if len(w.drains) > 0 && len(w.waiting) == 0 && !slices.ContainsFunc(w.running, func(b *readBatch) bool { return !b.failed }) {
		for _, drain := range w.drains {
			drain.Reply.Resolve(nil, nil)
		}
		w.drains = nil
	}
}

func (w *loadWorker) enqueue(reads []messages.Read, deadline time.Time) {
	b := &readBatch{reads: reads, taken: make([]engine.Permits, len(reads)), deadline: deadline}
	for i := range b.taken {
		b.taken[i] = *engine.NewPermits(1)
	}
	w.waiting = append(w.waiting, b)
	w.sweepBy(deadline)
}

// sweepBy only ever brings the sweep forward, so that a steady stream of batches seldom touches the timer.
func (w *loadWorker) sweepBy(at time.Time) {
	if !w.sweep.Armed() || at.Before(w.sweepAt) {
		w.sweepAt = at
		w.sweep.At(at)
	}
}

func (w *loadWorker) start(b *readBatch) {
	ctx, cancel := context.WithCancel(context.Background())
	b.cancel = cancel
	if len(b.reads) > 1 {
		b.splitAt = w.c.Now().Add(slowBatch)
		w.sweepBy(b.splitAt)
	}
	w.running = append(w.running, b)
	cfg, e, self := &w.saveConfig, w.c.Engine, w.c.Self()
	e.Go("load", func() {
		defer self.Tell(readsReturned{b})
		for i, read := range b.reads {
			if !b.taken[i].Acquire(1) {
				continue
			}
			if err := storejob.Call(e, func() error { return cfg.read(ctx, e, read) }); err != nil && ctx.Err() == nil {
				cfg.failRead(e, read, storejob.Error(err))
			}
		}
	})
}

func (w *loadWorker) onSweep(now time.Time) {
	for _, b := range slices.Concat(w.running, w.waiting) {
		switch {
		case b.failed:
			continue
		case !now.Before(b.deadline):
			w.fail(b, storejob.Timeout(&w.Options))
			continue
		case b.splitAt.IsZero():
		case now.Before(b.splitAt):
			w.sweepBy(b.splitAt)
		default:
			w.split(b)
		}
		w.sweepBy(b.deadline)
	}
	w.waiting = slices.DeleteFunc(w.waiting, func(b *readBatch) bool { return b.failed })
}

func (w *loadWorker) split(b *readBatch) {
	b.splitAt, b.moved = time.Time{}, make([]bool, len(b.reads))
	for i := range b.reads {
		b.moved[i] = b.taken[i].Acquire(1)
		if b.moved[i] {
			w.enqueue(b.reads[i:i+1], b.deadline)
		}
	}
}

// fail answers the reads that a batch has left, the one that its job is stuck on too.
func (w *loadWorker) fail(b *readBatch, err error) {
	b.failed = true
	if b.cancel != nil {
		b.cancel()
	}
	for i, read := range b.reads {
		b.taken[i].Acquire(1) // so that the job does not start on it
		if b.moved == nil || !b.moved[i] {
			w.failRead(w.c.Engine, read, err)
		}
	}
}

func (w *loadWorker) failAll() {
	for _, b := range slices.Concat(w.running, w.waiting) {
		w.fail(b, saveload.ErrStopped)
	}
	w.waiting = nil
}

// read answers a read from the store, or returns why it cannot.
func (cfg *saveConfig) read(ctx context.Context, e *engine.Engine, read messages.Read) error {
	switch m := read.Request.(type) {
	case *messages.Load:
		stored, err := cfg.Store.Load(ctx, m.Key, m.Revision)
		if err != nil {
			return err
		}
		info, payload, err := storejob.OpenRecord(m.Key, stored, &cfg.Options)
		if err != nil {
			return err
		}
		cfg.countLoad(e, read, nil)
		m.Reply.Resolve(messages.Loaded{Value: payload, Info: info}, nil)
	case *messages.Stat:
		heads, err := storejob.Heads(ctx, cfg.Store, []saveload.Key{m.Key})
		if err != nil {
			return err
		}
		m.Reply.Resolve(heads[0], nil)
	case *messages.List:
		query := m.Query
		query.Limit = cmp.Or(query.Limit, defaultListLimit)
		page, err := cfg.Store.List(ctx, m.Space, query)
		if err != nil {
			return err
		}
		m.Reply.Resolve(page, nil)
	}
	return nil
}

func (cfg *saveConfig) failRead(e *engine.Engine, read messages.Read, err error) {
	cfg.countLoad(e, read, err)
	read.Request.Refuse(err)
}

func (cfg *saveConfig) countLoad(e *engine.Engine, read messages.Read, err error) {
	if load, ok := read.Request.(*messages.Load); ok && load.Reply != nil && !load.Reply.Done() {
		cfg.Metrics.LoadEnded(e.Now().Sub(read.Accepted), err)
	}
}
