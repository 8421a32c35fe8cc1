package actors

import (
	"container/list"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/internal/save/batching"
	"github.com/greenroom/greenroom/internal/save/ledger"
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

// saveWorker owns the ledger. A commit passes through it in this order:
//
//	accepted   the ledger gives it a place behind the earlier writes to its keys
//	ready      it is first on all of them, and waits for a job (saveworker_batch.go)
//	sent       a job checks it against its heads, seals it and calls the store (saveworker_job.go)
//	resting    its outcome is unknown, and it will be sent again (saveworker_outcome.go)
//	answered   its keys are freed, and then its sender is told (saveworker_answer.go)
type saveWorker struct {
	saveConfig
	c      *engine.Context
	ledger *ledger.Ledger[*commit, messages.Read]
	lastID uint64
	owed   list.List // of *commit: all that are accepted and not answered
	keys   []saveload.Key
	heads  headCache
	claims map[saveload.Key]*heldClaim

	ready       batching.Queue[*commit]
	lingering   *engine.Timer
	readyErases []*commit
	erasing     int // of the batches
	resting     []*commit
	rest        *engine.Timer
	restUntil   time.Time
	batches     []*batch
	stuck       int  // jobs that outlasted their timeout and have not returned
	strayed     bool // a write was given up, and may yet land
	flushing    bool // a flush is in the mailbox

	reads readQueue
	stop  saveStop
}

// commit is a Commit or an Erase that SaveWorker has accepted.
type commit struct {
	*messages.Commit
	erase    *messages.Erase
	id       uint64
	accepted time.Time
	bytes    int
	owed     *list.Element // nil once answered
	entry    *ledger.Entry[*commit]
	merged   []*commit // the older commits whose place it took

	attempt
	sent       bool // a job has been given it, and has not said that nothing was written
	conflicts  int
	doubtSince time.Time
	pause      time.Duration
	resendAt   time.Time
	outlasted  bool // an erase that was answered at its timeout, and still runs
}

// flush comes round behind the requests that are already in the mailbox, so that they are batched with no delay.
type flush struct{}

func newSaveWorker(cfg saveConfig, loaders []*engine.Ref) engine.Actor {
	cfg.Options = ledger.WithDefaults(cfg.Options)
	return &saveWorker{
		saveConfig: cfg,
		ledger:     ledger.New[*commit, messages.Read](cfg.Options, mergeable),
		claims:     map[saveload.Key]*heldClaim{},
		reads:      readQueue{loaders: loaders},
	}
}

func (w *saveWorker) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		w.c, w.rest, w.reads.expiry = c, c.NewTimer(restOver{}), c.NewTimer(readsOverdue{})
		w.lingering = c.NewTimer(lingerOver{})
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
		w.sendReady()
		w.sendReads()
	case batchReturned:
		w.onReturned(m.batch)
	case batchOverdue:
		w.onOverdue(m.batch)
	case lingerOver:
		w.ready.Hurry()
	case restOver:
		w.onRestOver()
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
	if !w.flushing && (len(w.reads.ready) > 0 || w.canCommit() || w.canErase()) {
		w.flushing = true
		w.c.Self().Tell(flush{})
	} else if !w.flushing {
		w.linger()
	}
	if deadline, waiting := w.ledger.Deadline(); waiting && !w.reads.expiry.Armed() {
		w.reads.expiry.At(deadline)
	}
}

func (w *saveWorker) newCommit(m *messages.Commit) *commit {
	w.lastID++
	cm := &commit{Commit: m, id: w.lastID, accepted: w.c.Now()}
	for i := range m.Changes {
		cm.bytes += len(m.Changes[i].Payload)
	}
	return cm
}

func (w *saveWorker) onCommit(m *messages.Commit) {
	cm := w.newCommit(m)
	err := checkCommit(m, &w.Options)
	if err == nil && !w.stop.admits(m.Checkpoint, touchesSaves(m)) {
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
	effects, err := w.ledger.Submit(cm, w.keys, w.policyOf(cm.Commit))
	if err != nil {
		return err
	}
	cm.owed = w.owed.PushBack(cm)
	if cm.isSave() {
		w.Metrics.SavesWaiting(1)
	}
	if w.c.Observed() {
		w.c.Observe(messages.CommitAccepted{ID: cm.id, Changes: cm.Changes, Checkpoint: cm.Checkpoint})
	}
	w.apply(effects, cm)
	return nil
}

// policyOf returns zero for a commit that is outside the policies, the scope and the limits.
func (w *saveWorker) policyOf(m *messages.Commit) saveload.Policy {
	single := len(m.Changes) == 1
	switch kind := m.Changes[0].Kind; {
	case m.Checkpoint || !touchesSaves(m) || single && (kind == saveload.WriteClaim || kind == saveload.WriteTouch):
		return 0
	case m.Policy != 0:
		return m.Policy
	case single && kind == saveload.WritePut:
		return w.Options.Policy
	}
	return saveload.Queue
}

// mergeable holds for two plain puts that the same heads would allow.
func mergeable(older, newer *commit) bool {
	plain := func(c *messages.Change) bool {
		return c.Kind == saveload.WritePut && c.IfRevision == 0 && !c.IfAbsent && !c.IfPresent && !c.Release
	}
	a, b := &older.Changes[0], &newer.Changes[0]
	return plain(a) && plain(b) && a.Schema == b.Schema && a.Version == b.Version &&
		a.Epoch == b.Epoch && a.Force == b.Force && a.Replace == b.Replace
}

func (w *saveWorker) onErase(m *messages.Erase) {
	err := checkErase(m, &w.Options)
	if err == nil && !w.stop.admits(false, true) {
		err = saveload.ErrStopped
	}
	if err != nil {
		m.Refuse(err)
		return
	}
	cm := w.newCommit(&messages.Commit{})
	cm.erase, cm.owed = m, w.owed.PushBack(cm)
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
		w.readyErases = append(w.readyErases, cm)
		return
	}
	w.ready.Push(cm, cm.bytes)
	if w.c.Observed() {
		w.c.Observe(messages.CommitStarted{ID: cm.id, Changes: cm.Changes})
	}
}

func (w *saveWorker) merge(older, newer *commit) {
	newer.merged, older.merged = append(older.merged, older), nil
	if w.c.Observed() {
		w.c.Observe(messages.CommitMerged{ID: older.id, Into: newer.id})
	} else {
		older.Changes[0].Payload = nil // an observer still holds the changes
	}
	if older.Merged != nil {
		older.Merged()
	}
}

// isSave reports whether the commit changes data, and not only claims.
func (cm *commit) isSave() bool {
	for i := range cm.Changes {
		if changesData(&cm.Changes[i]) {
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
