package actors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/messages"
)

// featureManager loads the features and assets that all worlds share, by carrying out the effects of a loading.Library.
// It holds a lease of its own, which keeps the newest content's features in their initial states.
type featureManager struct {
	cfg       *settings.Runtime
	library   loading.Library
	jobs      map[loading.Item]*slowJob
	acquiring map[loading.LeaseID]*messages.Acquire
	releasing map[loading.LeaseID]*engine.Promise[struct{}]

	// abandonedJobs holds, by a feature's Registered item, the jobs that ran out of time and may still use its actions.
	abandonedJobs map[loading.Item][]*slowJob

	lastOwnLease uint64 // the leases that it holds itself have the Holder 0
	adopting     map[loading.LeaseID]*messages.Adopt
	adopted      loading.LeaseID
	leaving      *messages.Adopt // at shutdown; it is answered once everything is unloaded
}

type (
	itemRaised struct {
		item  loading.Item
		value loading.Value
		err   error
	}
	itemLowered struct {
		item loading.Item
		err  error
	}
)

func newFeatureManager(cfg *settings.Runtime) *featureManager {
	return &featureManager{
		cfg: cfg, jobs: map[loading.Item]*slowJob{}, acquiring: map[loading.LeaseID]*messages.Acquire{},
		releasing: map[loading.LeaseID]*engine.Promise[struct{}]{}, adopting: map[loading.LeaseID]*messages.Adopt{},
		abandonedJobs: map[loading.Item][]*slowJob{},
	}
}

func (f *featureManager) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case *messages.Acquire:
		f.acquiring[m.Lease] = m
		f.carryOut(c, f.library.Acquire(m.Lease, m.Items, true))
	case *messages.Release:
		f.release(c, m.Lease, m.Reply)
	case *messages.Adopt:
		f.adopt(c, m)
	case *messages.CountUses:
		m.Reply.Resolve(f.library.Usage(f.cfg.Edition.Get()), nil)
	case itemRaised:
		f.endJob(m.item)
		f.carryOut(c, f.library.Raised(m.item, m.value, m.err))
	case itemLowered:
		f.endJob(m.item)
		if m.err != nil {
			c.Log().Warn("teardown went on past a failure", "of", m.item.String(), "error", m.err)
		}
		f.carryOut(c, f.library.Lowered(m.item))
	case slowJobOverdue:
		m.giveUp()
	case engine.Stopping:
		f.answerAll()
	}
	if f.leaving != nil && f.library.Empty() {
		f.leaving.Reply.Resolve(struct{}{}, nil)
	}
}

func (f *featureManager) release(c *engine.Context, lease loading.LeaseID, reply *engine.Promise[struct{}]) {
	if waiting := f.acquiring[lease]; waiting != nil {
		delete(f.acquiring, lease)
		waiting.Refuse(loading.ErrInterrupted)
	}
	f.releasing[lease] = reply
	f.carryOut(c, f.library.Release(lease))
}

func (f *featureManager) adopt(c *engine.Context, m *messages.Adopt) {
	switch {
	case f.leaving != nil:
		m.Refuse(engine.ErrStopped)
	case m.Edition != nil:
		f.lastOwnLease++
		lease := loading.LeaseID{Number: f.lastOwnLease}
		f.adopting[lease] = m
		f.carryOut(c, f.library.Acquire(lease, m.Edition.InitialItems(), false))
	default:
		f.leaving = m
		for _, lease := range leasesOf(f.adopting) {
			f.finishAdopting(c, lease, engine.ErrStopped)
		}
		f.finishAdopting(c, loading.LeaseID{}, nil)
	}
}

// finishAdopting keeps the new lease or the old one, and gives up the other.
func (f *featureManager) finishAdopting(c *engine.Context, lease loading.LeaseID, err error) {
	m := f.adopting[lease]
	delete(f.adopting, lease)
	overtaken := m != nil && lease.Number < f.adopted.Number // newer content came first, so this succeeds and is not kept
	keep := err == nil && !overtaken
	if keep {
		lease, f.adopted = f.adopted, lease
	}
	if m != nil {
		if keep {
			f.cfg.Edition.Set(m.Edition)
		}
		m.Reply.Resolve(struct{}{}, err)
	}
	if lease.Number != 0 {
		f.release(c, lease, nil)
	}
}

// carryOut finishes each list of effects before the next, which the library made from a later state.
func (f *featureManager) carryOut(c *engine.Context, effects []loading.LibraryEffect) {
	var adoptions []loading.Granted
	for ; len(effects) > 0; effects = effects[1:] {
		switch e := effects[0].(type) {
		case loading.Raise:
			effects = append(effects, f.raise(c, e)...)
		case loading.Lower:
			effects = append(effects, f.lower(c, e)...)
		case loading.Cancel:
			f.jobs[e.Item].interrupt(f.cfg.TeardownTimeout)
		case loading.Waiting:
			if m := f.acquiring[e.Lease]; m != nil {
				m.Holder.Tell(messages.LeaseProgress{Waiting: e})
			}
		case loading.Granted:
			if m := f.acquiring[e.Lease]; m != nil {
				delete(f.acquiring, e.Lease)
				m.Reply.Resolve(e.Grant, e.Err)
			} else {
				adoptions = append(adoptions, e)
			}
		case loading.Released:
			f.releasing[e.Lease].Resolve(struct{}{}, nil)
			delete(f.releasing, e.Lease)
		}
	}
	for _, granted := range adoptions {
		f.finishAdopting(c, granted.Lease, granted.Err)
	}
}

func (f *featureManager) answerAll() {
	for _, job := range f.jobs {
		job.cancel()
	}
	for _, lease := range leasesOf(f.acquiring) {
		f.acquiring[lease].Refuse(engine.ErrStopped)
	}
	for _, lease := range leasesOf(f.releasing) {
		f.releasing[lease].Fail(engine.ErrStopped)
	}
	for _, lease := range leasesOf(f.adopting) {
		f.adopting[lease].Refuse(engine.ErrStopped)
	}
	if f.leaving != nil {
		f.leaving.Refuse(engine.ErrStopped)
	}
}

func leasesOf[V any](m map[loading.LeaseID]V) []loading.LeaseID {
	return slices.SortedFunc(maps.Keys(m), func(a, b loading.LeaseID) int {
		return cmp.Or(cmp.Compare(a.Holder, b.Holder), cmp.Compare(a.Number, b.Number))
	})
}
