package actors

import (
	"container/list"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/internal/save/commitlife"
	"github.com/greenroom/greenroom/internal/save/ledger"
	"github.com/greenroom/greenroom/internal/save/rules"
	"github.com/greenroom/greenroom/internal/save/storejob"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// saveConfig is what SaveWorker and the LoadWorkers share.
type saveConfig struct {
	Store   saveload.Store
	Options saveload.Options
	Metrics *metrics.Metrics

	StoreCopies bool
}

// saveWorker takes each commit from its sender to the store and back. The ledger says when a commit may start, a
// storejob.Batch writes it, and its commitlife.Life says what follows from the outcome (saveworker_outcome.go).
type saveWorker struct {
	saveConfig
	c          *engine.Context
	ledger     *ledger.Ledger[*commit, messages.Read]
	lastID     uint64
	unanswered list.List      // of *commit, in order of acceptance
	keys       []saveload.Key // reused by submit
	heads      rules.HeadCache
	claims     heldClaims
	jobs       saveJobs
	resting    restQueue
	reads      readQueue
	stop       saveStop

	limitWarnings limitWarnings
	gaveUpAWrite  bool // it may yet land
	flushing      bool // a flush is in the mailbox
}

// commit is a Commit or an Erase that SaveWorker has received.
type commit struct {
	*messages.Commit
	erase    *messages.Erase
	id       uint64
	accepted time.Time
	bytes    int
	life     commitlife.Life
	attempt  storejob.Attempt
	listed   *list.Element // in unanswered
	entry    *ledger.Entry[*commit]
	merged   []*commit // the older commits whose place it took
}

// flush comes round behind the requests that are already in the mailbox, so that they are batched with no delay.
type flush struct{}

func newSaveWorker(cfg saveConfig, loaders []*engine.Ref) engine.Actor {
	cfg.Options = settings.SaveDefaults(cfg.Options)
	return &saveWorker{
		saveConfig: cfg,
		ledger:     ledger.New[*commit, messages.Read](cfg.Options, canMerge),
		claims:     heldClaims{},
		reads:      readQueue{loaders: loaders},
	}
}

func canMerge(older, newer *commit) bool {
	return rules.Mergeable(&older.Changes[0], &newer.Changes[0])
}

func (w *saveWorker) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		w.c, w.resting.timer, w.reads.expiry = c, c.NewTimer(restOver{}), c.NewTimer(readsOverdue{})
		w.jobs.lingering = c.NewTimer(lingerOver{})
	case *messages.Commit:
		w.onCommit(m)
	case *messages.Erase:
		w.onErase(m)
	case *messages.Load:
		w.onLoad(m)
	case *messages.Stat:
		w.onStat(m)
	case *messages.List:
		w.onList(m)
	case flush:
		w.flushing = false
		for commits := w.jobs.next(); commits != nil; commits = w.jobs.next() {
			w.send(commits)
		}
		w.sendReads()
	case batchReturned:
		w.onReturned(m.batch)
	case batchOverdue:
		w.onOverdue(m.batch)
	case lingerOver:
		w.jobs.ready.Hurry()
	case restOver:
		for _, cm := range w.resting.takeDue(c.Now()) {
			cm.life.Wake()
			w.jobs.ready.Push(cm, cm.bytes)
		}
	case readsOverdue:
		w.apply(w.ledger.Expire(c.Now()), nil)
	case messages.RefuseSaves:
		w.stop.refusing = true
	case *messages.Drain:
		w.onDrain(m)
	case loaderDrained:
		w.stop.busyLoaders--
	case engine.Stopping:
		w.abandon()
		return
	}
	w.advance()
}

// advance does what the last message has made possible.
func (w *saveWorker) advance() {
	if len(w.stop.drains) > 0 {
		w.advanceDrain()
	}
	if !w.flushing && (len(w.reads.ready) > 0 || w.jobs.canCommit() || w.jobs.canErase()) {
		w.flushing = true
		w.c.Self().Tell(flush{})
	} else if !w.flushing {
		w.jobs.linger()
	}
	if deadline, waiting := w.ledger.Deadline(); waiting && !w.reads.expiry.Armed() {
		w.reads.expiry.At(deadline)
	}
}

func (w *saveWorker) newCommit(m *messages.Commit) *commit {
	w.lastID++
	cm := &commit{Commit: m, id: w.lastID, accepted: w.c.Now(), life: commitlife.New(m.Checkpoint, w.Options.ResolveTimeout)}
	for i := range m.Changes {
		cm.bytes += len(m.Changes[i].Payload)
	}
	return cm
}

func (w *saveWorker) onCommit(m *messages.Commit) {
	cm := w.newCommit(m)
	err := rules.CheckCommit(m, &w.Options)
	if err == nil && !w.stop.admits(m.Checkpoint, rules.TouchesSaves(m)) {
		err = saveload.ErrStopped
	}
	if err == nil {
		err = w.submit(cm)
	}
	if err != nil {
		w.answer(cm, cm, nil, err)
	}
}

func (w *saveWorker) submit(cm *commit) error {
	w.keys = w.keys[:0]
	for i := range cm.Changes {
		w.keys = append(w.keys, cm.Changes[i].Key)
	}
	effects, err := w.ledger.Submit(cm, w.keys, rules.PolicyOf(cm.Commit, &w.Options))
	if err != nil {
		return err
	}
	w.accept(cm)
	if cm.isSave() {
		w.Metrics.SavesWaiting(1)
	}
	if w.c.Observed() {
		w.c.Observe(messages.CommitAccepted{ID: cm.id, Changes: cm.Changes, Checkpoint: cm.Checkpoint})
	}
	w.apply(effects, cm)
	return nil
}

func (w *saveWorker) accept(cm *commit) {
	cm.life.Accept()
	cm.listed = w.unanswered.PushBack(cm)
}

func (w *saveWorker) onErase(m *messages.Erase) {
	err := rules.CheckErase(m, &w.Options)
	if err == nil && !w.stop.admits(false, true) {
		err = saveload.ErrStopped
	}
	if err != nil {
		m.Refuse(err)
		return
	}
	cm := w.newCommit(&messages.Commit{})
	cm.erase = m
	w.accept(cm)
	w.apply(w.ledger.Erase(cm, m.User), cm)
}

// apply carries out the ledger's effects. submitted is the commit that caused them, if one did.
func (w *saveWorker) apply(effects []ledger.Effect[*commit, messages.Read], submitted *commit) {
	for _, effect := range effects {
		switch cm := effect.Write; effect.Kind {
		case ledger.Start:
			cm.entry = effect.Entry
			w.start(cm)
		case ledger.Merge:
			w.merge(cm, submitted)
		case ledger.Serve:
			w.serve(effect.Read)
		case ledger.Expire:
			w.failRead(effect.Read, w.errLoadWait())
		}
	}
}

func (w *saveWorker) start(cm *commit) {
	if cm.erase != nil {
		w.jobs.readyErases = append(w.jobs.readyErases, cm)
		return
	}
	w.jobs.ready.Push(cm, cm.bytes)
	if w.c.Observed() {
		w.c.Observe(messages.CommitStarted{ID: cm.id, Changes: cm.Changes})
	}
}

func (w *saveWorker) merge(older, newer *commit) {
	newer.merged, older.merged = append(older.merged, older), nil
	older.Changes[0].Payload = nil
	if w.c.Observed() {
		w.c.Observe(messages.CommitMerged{ID: older.id, Into: newer.id})
	}
	if older.Merged != nil {
		older.Merged()
	}
}

// send starts a job for those of the commits that an overdue job has not already completed.
func (w *saveWorker) send(commits []*commit) {
	commits = slices.DeleteFunc(commits, func(cm *commit) bool { return !cm.life.Unanswered() })
	if len(commits) == 0 {
		return
	}
	b := w.newBatch(commits)
	if w.jobs.stuck >= maxStuckJobs {
		w.refuseAll(b, fmt.Errorf("%w: %d calls to it have not returned", saveload.ErrUnavailable, w.jobs.stuck))
		return
	}
	for _, cm := range commits {
		cm.life.Send()
	}
	w.jobs.start(w.c, b)
}

func (w *saveWorker) newBatch(commits []*commit) *batch {
	cfg := storejob.Config{Engine: w.c.Engine, Store: w.Store, Options: &w.Options, StoreCopies: w.StoreCopies}
	b := &batch{Batch: storejob.New(cfg, len(commits)), commits: commits}
	if erase := commits[0].erase; erase != nil {
		b.Erase = &storejob.Erase{Key: erase.Key(), TouchFirst: w.gaveUpAWrite}
	}
	for _, cm := range commits {
		if cm.attempt.Heads == nil {
			cm.attempt.Heads = w.heads.Heads(cm.Changes)
		}
		b.Parts = append(b.Parts, storejob.Part{Changes: cm.Changes, Attempt: cm.attempt, Resend: cm.life.InDoubt()})
	}
	return b
}

// isSave reports whether the commit changes data, and not only claims.
func (cm *commit) isSave() bool {
	for i := range cm.Changes {
		if rules.ChangesData(&cm.Changes[i]) {
			return true
		}
	}
	return false
}

func (cm *commit) key() saveload.Key {
	if cm.erase != nil {
		return cm.erase.Key()
	}
	return cm.Changes[0].Key
}
