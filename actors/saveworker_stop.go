package actors

import (
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/batching"
	"github.com/greenroom/greenroom/internal/save/ledger"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// saveStop is how far SaveWorker has got in stopping.
type saveStop struct {
	refusing    bool // only worlds and profiles are served
	drains      []*messages.Drain
	closed      bool // nothing is accepted, and no write is left
	busyLoaders int
	unsaved     map[saveload.Key]bool
}

type loaderDrained struct{}

func (s *saveStop) admits(checkpoint, inSaves bool) bool {
	return !s.closed && (checkpoint || len(s.drains) == 0 && (!s.refusing || !inSaves))
}

// note keeps the keys whose last accepted save has failed since the runtime began to stop.
func (s *saveStop) note(cm *commit, err error) {
	if !s.refusing {
		return
	}
	if s.unsaved == nil {
		s.unsaved = map[saveload.Key]bool{}
	}
	if cm.erase != nil && err != nil {
		s.unsaved[cm.key()] = true
	}
	for i := range cm.Changes {
		switch c := &cm.Changes[i]; {
		case !changesData(c):
		case cm.Checkpoint && c.Key.Space == saveload.SpaceProfiles: // it is durable exactly when its world is
		case err != nil:
			s.unsaved[c.Key] = true
		default:
			delete(s.unsaved, c.Key)
		}
	}
}

func (s *saveStop) answerDrains() {
	for _, drain := range s.drains {
		drain.Reply.Resolve(slices.SortedFunc(maps.Keys(s.unsaved), headrules.Compare), nil)
	}
	s.drains = nil
}

func (w *saveWorker) onDrain(m *messages.Drain) {
	w.stop.refusing, w.stop.drains = true, append(w.stop.drains, m)
	if m.Now {
		w.abandon()
	}
}

// advanceDrain waits for the writes, then releases the claims that are left, then waits for the reads.
func (w *saveWorker) advanceDrain() {
	if !w.stop.closed && w.ledger.Idle() {
		w.releaseClaims()
	}
	if !w.stop.closed && w.ledger.Idle() {
		w.stop.closed = true
		w.sendReads()
		for _, loader := range w.reads.loaders {
			w.stop.busyLoaders++
			loader.Tell(&messages.Drain{Reply: engine.Answer(w.c, func([]saveload.Key, error) any { return loaderDrained{} })})
		}
	}
	if w.stop.closed && w.stop.busyLoaders <= 0 {
		w.stop.answerDrains()
	}
}

// abandon answers everything at once. It also runs after a panic, so no one answer may keep the others from being given.
func (w *saveWorker) abandon() {
	w.stop.refusing, w.stop.closed, w.stop.busyLoaders = true, true, 0
	for len(w.batches) > 0 {
		b := w.batches[0]
		sent := w.giveUpOn(b)
		for i, cm := range b.commits {
			cm.sent = sent && b.parts[i].err == nil
		}
	}
	for _, cm := range w.owedCommits() {
		w.abandonCommit(cm)
	}
	for _, effect := range w.ledger.Expire(w.c.Now().Add(w.Options.LoadWait)) {
		w.reads.ready = append(w.reads.ready, effect.Read)
	}
	for _, read := range w.reads.ready {
		_ = engine.Catch(func() error { w.failRead(read, saveload.ErrStopped); return nil })
		read.Request.Refuse(saveload.ErrStopped)
	}
	for _, loader := range w.reads.loaders {
		loader.Tell(&messages.Drain{Now: true})
	}
	w.ledger = ledger.New[*commit, messages.Read](w.Options, mergeable)
	w.ready, w.readyErases, w.resting, w.reads.ready = batching.Queue[*commit]{}, nil, nil, nil
	w.stop.answerDrains()
}

// owedCommits lists the unanswered commits in order of acceptance, each as much in doubt as the one that took its place.
func (w *saveWorker) owedCommits() (owed []*commit) {
	for element := w.owed.Front(); element != nil; element = element.Next() {
		cm := element.Value.(*commit)
		cm.inDoubt = cm.inDoubt || cm.sent
		for _, older := range cm.merged {
			older.inDoubt = cm.inDoubt
		}
		owed = append(owed, cm)
	}
	return owed
}

func (w *saveWorker) abandonCommit(cm *commit) {
	err := saveload.ErrStopped
	if cm.inDoubt {
		err = fmt.Errorf("%w: the runtime stopped before the store answered", saveload.ErrOutcomeUnknown)
	}
	if engine.Catch(func() error { w.answer(cm, cm, nil, err); return nil }) == nil {
		return
	}
	w.owed.Remove(cm.owed)
	cm.owed = nil
	if cm.erase != nil {
		cm.erase.Refuse(err)
	}
	cm.Refuse(err)
}
