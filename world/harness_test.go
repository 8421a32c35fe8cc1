package world_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	system      = engine.NewSystem()
	errInjected = errors.New("injected")
)

const (
	loadTimeout     = 30 * time.Second
	teardownTimeout = 5 * time.Second
)

// stage is one seeded run of a test. All of the game's code reports to it, as calls such as "load Weather".
type stage struct {
	*require.Assertions
	ctx    context.Context //nolint:containedctx // it carries the simulation
	client *engine.Engine
	store  saveload.Store
	rt     *runtime.Runtime
	log    bytes.Buffer

	calls []string
	// on says what a call does besides succeeding; otherwise covers the rest.
	on        map[string]func(context.Context) error
	otherwise func(ctx context.Context, call string) error
	// live counts, by the call that began it, what has begun and not been undone.
	live map[string]int
	// holds keeps a pawn's component from entering a state.
	holds     map[string]world.InitState
	lastSight Sight // from the last Stop of a Ring
}

// simulate runs a test under several schedules, and checks that each undoes all that it did.
func simulate(t *testing.T, test func(s *stage)) {
	t.Helper()
	for seed := range uint64(8) {
		simulateSeed(t, seed, test)
	}
}

func simulateSeed(t *testing.T, seed uint64, test func(s *stage)) {
	t.Helper()
	sim := engine.NewSim(system, seed)
	defer sim.Close()
	s := &stage{Assertions: require.New(t), store: memstore.New(), on: map[string]func(context.Context) error{}, live: map[string]int{}}
	defer func() {
		if t.Failed() {
			t.Logf("seed %d\n%q\n%.3000s", seed, s.calls[max(0, len(s.calls)-60):], &s.log)
		}
	}()
	var engines []*engine.Engine
	s.NoError(sim.Run(5_000_000, func(ctx context.Context, client *engine.Engine) {
		s.client, s.ctx = client, engine.WithFactory(ctx, func(log *slog.Logger) *engine.Engine {
			engines = append(engines, sim.NewEngine(log))
			return engines[len(engines)-1]
		})
		test(s)
		s.stop()
		s.sleep(24 * time.Hour)
	}))
	s.Empty(s.live)
	for _, e := range engines {
		s.Zero(e.Census())
	}
	s.NotContains(s.log.String(), "an actor panicked")
	s.NotContains(s.log.String(), "a background job panicked")
}

// tree returns content with the assets a.txt to d.txt, which hold their own names, and the bare file raw.bin.
func tree(definitions string) fstest.MapFS {
	files := fstest.MapFS{"game.yaml": {Data: []byte(definitions)}, "assets/raw.bin": {Data: []byte{1, 2}}}
	for _, name := range []string{"a", "b", "c", "d"} {
		files["assets/"+name+".txt"] = &fstest.MapFile{Data: []byte(name)}
	}
	return files
}

func (s *stage) config(definitions string) runtime.Config {
	return runtime.Config{
		Content: tree(definitions), Registry: s.registry(), Store: s.store, Logger: slog.New(slog.NewTextHandler(&s.log, nil)),
		Timeouts: runtime.Timeouts{Load: loadTimeout, Teardown: teardownTimeout, Stop: time.Hour},
	}
}

// start starts a runtime, in place of the one before and on the same store.
func (s *stage) start(definitions string, adjust ...func(*runtime.Config)) {
	s.stop()
	cfg := s.config(definitions)
	for _, fn := range adjust {
		fn(&cfg)
	}
	var err error
	s.rt, err = runtime.Start(s.ctx, cfg)
	s.NoError(err)
}

func (s *stage) stop() {
	if s.rt != nil {
		s.NoError(s.rt.Stop(s.ctx))
	}
	s.rt = nil
}

func (s *stage) open(name, url string, options ...runtime.WorldOption) *runtime.World {
	w := s.openAsync(name, url, options...)
	s.NoError(w.Wait(s.ctx))
	return w
}

func (s *stage) openAsync(name, url string, options ...runtime.WorldOption) *runtime.World {
	w, err := s.rt.OpenAsync(s.ctx, name, url, options...)
	s.NoError(err)
	return w
}

func (s *stage) join(w *runtime.World, user string, options ...runtime.JoinOption) *runtime.Player {
	p, err := w.Join(s.ctx, user, options...)
	s.NoError(err)
	return p
}

func (s *stage) status(w *runtime.World) runtime.Status {
	status, err := w.Status(s.ctx)
	s.NoError(err)
	return status
}

func (s *stage) stats() runtime.Stats {
	stats, err := s.rt.Stats(s.ctx)
	s.NoError(err)
	return stats
}

// features describes the runtime's features, as in "Core Active 2, Shop Registered 0".
func (s *stage) features() string {
	var described []string
	for _, f := range s.stats().Features {
		described = append(described, fmt.Sprint(f.Name, " ", f.State, " ", f.Worlds))
	}
	return strings.Join(described, ", ")
}

func (s *stage) press(p *runtime.Player, key string) string {
	ran, err := p.Press(s.ctx, key)
	s.NoError(err)
	return strings.Join(ran, " ")
}

func ask[R, C any](s *stage, from runtime.Sender, command C) R {
	reply, err := runtime.Ask[R](s.ctx, from, command)
	s.NoError(err)
	return reply
}

// meanwhile runs fn beside the test, and returns what waits for it.
func (s *stage) meanwhile(fn func() error) (wait func() error) {
	done := engine.NewPromise[struct{}](s.client, "a client")
	engine.Job("client", done, func() (struct{}, error) { return struct{}{}, fn() })
	return func() error {
		_, err := done.Wait(s.ctx)
		return err
	}
}

func (s *stage) sleep(d time.Duration) { s.NoError(s.client.Sleep(s.ctx, d)) }

func (s *stage) timed(fn func()) time.Duration {
	began := s.client.Now()
	fn()
	return s.client.Now().Sub(began)
}

// expect checks the calls since it was last used, given in groups that are separated by commas.
func (s *stage) expect(groups ...string) {
	s.Equal(strings.Join(groups, ", "), strings.Join(s.calls, ", "))
	s.calls = nil
}

func (s *stage) count(call string) int {
	return len(slices.DeleteFunc(slices.Clone(s.calls), func(other string) bool { return other != call }))
}

func (s *stage) takes(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return s.client.Sleep(ctx, d) }
}

// hangs ignores its context, and succeeds long after every timeout.
func (s *stage) hangs(context.Context) error { return s.client.Sleep(s.ctx, 2*time.Hour) }

func fails(context.Context) error  { return errInjected }
func panics(context.Context) error { panic(errInjected) }

func (s *stage) call(ctx context.Context, call string) error {
	s.calls = append(s.calls, call)
	if fn := s.on[call]; fn != nil {
		return fn(ctx)
	}
	if s.otherwise != nil {
		return s.otherwise(ctx, call)
	}
	return nil
}

func (s *stage) begin(ctx context.Context, verb, subject string) error {
	err := s.call(ctx, verb+" "+subject)
	if err == nil {
		s.live[verb+" "+subject]++
	}
	return err
}

func (s *stage) undo(ctx context.Context, verb, undone, subject string) error {
	key := undone + " " + subject
	if s.live[key]--; s.live[key] == 0 {
		delete(s.live, key)
	}
	return s.call(ctx, verb+" "+subject)
}
