package actors

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

const (
	maxConflicts = 32
	firstPause   = 10 * time.Millisecond
	maxPause     = 2 * time.Second
)

type restOver struct{}

func (w *saveWorker) onReturned(b *batch) {
	if b.overdue {
		w.onLate(b)
		return
	}
	w.retire(b)
	if b.erase != nil {
		w.endErase(b.commits[0], b.results[0].Err)
		return
	}
	b.reuseRecords()
	written := 0
	for i, cm := range b.commits {
		if cm.owed != nil && b.results[i].Verdict == saveload.Committed && cm.isSave() {
			written++
		}
	}
	w.Metrics.SaveWritten(written)
	for i, cm := range b.commits {
		if cm.owed != nil {
			w.settle(cm, &b.parts[i], &b.results[i])
		}
	}
}

// onLate takes the good news from an overdue job, so that a store which is always slower than the timeout still works.
func (w *saveWorker) onLate(b *batch) {
	w.stuck--
	if cm := b.commits[0]; cm.outlasted && !w.stop.closed {
		w.heads.dropUser(cm.erase.User)
		w.apply(w.ledger.End(cm.entry), nil)
	}
	for i, cm := range b.commits {
		if r := &b.results[i]; cm.owed != nil && r.Verdict == saveload.Committed && cm.txn.ID == b.parts[i].txn.ID {
			if cm.isSave() {
				w.Metrics.SaveWritten(1)
			}
			w.committed(cm, r)
		}
	}
}

func (w *saveWorker) onOverdue(b *batch) {
	err := errStoreTimeout(&w.Options)
	sent := w.giveUpOn(b)
	switch {
	case !sent:
		w.settleUnsent(b, err)
	case b.erase != nil:
		// An erase expects no head, so the user's keys stay busy until it returns: it must not take a later save with it.
		b.commits[0].outlasted = true
		w.answer(b.commits[0], nil, nil, fmt.Errorf("%w: the store is still at it", saveload.ErrOutcomeUnknown))
	default:
		for i, cm := range b.commits {
			if cm.owed != nil {
				w.settle(cm, &b.parts[i], &result{Outcome: saveload.Outcome{Verdict: saveload.Unknown, Err: err}})
			}
		}
	}
}

// giveUpOn stops waiting for a job, and reports whether it may have written.
func (w *saveWorker) giveUpOn(b *batch) (sent bool) {
	sent = !b.gate.Acquire(1)
	b.overdue = true
	w.stuck++
	w.retire(b)
	return sent
}

func (w *saveWorker) settleUnsent(b *batch, err error) {
	for _, cm := range b.commits {
		if cm.owed != nil {
			w.refused(cm, err)
		}
	}
}

func (w *saveWorker) settle(cm *commit, p *part, r *result) {
	cm.attempt = p.attempt
	switch {
	case p.err != nil:
		w.askHolder(cm, p.err)
		if !cm.inDoubt {
			w.remember(cm, cm.heads)
		}
		w.refused(cm, p.err)
	case r.Verdict == saveload.Committed:
		w.committed(cm, r)
	case r.Verdict == saveload.Conflicted:
		w.conflicted(cm, r)
	case r.Verdict == saveload.Refused:
		err := storeError(r.Err)
		w.c.Log().Warn("the store refused a write", "slot", cm.key().String(), "error", err)
		w.refused(cm, err)
	default:
		w.doubt(cm, r.Err)
	}
}

// remember caches the heads of a commit's keys, or forgets them if heads is nil.
func (w *saveWorker) remember(cm *commit, heads []head) {
	for i := range cm.Changes {
		if heads == nil {
			w.heads.drop(cm.Changes[i].Key)
		} else {
			w.see(cm.Changes[i].Key, heads[i])
		}
	}
}

func (w *saveWorker) see(key saveload.Key, h head) {
	w.heads.put(key, h)
	if held := w.claims[key]; held != nil && (h.holder == "" || h.epoch != held.state.Epoch) {
		delete(w.claims, key)
	}
}

func (w *saveWorker) committed(cm *commit, r *result) {
	for i := range cm.Changes {
		c := &cm.Changes[i]
		if c.Kind == saveload.WriteClaim && c.Asked != nil {
			w.claims[c.Key] = &heldClaim{state: r.slots[i], asked: c.Asked}
		}
		if len(r.Heads) == len(cm.Changes) {
			w.see(c.Key, headOf(&r.Heads[i]))
		} else {
			w.heads.drop(c.Key)
		}
	}
	w.end(cm, r.slots, nil)
}

// conflicted sends the commit again under a new id, if the present heads still allow it.
func (w *saveWorker) conflicted(cm *commit, r *result) {
	if cm.inDoubt && !neverWritten(cm.txn, r.Heads) {
		w.stray(cm, errors.New("the slot has been written to since, too often to tell"))
		return
	}
	cm.attempt, cm.sent = attempt{txn: cm.txn}, false
	if len(r.Heads) == len(cm.Changes) {
		cm.heads, cm.fresh = headsOf(r.Heads), true
	}
	w.remember(cm, cm.heads)
	if cm.conflicts++; cm.conflicts > maxConflicts {
		w.end(cm, nil, fmt.Errorf("%w: other writers came first %d times", saveload.ErrOverloaded, cm.conflicts))
		return
	}
	w.ready.Push(cm, cm.bytes)
}

// refused ends a commit whose last attempt wrote nothing, unless an earlier one may have.
func (w *saveWorker) refused(cm *commit, err error) {
	if cm.inDoubt {
		w.doubt(cm, err)
		return
	}
	w.end(cm, nil, err)
}

// doubt keeps the commit's keys busy, and sends the same transaction again after a pause.
func (w *saveWorker) doubt(cm *commit, cause error) {
	now := w.c.Now()
	if !cm.inDoubt {
		cm.inDoubt, cm.doubtSince, cm.pause = true, now, 0
	}
	giveUpAt := cm.doubtSince.Add(w.Options.ResolveTimeout)
	if !cm.Checkpoint && !now.Before(giveUpAt) {
		w.stray(cm, storeError(cause))
		return
	}
	earlier := cm.pause
	cm.pause = min(max(firstPause, 2*cm.pause), maxPause)
	if cm.pause == maxPause && earlier < maxPause {
		w.c.Log().Warn("the outcome of a write is still unknown", "slot", cm.key().String(), "error", cause)
	}
	if cm.resendAt = now.Add(cm.pause); !cm.Checkpoint && cm.resendAt.After(giveUpAt) {
		cm.resendAt = giveUpAt
	}
	w.sleep(cm)
}

func (w *saveWorker) sleep(cm *commit) {
	if len(w.resting) == 0 || cm.resendAt.Before(w.restUntil) {
		w.restUntil = cm.resendAt
		w.rest.At(cm.resendAt)
	}
	w.resting = append(w.resting, cm)
}

func (w *saveWorker) onRestOver() {
	now, resting := w.c.Now(), w.resting
	w.resting = nil
	for _, cm := range resting {
		if cm.resendAt.After(now) {
			w.sleep(cm)
		} else {
			w.ready.Push(cm, cm.bytes)
		}
	}
}

// stray ends a commit that may have been written, or may yet be. The cause is not wrapped, since an error such as
// ErrFull promises that nothing was written.
func (w *saveWorker) stray(cm *commit, cause error) {
	w.strayed = true
	w.remember(cm, nil)
	w.c.Log().Error("gave up on a write whose outcome is unknown", "slot", cm.key().String(), "error", cause)
	w.end(cm, nil, fmt.Errorf("%w: %s", saveload.ErrOutcomeUnknown, cause.Error()))
}

func (w *saveWorker) endErase(cm *commit, err error) {
	user := cm.erase.User
	w.heads.dropUser(user)
	if err != nil {
		w.stray(cm, err)
		return
	}
	maps.DeleteFunc(w.claims, func(key saveload.Key, _ *heldClaim) bool { return key.User == user })
	w.end(cm, nil, nil)
}
