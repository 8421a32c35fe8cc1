package saveload_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	system = engine.NewSystem()

	text   = saveload.Schema[string]{Name: "text", Version: 1}
	ana    = saveload.Slot{User: "ana", Name: "a"}
	bo     = saveload.Slot{User: "bo", Name: "a"}
	errNet = errors.New("connection reset")
)

// faultyStore is a store in memory whose calls a test can intercept.
type faultyStore struct {
	saveload.Store
	commit  func(txns []saveload.Txn) []saveload.Outcome
	heads   func(keys []saveload.Key) error
	load    func(key saveload.Key, record *saveload.Record) error
	erase   func()
	commits [][]saveload.Txn
	fetches int
}

func (s *faultyStore) Commit(_ context.Context, txns []saveload.Txn) []saveload.Outcome {
	s.commits = append(s.commits, txns)
	if s.commit != nil {
		return s.commit(txns)
	}
	return s.land(txns)
}

func (s *faultyStore) land(txns []saveload.Txn) []saveload.Outcome {
	return s.Store.Commit(context.Background(), txns)
}

func (s *faultyStore) Heads(ctx context.Context, keys []saveload.Key) ([]saveload.Head, error) {
	if s.fetches++; s.heads != nil {
		if err := s.heads(keys); err != nil {
			return nil, err
		}
	}
	return s.Store.Heads(context.WithoutCancel(ctx), keys)
}

func (s *faultyStore) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	record, err := s.Store.Load(ctx, key, revision)
	if err == nil && s.load != nil {
		err = s.load(key, &record)
	}
	return record, err
}

func (s *faultyStore) Erase(ctx context.Context, user string) error {
	if s.erase != nil {
		s.erase()
	}
	return s.Store.Erase(context.WithoutCancel(ctx), user)
}

// next intercepts one commit.
func (s *faultyStore) next(commit func(txns []saveload.Txn) []saveload.Outcome) {
	s.commit = func(txns []saveload.Txn) []saveload.Outcome {
		s.commit = nil
		return commit(txns)
	}
}

func unknown(txns []saveload.Txn) []saveload.Outcome {
	return headrules.Same(len(txns), saveload.Unknown, errNet)
}

func full(txns []saveload.Txn) []saveload.Outcome {
	return headrules.Same(len(txns), saveload.Refused, saveload.ErrFull)
}

// simulation is one seeded run of a test, with a runtime on a faulty store.
type simulation struct {
	*require.Assertions
	ctx      context.Context //nolint:containedctx // it carries the simulation
	client   *engine.Engine
	store    *faultyStore
	rt       *runtime.Runtime
	saves    saveload.Saves
	runtimes []*runtime.Runtime
	log      bytes.Buffer
}

// simulate runs a test under several schedules, and checks that each leaves nothing behind.
func simulate(t *testing.T, options saveload.Options, test func(s *simulation)) {
	t.Helper()
	for seed := range uint64(10) {
		simulateSeed(t, seed, options, test)
	}
}

func simulateSeed(t *testing.T, seed uint64, options saveload.Options, test func(s *simulation)) {
	t.Helper()
	sim := engine.NewSim(system, seed)
	defer sim.Close()
	s := &simulation{Assertions: require.New(t), store: &faultyStore{Store: memstore.New()}}
	defer func() {
		if t.Failed() {
			t.Logf("seed %d\n%s", seed, &s.log)
		}
	}()
	var engines []*engine.Engine
	s.NoError(sim.Run(5_000_000, func(ctx context.Context, client *engine.Engine) {
		s.client, s.ctx = client, engine.WithFactory(ctx, func(log *slog.Logger) *engine.Engine {
			engines = append(engines, sim.NewEngine(log))
			return engines[len(engines)-1]
		})
		s.rt = s.start(s.store, options)
		s.saves = s.rt.Saves()
		test(s)
		for _, rt := range s.runtimes {
			_ = rt.Stop(s.ctx) // the tests of stopping look at the error
		}
		s.sleep(24 * time.Hour)
	}))
	for _, e := range engines {
		s.Zero(e.Census())
	}
	s.NotContains(s.log.String(), "an actor panicked")
	s.NotContains(s.log.String(), "a background job panicked")
}

func (s *simulation) start(store saveload.Store, options saveload.Options) *runtime.Runtime {
	rt, err := runtime.Start(s.ctx, runtime.Config{Store: store, Saves: options, Logger: slog.New(slog.NewTextHandler(&s.log, nil))})
	s.NoError(err)
	s.runtimes = append(s.runtimes, rt)
	return rt
}

// rival starts another runtime on the same data, past the faults.
func (s *simulation) rival() saveload.Saves {
	return s.start(s.store.Store, saveload.Options{}).Saves()
}

func (s *simulation) sleep(d time.Duration) { _ = s.client.Sleep(context.Background(), d) }

// slowCommits makes every commit take d.
func (s *simulation) slowCommits(d time.Duration) {
	s.store.commit = func(txns []saveload.Txn) []saveload.Outcome {
		s.sleep(d)
		return s.store.land(txns)
	}
}

// took returns how much simulated time fn takes.
func (s *simulation) took(fn func()) time.Duration {
	start := s.client.Now()
	fn()
	return s.client.Now().Sub(start)
}

// together runs clients side by side, and waits for them.
func (s *simulation) together(count int, client func(i int)) {
	ends := make([]*engine.Promise[struct{}], count)
	for i := range ends {
		ends[i] = engine.NewPromise[struct{}](s.client, "a client")
		engine.Job("client", ends[i], func() (struct{}, error) { client(i); return struct{}{}, nil })
	}
	for _, end := range ends {
		s.NoError(errOf(end.Wait(s.ctx)))
	}
}

func (s *simulation) save(slot saveload.Slot, value string, options ...saveload.SaveOption) uint64 {
	revision, err := text.Save(s.ctx, s.saves, slot, value, options...)
	s.NoError(err)
	return revision
}

func (s *simulation) trySave(slot saveload.Slot, value string, options ...saveload.SaveOption) error {
	return errOf(text.Save(s.ctx, s.saves, slot, value, options...))
}

func (s *simulation) load(slot saveload.Slot, options ...saveload.LoadOption) string {
	value, _, err := text.Load(s.ctx, s.saves, slot, options...)
	s.NoError(err)
	return value
}

func (s *simulation) tryLoad(slot saveload.Slot, options ...saveload.LoadOption) error {
	return loadErr(text.Load(s.ctx, s.saves, slot, options...))
}

func (s *simulation) revision(op *saveload.Op[uint64]) uint64 {
	revision, err := op.Wait(s.ctx)
	s.NoError(err)
	return revision
}

// failsOn checks an error's cause and the slot that it names.
func (s *simulation) failsOn(slot saveload.Slot, cause, err error) {
	s.ErrorIs(err, cause)
	named, ok := errors.AsType[*saveload.Error](err)
	s.True(ok, "%v names no slot", err)
	s.Equal(saveload.Key{Slot: slot}, named.Key)
}

func errOf[T any](_ T, err error) error                    { return err }
func loadErr[T any](_ T, _ saveload.Info, err error) error { return err }
