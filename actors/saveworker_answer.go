package actors

import (
	"errors"

	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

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
	if cm.owed != nil {
		w.stop.note(cm, err)
	}
	if cm.erase != nil {
		w.answerErase(cm, err)
	} else {
		w.answerCommit(cm, written, slots, err)
	}
	if cm.owed != nil {
		w.owed.Remove(cm.owed)
		cm.owed = nil
	}
}

func (w *saveWorker) answerCommit(cm, written *commit, slots []messages.SlotState, err error) {
	if _, isNamed := errors.AsType[*saveload.Error](err); err != nil && !isNamed && len(cm.Changes) > 0 {
		err = &saveload.Error{Key: cm.Changes[0].Key, Err: err}
	}
	if cm.isSave() {
		w.Metrics.SaveEnded(cm.Changes[0].Key.Space, w.c.Now().Sub(cm.accepted), cm.bytes, err)
		if cm.owed != nil {
			w.Metrics.SavesWaiting(-1)
		}
	}
	if w.c.Observed() {
		w.c.Observe(messages.CommitAnswered{ID: cm.id, Changes: written.Changes, Slots: slots, Err: err})
	}
	cm.Reply.Resolve(messages.Committed{Slots: slots}, err)
}

func (w *saveWorker) answerErase(cm *commit, err error) {
	if err != nil {
		cm.erase.Refuse(err)
		return
	}
	cm.erase.Reply.Resolve(struct{}{}, nil)
}
