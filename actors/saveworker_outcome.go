package actors

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/save/commitlife"
	"github.com/greenroom/greenroom/internal/save/rules"
	"github.com/greenroom/greenroom/internal/save/storejob"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

func (w *saveWorker) onReturned(b *batch) {
	if inTime := w.jobs.returned(b); !inTime {
		w.onLate(b)
		return
	}
	if b.Erase != nil {
		w.endErase(b.commits[0], b.Results[0].Err)
		return
	}
	b.ReuseRecords()
	w.limitWarnings.note(w.c, b.AtLimit)
	written := 0
	for i, cm := range b.commits {
		if cm.life.Unanswered() && b.Results[i].Verdict == saveload.Committed && cm.isSave() {
			written++
		}
	}
	w.Metrics.SaveWritten(written)
	for i, cm := range b.commits {
		w.settle(cm, &b.Parts[i], &b.Results[i])
	}
}

// onLate takes the good news from an overdue job, so that a store which is always slower than the timeout still works.
func (w *saveWorker) onLate(b *batch) {
	if cm := b.commits[0]; cm.life.State() == commitlife.Overrunning && !w.stop.closed {
		w.heads.DropUser(cm.erase.User)
		w.apply(w.ledger.End(cm.entry), nil)
	}
	for i, cm := range b.commits {
		if r := &b.Results[i]; cm.life.Unanswered() && r.Verdict == saveload.Committed && cm.attempt.Txn.ID == b.Parts[i].Txn.ID {
			if cm.isSave() {
				w.Metrics.SaveWritten(1)
			}
			w.committed(cm, r)
		}
	}
}

func (w *saveWorker) onOverdue(b *batch) {
	err := storejob.Timeout(&w.Options)
	switch mayHaveWritten := w.jobs.giveUp(b); {
	case !mayHaveWritten:
		w.refuseAll(b, err)
	case b.Erase != nil:
		w.answer(b.commits[0], nil, nil, fmt.Errorf("%w: the store is still at it", saveload.ErrOutcomeUnknown))
		b.commits[0].life.Overrun()
	default:
		for i, cm := range b.commits {
			w.settle(cm, &b.Parts[i], &storejob.Result{Outcome: saveload.Outcome{Verdict: saveload.Unknown, Err: err}})
		}
	}
}

// refuseAll is for a batch that never reached the store.
func (w *saveWorker) refuseAll(b *batch, err error) {
	for _, cm := range b.commits {
		w.carryOut(cm, cm.life.Refused(w.c.Now(), err))
	}
}

// settle tells a commit's life what became of one attempt.
func (w *saveWorker) settle(cm *commit, p *storejob.Part, r *storejob.Result) {
	if !cm.life.Unanswered() {
		return // an overdue job's answer came first
	}
	cm.attempt = p.Attempt
	switch {
	case p.Err != nil:
		w.claims.askHolder(w.c.Engine, cm, p.Err)
		if !cm.life.InDoubt() {
			w.remember(cm, cm.attempt.Heads)
		}
		w.carryOut(cm, cm.life.Refused(w.c.Now(), p.Err))
	case r.Verdict == saveload.Committed:
		w.committed(cm, r)
	case r.Verdict == saveload.Conflicted:
		effect := cm.life.Conflicted(rules.NeverWritten(p.Txn, r.Heads))
		if effect.Kind != commitlife.GiveUp {
			w.startOver(cm, r.Heads)
		}
		w.carryOut(cm, effect)
	case r.Verdict == saveload.Refused:
		err := storejob.Error(r.Err)
		w.c.Log().Warn("the store refused a write", "slot", cm.key().String(), "error", err)
		w.carryOut(cm, cm.life.Refused(w.c.Now(), err))
	default:
		w.carryOut(cm, cm.life.Unknown(w.c.Now(), storejob.Error(r.Err)))
	}
}

func (w *saveWorker) carryOut(cm *commit, effect commitlife.Effect) {
	switch effect.Kind {
	case commitlife.Retry:
		w.jobs.ready.Push(cm, cm.bytes)
	case commitlife.Rest:
		if effect.Warn {
			w.c.Log().Warn("the outcome of a write is still unknown", "slot", cm.key().String(), "error", effect.Err)
		}
		w.resting.add(cm)
	case commitlife.Fail:
		w.end(cm, nil, effect.Err)
	case commitlife.GiveUp:
		w.giveUp(cm, effect.Err)
	}
}

// startOver has the next attempt rest on the heads that a conflict has shown. It keeps the sealed records.
func (w *saveWorker) startOver(cm *commit, present []saveload.Head) {
	cm.attempt = storejob.Attempt{Txn: cm.attempt.Txn}
	if len(present) == len(cm.Changes) {
		cm.attempt.Heads, cm.attempt.Fresh = rules.HeadsOf(present), true
	}
	w.remember(cm, cm.attempt.Heads)
}

// remember caches the heads of a commit's keys, or forgets them if heads is nil.
func (w *saveWorker) remember(cm *commit, heads []rules.Head) {
	for i := range cm.Changes {
		if heads == nil {
			w.heads.Drop(cm.Changes[i].Key)
		} else {
			w.see(cm.Changes[i].Key, heads[i])
		}
	}
}

func (w *saveWorker) see(key saveload.Key, head rules.Head) {
	w.heads.Put(key, head)
	w.claims.see(key, &head)
}

func (w *saveWorker) committed(cm *commit, r *storejob.Result) {
	for i := range cm.Changes {
		c := &cm.Changes[i]
		if c.Kind == saveload.WriteClaim && c.Asked != nil {
			w.claims[c.Key] = &heldClaim{state: r.Slots[i], asked: c.Asked}
		}
		if len(r.Heads) == len(cm.Changes) {
			w.see(c.Key, rules.HeadOf(&r.Heads[i]))
		} else {
			w.heads.Drop(c.Key)
		}
	}
	w.end(cm, r.Slots, nil)
}

// giveUp ends a commit that may have been written, or may yet be. The cause is not wrapped, since an error such as
// ErrFull promises that nothing was written.
func (w *saveWorker) giveUp(cm *commit, cause error) {
	w.gaveUpAWrite = true
	w.remember(cm, nil)
	w.c.Log().Error("gave up on a write whose outcome is unknown", "slot", cm.key().String(), "error", cause)
	w.end(cm, nil, fmt.Errorf("%w: %s", saveload.ErrOutcomeUnknown, cause.Error()))
}

func (w *saveWorker) endErase(cm *commit, err error) {
	w.heads.DropUser(cm.erase.User)
	if err != nil {
		w.giveUp(cm, err)
		return
	}
	w.claims.dropUser(cm.erase.User)
	w.end(cm, nil, nil)
}

// end frees a started commit's keys, and then answers it and those that it stands for.
func (w *saveWorker) end(cm *commit, slots []messages.SlotState, err error) {
	w.apply(w.ledger.End(cm.entry), nil)
	for _, older := range cm.merged {
		w.answer(older, cm, slots, err)
	}
	w.answer(cm, cm, slots, err)
}

// answer gives cm the outcome of written, which is cm itself unless it was merged.
func (w *saveWorker) answer(cm, written *commit, slots []messages.SlotState, err error) {
	if cm.life.Unanswered() {
		w.stop.note(cm, err)
	}
	switch {
	case cm.erase == nil:
		w.answerCommit(cm, written, slots, err)
	case err != nil:
		cm.erase.Refuse(err)
	default:
		cm.erase.Reply.Resolve(struct{}{}, nil)
	}
	w.markAnswered(cm)
}

func (w *saveWorker) markAnswered(cm *commit) {
	if cm.life.Unanswered() {
		w.unanswered.Remove(cm.listed)
	}
	cm.life.Answer()
}

func (w *saveWorker) answerCommit(cm, written *commit, slots []messages.SlotState, err error) {
	if _, isNamed := errors.AsType[*saveload.Error](err); err != nil && !isNamed && len(cm.Changes) > 0 {
		err = &saveload.Error{Key: cm.Changes[0].Key, Err: err}
	}
	if cm.isSave() {
		w.Metrics.SaveEnded(cm.Changes[0].Key.Space, w.c.Now().Sub(cm.accepted), cm.bytes, err)
		if cm.life.Unanswered() {
			w.Metrics.SavesWaiting(-1)
		}
	}
	if w.c.Observed() {
		w.c.Observe(messages.CommitAnswered{ID: cm.id, Changes: written.Changes, Slots: slots, Err: err})
	}
	cm.Reply.Resolve(messages.Committed{Slots: slots}, err)
}
