package actors

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/driver"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/loading"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/messages"
)

// featureManager carries out the library's effects. It holds a lease of its own for the newest content's initial states.
type featureManager struct {
	cfg       *settings.Runtime
	library   loading.Library
	jobs      map[loading.Item]*slowJob
	acquiring map[loading.LeaseID]*messages.Acquire
	releasing map[loading.LeaseID]*engine.Promise[struct{}]

	own      uint64 // the last of its own leases; their Holder is 0
	adopting map[loading.LeaseID]*messages.Adopt
	adopted  loading.LeaseID
	leaving  *messages.Adopt // waits for everything to be given up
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
		if f.endJob(m.item); m.err != nil {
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
		f.own++
		lease := loading.LeaseID{Number: f.own}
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
	if err == nil {
		lease, f.adopted = f.adopted, lease
	}
	if m != nil {
		if err == nil {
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

func (f *featureManager) raise(c *engine.Context, r loading.Raise) []loading.LibraryEffect {
	b := newBackstage(c, f.cfg)
	work := func(ctx context.Context) (loading.Value, error) { return raiseItem(ctx, b, r) }
	if !runsGameCode(r.Item) {
		value, err := work(context.Background())
		return f.library.Raised(r.Item, value, err)
	}
	reply := engine.Answer(c, func(value loading.Value, err error) any { return itemRaised{r.Item, value, err} })
	f.jobs[r.Item] = startSlowJob(c, r.Item.String(), f.cfg.LoadTimeout, reply, work, func(late loading.Value) error {
		return b.cleanUp(func(ctx context.Context) error { return lowerItem(ctx, b, loading.Lower{Item: r.Item, Value: late}) })
	})
	return nil
}

func (f *featureManager) lower(c *engine.Context, l loading.Lower) []loading.LibraryEffect {
	if _, closes := l.Value.Asset.(io.Closer); !closes && (l.Item.Feature == nil || !runsGameCode(l.Item)) {
		return f.library.Lowered(l.Item)
	}
	b := newBackstage(c, f.cfg)
	reply := engine.Answer(c, func(_ struct{}, err error) any { return itemLowered{l.Item, err} })
	f.jobs[l.Item] = startSlowJob(c, "undoing "+l.Item.String(), f.cfg.TeardownTimeout, reply,
		func(ctx context.Context) (struct{}, error) { return struct{}{}, lowerItem(ctx, b, l) }, nil)
	return nil
}

func (f *featureManager) endJob(item loading.Item) {
	f.jobs[item].end()
	delete(f.jobs, item)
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

func runsGameCode(item loading.Item) bool {
	return item.Feature == nil || slices.ContainsFunc(item.Feature.Actions, func(a experience.Action) bool { return a.Stock == nil })
}

func raiseItem(ctx context.Context, b backstage, r loading.Raise) (value loading.Value, err error) {
	switch {
	case r.Item.Feature == nil:
		value.Asset, err = readAsset(ctx, b.game, r.Item)
		return value, err
	case r.Item.Level == experience.Loaded:
		value.Actions = r.Given.Actions
		return value, loadingWith(driver.Assets{r.Given.Assets}).raise(ctx, b, value.Actions)
	}
	for i := range r.Item.Feature.Actions {
		action, err := b.game.NewAction(&r.Item.Feature.Actions[i])
		if err != nil {
			return value, err
		}
		value.Actions = append(value.Actions, action)
	}
	return value, registering().raise(ctx, b, value.Actions)
}

func lowerItem(ctx context.Context, b backstage, l loading.Lower) error {
	if closer, ok := l.Value.Asset.(io.Closer); ok {
		return closer.Close()
	}
	if l.Item.Level == experience.Loaded {
		return loadingWith(nil).lower(ctx, b, l.Value.Actions)
	}
	return registering().lower(ctx, b, l.Value.Actions)
}

func readAsset(ctx context.Context, game *driver.Game, item loading.Item) (any, error) {
	file, err := item.Edition.Files.Open(item.Asset.File)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	if loader, ok := game.Loader(item.Asset.Path); ok {
		return loader.Load(ctx, item.Asset.Path, file)
	}
	return io.ReadAll(file)
}
