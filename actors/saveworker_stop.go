package actors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/batching"
	"github.com/greenroom/greenroom/internal/save/ledger"
	"github.com/greenroom/greenroom/internal/save/rules"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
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
		case !rules.ChangesData(c):
		case chain.IsPiece(c.Key): // it counts only with its root
		case driver.IsInbox(c.Key): // its sender is told, and a world sends again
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
		for _, release := range w.claims.releases() {
			_ = w.submit(w.newCommit(release)) // a release is never refused
		}
		clear(w.claims)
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
	for len(w.jobs.running) > 0 {
		b := w.jobs.running[0]
		mayHaveWritten := w.jobs.giveUp(b)
		for i, cm := range b.commits {
			if !mayHaveWritten || b.Parts[i].Err != nil {
				cm.life.Withdraw()
			}
		}
	}
	w.abandonCommits()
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
	w.ledger = ledger.New[*commit, messages.Read](w.Options, canMerge)
	w.jobs.ready, w.jobs.readyErases, w.resting.commits, w.reads.ready = batching.Queue[*commit]{}, nil, nil, nil
	w.stop.answerDrains()
}

// abandonCommits answers the commits in order of acceptance. A merged one fares as the one that took its place.
func (w *saveWorker) abandonCommits() {
	replacedBy := map[*commit]*commit{}
	var commits []*commit
	for element := w.unanswered.Front(); element != nil; element = element.Next() {
		cm := element.Value.(*commit)
		for _, older := range cm.merged {
			replacedBy[older] = cm
		}
		commits = append(commits, cm)
	}
	for _, cm := range commits {
		w.abandonCommit(cm, cmp.Or(replacedBy[cm], cm).life.StopError())
	}
}

func (w *saveWorker) abandonCommit(cm *commit, err error) {
	if engine.Catch(func() error { w.answer(cm, cm, nil, err); return nil }) == nil {
		return
	}
	w.markAnswered(cm)
	if cm.erase != nil {
		cm.erase.Refuse(err)
	}
	cm.Refuse(err)
}
