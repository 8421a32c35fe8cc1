package actors

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/rules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	maxBatchReads    = 32
	defaultListLimit = 1000
	maxListLimit     = 100_000
)

// readQueue is SaveWorker's part in reads: it orders them after the writes, and deals them out to the LoadWorkers.
type readQueue struct {
	loaders []*engine.Ref
	next    int
	ready   []messages.Read
	expiry  *engine.Timer
	only    *engine.Promise[messages.Loaded] // the last load's reply, where there may be one at a time
}

type readsOverdue struct{}

func (w *saveWorker) newRead(request engine.Request) messages.Read {
	return messages.Read{Request: request, Accepted: w.c.Now()}
}

func (w *saveWorker) onLoad(m *messages.Load) {
	w.lastID++
	read, id := w.newRead(m), w.lastID
	if w.c.Observed() && m.Reply != nil {
		e := w.c.Engine
		m.Reply.OnResolve(func(loaded messages.Loaded, err error) {
			e.Observe(messages.LoadAnswered{ID: id, Key: m.Key, Loaded: loaded, Err: err})
		})
	}
	err := w.checkRead(m.Key)
	if err == nil && m.Key.Space == saveload.SpaceSaves && w.Options.Scope == saveload.ScopeGlobal && w.Options.Policy == saveload.Reject {
		if w.reads.only != nil && !w.reads.only.Done() {
			err = saveload.ErrLoadInFlight
		} else {
			w.reads.only = m.Reply
		}
	}
	if err != nil {
		w.failRead(read, err)
		return
	}
	if w.c.Observed() {
		w.c.Observe(messages.LoadAccepted{ID: id, Key: m.Key, Revision: m.Revision})
	}
	w.apply(w.ledger.Read(read, m.Key, read.Accepted), nil)
}

func (w *saveWorker) onStat(m *messages.Stat) {
	if err := w.checkRead(m.Key); err != nil {
		m.Refuse(err)
		return
	}
	read := w.newRead(m)
	if m.AtOnce {
		w.serve(read)
		return
	}
	w.apply(w.ledger.Read(read, m.Key, read.Accepted), nil)
}

func (w *saveWorker) onList(m *messages.List) {
	err := w.checkRead(saveload.Key{Space: m.Space, Slot: saveload.Slot{User: m.Query.User, Name: m.Query.Prefix}})
	if limit := m.Query.Limit; err == nil && (limit < 0 || limit > maxListLimit) {
		err = fmt.Errorf("%w: the limit is %d, and must be from 0 to %d", saveload.ErrInvalid, limit, maxListLimit)
	}
	if err != nil {
		m.Refuse(err)
		return
	}
	w.serve(w.newRead(m))
}

func (w *saveWorker) checkRead(key saveload.Key) error {
	if !w.stop.admits(false, key.Space == saveload.SpaceSaves) {
		return saveload.ErrStopped
	}
	return rules.CheckKey(key, &w.Options)
}

func (w *saveWorker) serve(read messages.Read) {
	w.reads.ready = append(w.reads.ready, read)
}

func (w *saveWorker) sendReads() {
	q := &w.reads
	for reads := range slices.Chunk(q.ready, maxBatchReads) {
		q.next = (q.next + 1) % len(q.loaders)
		q.loaders[q.next].Tell(&messages.Serve{Reads: slices.Clone(reads)})
	}
	clear(q.ready)
	q.ready = q.ready[:0]
}

func (w *saveWorker) failRead(read messages.Read, err error) {
	w.saveConfig.failRead(w.c.Engine, read, err)
}

func (w *saveWorker) errLoadWait() error {
	return fmt.Errorf("%w: a save ahead of this read has not ended within %v", saveload.ErrUnavailable, w.Options.LoadWait)
}
