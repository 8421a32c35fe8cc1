package runtime_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func tree(text string) fstest.MapFS { return fstest.MapFS{"content.yaml": {Data: []byte(text)}} }

const testContent = `
kind: Experience
name: Trading
default: true
defaultPawnData: Trader
actions: [{type: AddComponents, world: [Vault], player: [Bag]}]
---
{kind: Experience, name: Bare}
---
{kind: PawnData, name: Trader, components: [Body], abilities: [Take, Give, Act]}
`

// lab runs a test on the real engine, in a bubble whose clock moves only when everything waits.
type lab struct {
	*testing.T
	ctx   context.Context //nolint:containedctx // it is the test's
	store *faultyStore
	game  *game
	log   syncBuffer

	engines  []*engine.Engine
	runtimes []*runtime.Runtime
}

func inLab(t *testing.T, test func(l *lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := &lab{T: t, store: &faultyStore{Store: memstore.New()}, game: &game{}}
		l.ctx = engine.WithFactory(t.Context(), func(log *slog.Logger) *engine.Engine {
			l.engines = append(l.engines, engine.New(log))
			return l.engines[len(l.engines)-1]
		})
		defer l.end()
		test(l)
	})
}

func (l *lab) end() {
	l.store.set(nil)
	for _, rt := range l.runtimes {
		_ = rt.Stop(l.ctx) // tests that care have checked it
	}
	time.Sleep(time.Hour)
	for _, e := range l.engines {
		assert.Zero(l, e.Census(), "nothing is left on the engine")
	}
	assert.NotContains(l, l.log.String(), "an actor panicked")
}

func (l *lab) start(adjust ...func(*runtime.Config)) *runtime.Runtime {
	l.Helper()
	cfg := runtime.Config{
		Content: tree(testContent), Registry: l.game.registry(), Store: l.store,
		Worlds: []runtime.WorldOption{runtime.Autosave(0)}, Logger: slog.New(slog.NewTextHandler(&l.log, nil)),
	}
	for _, fn := range adjust {
		fn(&cfg)
	}
	rt, err := runtime.Start(l.ctx, cfg)
	require.NoError(l, err)
	l.runtimes = append(l.runtimes, rt)
	return rt
}

func (l *lab) open(rt *runtime.Runtime, name string, options ...runtime.WorldOption) *runtime.World {
	l.Helper()
	w, err := rt.Open(l.ctx, name, "", options...)
	require.NoError(l, err)
	return w
}

func (l *lab) join(w *runtime.World, user string, options ...runtime.JoinOption) *runtime.Player {
	l.Helper()
	p, err := w.Join(l.ctx, user, options...)
	require.NoError(l, err)
	return p
}

func (l *lab) save(w *runtime.World) uint64 {
	l.Helper()
	revision, err := w.Save(l.ctx)
	require.NoError(l, err)
	return revision
}

func (l *lab) step(w *runtime.World, ticks int) {
	l.Helper()
	_, err := w.Step(l.ctx, ticks)
	require.NoError(l, err)
}

func (l *lab) status(w *runtime.World) runtime.Status {
	l.Helper()
	status, err := w.Status(l.ctx)
	require.NoError(l, err)
	return status
}

func ask[R any](l *lab, from runtime.Sender, command any, options ...runtime.AskOption) R {
	l.Helper()
	reply, err := runtime.Ask[R](l.ctx, from, command, options...)
	require.NoError(l, err)
	return reply
}

func (l *lab) view(w *runtime.World) View {
	l.Helper()
	return ask[View](l, w, Look{})
}

// script returns a host's command that runs code inside the world.
func (l *lab) script(code func(*Vault, *world.World) (int, error)) Script {
	l.game.mu.Lock()
	defer l.game.mu.Unlock()
	l.game.scripts = append(l.game.scripts, code)
	return Script{len(l.game.scripts) - 1}
}

func (l *lab) in(w *runtime.World, code func(*Vault, *world.World)) {
	l.Helper()
	ask[int](l, w, l.script(func(v *Vault, w *world.World) (int, error) {
		code(v, w)
		return 0, nil
	}))
}

// crash panics in a world, and returns what its caller is told.
func (l *lab) crash(w *runtime.World) error {
	_, err := runtime.Ask[int](l.ctx, w, l.script(func(v *Vault, _ *world.World) (int, error) {
		v.Items = -999
		panic("boom")
	}))
	return err
}

// stall blocks a world in game code until the returned function is called.
func (l *lab) stall(w *runtime.World) (resume func()) {
	gate := make(chan struct{})
	runtime.AskAsync[int](w, l.script(func(*Vault, *world.World) (int, error) {
		<-gate
		return 0, nil
	}))
	synctest.Wait()
	return sync.OnceFunc(func() { close(gate) })
}

// notices returns those of one kind that a watcher has got so far.
func (l *lab) notices(watcher *runtime.Watcher, kind runtime.NoticeKind) (found []runtime.Notice) {
	synctest.Wait()
	ended, cancel := context.WithCancel(l.ctx)
	cancel()
	for {
		n, err := watcher.Next(ended)
		if err != nil {
			return found
		}
		if n.Kind == kind {
			found = append(found, n)
		}
	}
}

var errDisk = errors.New("the disk is on fire")

// faultyStore lets a test delay or refuse commits.
type faultyStore struct {
	saveload.Store
	mu     sync.Mutex
	before func(saveload.Txn) error
}

func (s *faultyStore) set(before func(saveload.Txn) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = before
}

func (s *faultyStore) Commit(ctx context.Context, txns []saveload.Txn) (outcomes []saveload.Outcome) {
	s.mu.Lock()
	before := s.before
	s.mu.Unlock()
	for i, txn := range txns {
		if before != nil {
			if err := before(txn); err != nil {
				outcomes = append(outcomes, saveload.Outcome{Verdict: saveload.Refused, Err: err})
				continue
			}
		}
		outcomes = append(outcomes, s.Store.Commit(context.WithoutCancel(ctx), txns[i:i+1])...)
	}
	return outcomes
}

// onCheckpoint applies fn to the checkpoints of the worlds whose names have a prefix.
func (s *faultyStore) onCheckpoint(prefix string, fn func() error) {
	s.set(func(txn saveload.Txn) error {
		if w := txn.Writes[0]; w.Key.Space == saveload.SpaceWorlds && w.Kind == saveload.WritePut && strings.HasPrefix(w.Key.Name, prefix) {
			return fn()
		}
		return nil
	})
}

func taking(d time.Duration) func() error {
	return func() error {
		time.Sleep(d)
		return nil
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
