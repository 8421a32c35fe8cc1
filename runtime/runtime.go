package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/bits"
	"slices"
	"time"

	"github.com/greenroom/greenroom/actors"
	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/internal/save/buffers"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// closeGrace is how long Stop still waits past its deadline, to learn what is not durable and to close the store.
const closeGrace = 2 * time.Second

// errNarrowBuild stands in for a panic: Proto.Actor keeps a hash in an int, which can be negative in a 32-bit build.
var errNarrowBuild = fmt.Errorf("greenroom needs a 64-bit build, such as GOARCH=amd64 or arm64, and this is a 32-bit one: %w", errors.ErrUnsupported)

// Runtime hosts worlds and saves. Several can live in one process.
type Runtime struct {
	engine    *engine.Engine
	cfg       *settings.Runtime
	bundles   []experience.Bundle
	maxEvents int
	ownsStore bool
	// noOpenForAlarms says that no world is opened for its alarms.
	noOpenForAlarms bool

	started *engine.Promise[actors.Tree]
	tree    actors.Tree
	stopped *engine.Promise[struct{}] // resolves when the actors have ended
	closed  *engine.Promise[struct{}] // resolves when everything else has ended too
}

func init() {
	settings.Of = func(rt settings.Owner) *settings.Runtime { return rt.(*Runtime).cfg }
}

// Start checks the configuration, the registry and the content, and only then opens the store. ctx bounds the start
// alone. After an error nothing is left running. A 32-bit build is refused with [errors.ErrUnsupported].
func Start(ctx context.Context, cfg Config) (*Runtime, error) {
	if bits.UintSize < 64 {
		return nil, errNarrowBuild
	}
	s, err := cfg.settle()
	if err != nil {
		return nil, err
	}
	rt := &Runtime{cfg: s, bundles: slices.Clone(cfg.Bundles), maxEvents: cmp.Or(cfg.Limits.Events, 1024), noOpenForAlarms: cfg.NoOpenForAlarms}
	var edition *loading.Edition
	if cfg.Content != nil {
		if edition, err = readContent(cfg.Content, rt.bundles, s); err != nil {
			return nil, err
		}
	}
	log := cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	rt.engine = engine.Open(ctx, log)
	rt.started = engine.NewPromise[actors.Tree](rt.engine, "the runtime to start")
	s.Metrics, err = metrics.New(cfg.MeterProvider, rt.depths)
	if err != nil {
		return nil, fmt.Errorf("the meter provider: %w", err)
	}
	if s.Store == nil {
		store, err := pebblestore.Open(cfg.DataDir, pebblestore.Options{Logger: cfg.Logger})
		if err != nil {
			return nil, errors.Join(err, s.Metrics.Close())
		}
		s.Store, rt.ownsStore = store, true
	}
	s.StoreCopies = copiesRecords(s.Store)
	if err = rt.startTree(ctx); err == nil && edition != nil {
		err = rt.adopt(ctx, edition)
	}
	if err == nil && cfg.Cluster != nil {
		err = rt.join(ctx, cfg.Cluster)
	}
	if err != nil {
		if rt.tree.GameInstance != nil {
			err = errors.Join(err, rt.Stop(context.WithoutCancel(ctx)))
		}
		return nil, err
	}
	rt.startAlarms()
	return rt, nil
}

// startAlarms has closed worlds opened for their alarms, once there is content to open them with.
func (rt *Runtime) startAlarms() {
	if !rt.noOpenForAlarms && rt.cfg.Edition.Get() != nil {
		rt.tree.AlarmClock.Tell(messages.StartAlarms{})
	}
}

// copiesRecords looks at the exact type, since a store that wraps the default one might keep what it is given.
func copiesRecords(store saveload.Store) bool {
	if counting, is := store.(metrics.CountingStore); is {
		store = counting.Store
	}
	_, isDefault := store.(*pebblestore.Store)
	return isDefault || buffers.IsCopying(store)
}

func (rt *Runtime) startTree(ctx context.Context) (err error) {
	e, s := rt.engine, rt.cfg
	s.Node = fmt.Sprintf("%016x", e.Random())
	s.NewSaves = func(worker *engine.Ref) saveload.Saves {
		saves := newSaves(e, worker, s.Saves, s.Node)
		saves.erase = rt.forgetThen(saves.erase)
		return request.Seal(saves)
	}
	rt.closed = engine.NewPromise[struct{}](e, "the store to close")
	started, stopped := actors.Start(e, s)
	rt.stopped = stopped
	stopped.OnResolve(func(struct{}, error) { engine.Job("close", rt.closed, rt.close) })
	rt.tree, err = started.Wait(context.WithoutCancel(ctx))
	rt.started.Resolve(rt.tree, err)
	return err
}

func (rt *Runtime) join(ctx context.Context, cluster Cluster) error {
	peers, err := cluster.Attach(ctx, settings.Node{Runtime: rt.cfg, Engine: rt.engine, GameInstance: rt.tree.GameInstance, Forget: rt.forgetHere})
	if err == nil {
		rt.cfg.Peers.Set(peers)
	}
	return err
}

func (rt *Runtime) close() (struct{}, error) {
	defer rt.engine.Close()
	rt.cfg.Notices.End(ErrStopped)
	err := rt.cfg.Metrics.Close()
	if peers := rt.cfg.Peers.Get(); peers != nil {
		err = errors.Join(err, peers.Close())
	}
	if rt.ownsStore {
		err = errors.Join(err, rt.cfg.Store.Close())
	}
	return struct{}{}, err
}

// Stop refuses new work, takes every world's final checkpoint, tears the experiences down, drains the saves and closes the
// store that Start opened, in that order. If it returns nil, everything is durable.
//
// When ctx ends, or Timeouts.Stop has passed, it gives up on the rest and returns a [*StopError] that names what is not
// durable. It may be called any number of times, and gives the same answer.
func (rt *Runtime) Stop(ctx context.Context) error {
	if peers := rt.cfg.Peers.Get(); peers != nil {
		peers.Drain()
	}
	rt.tree.GameInstance.Tell(messages.Stop{})
	if _, err := rt.stopped.Wait(ctx); !rt.stopped.Done() {
		if ctx.Err() == nil {
			return err
		}
		rt.tree.GameInstance.Tell(messages.Stop{Now: true})
	}
	_, _ = rt.closed.Wait(ctx) // its answer is read below
	grace, cancel := rt.engine.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	defer cancel()
	_, closeErr := rt.closed.Wait(grace)
	if !rt.closed.Done() {
		closeErr = fmt.Errorf("closing the store: %w", ErrTimeout)
	}
	_, err := rt.stopped.Wait(grace)
	if lost, ok := errors.AsType[*messages.NotDurable](err); ok {
		err = &StopError{NotDurable: slices.Clone(lost.Keys), Cause: lost.Cause}
	}
	return errors.Join(err, closeErr)
}

// Saves returns the runtime's save slots. Erasing a user through it also makes every open world forget the user.
func (rt *Runtime) Saves() saveload.Saves { return rt.tree.Saves }

// Reload reads content anew, all or nothing: after an error other than [ErrOutcomeUnknown], nothing has changed. Worlds that
// open or switch from now on get the new content. A running world keeps the version that it has, which [Status] reports.
// Of reloads that overlap and succeed, the content of the later one stays, whichever finishes first.
func (rt *Runtime) Reload(ctx context.Context, content fs.FS) error {
	if content == nil {
		return invalidUnless(false, "the content is nil")
	}
	edition, err := readContent(content, rt.bundles, rt.cfg)
	if err != nil {
		return err
	}
	err = rt.adopt(ctx, edition)
	rt.startAlarms()
	return err
}

func (rt *Runtime) adopt(ctx context.Context, edition *loading.Edition) error {
	for _, warning := range edition.Content.Warnings() {
		rt.engine.Log().Warn("content", "problem", warning.String())
	}
	_, err := call(ctx, rt, rt.tree.FeatureManager, "the content's features", func(ask messages.Ask[struct{}]) any {
		return &messages.Adopt{Ask: ask, Edition: edition}
	})
	return err
}

// Backup copies the whole store, as of one instant, into a new store in dir, while the runtime goes on. It has what was
// durable at that instant: worlds as of their last checkpoints. A folder that holds anything is refused.
func (rt *Runtime) Backup(ctx context.Context, dir string) error {
	if rt.stopped.Done() {
		return ErrStopped
	}
	return pebblestore.Backup(ctx, rt.cfg.Store, dir, nil)
}
