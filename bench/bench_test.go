package bench_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/bench"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pastAnyStall is the length of a run that must hold more than each client's first operation, even on a busy machine.
const pastAnyStall = 2 * time.Second

func small(t *testing.T, workload bench.Workload) bench.Config {
	return bench.Config{
		Workload: workload, Target: bench.Target{Dir: t.TempDir()},
		Clients: 4, Worlds: 8, Rows: 1000, TickRate: 200, Duration: 150 * time.Millisecond,
	}
}

func run(t *testing.T, cfg bench.Config) bench.Report {
	t.Helper()
	report, err := bench.Run(t.Context(), cfg)
	require.NoError(t, err)
	return report
}

func names(report bench.Report) (all []string) {
	for _, r := range report {
		all = append(all, r.Name())
	}
	return all
}

func inMemory(t *testing.T, wrap func(saveload.Store) saveload.Store) bench.Target {
	return bench.Target{Dir: t.TempDir(), KeepOpen: true, Store: func(context.Context, string) (saveload.Store, error) {
		return wrap(memstore.New()), nil
	}}
}

func TestEveryWorkloadIsVerifiedAndLeavesNothingBehind(t *testing.T) {
	for workload, want := range map[bench.Workload][]string{
		bench.Save: {"save"}, bench.Load: {"load/warm", "load/reopened"}, bench.Mixed: {"mixed/saves", "mixed/loads"},
		bench.HotSlot: {"hot-slot/reject", "hot-slot/queue", "hot-slot/latest"}, bench.Storm: {"storm"}, bench.Worlds: {"worlds"},
		bench.Open: {"open/create", "open/resume"}, bench.Drain: {"drain"}, bench.Durable: {"durable"},
	} {
		t.Run(string(workload), func(t *testing.T) {
			cfg := small(t, workload)
			cfg.Autosave = 20 * time.Millisecond
			if slices.Contains([]bench.Workload{bench.Mixed, bench.Storm, bench.Worlds, bench.Durable}, workload) {
				cfg.Duration = pastAnyStall
			}
			theirs := filepath.Join(cfg.Target.Dir, "theirs")
			require.NoError(t, os.WriteFile(theirs, nil, 0o600))
			report := run(t, cfg)
			require.NoError(t, report.Check())
			assert.Equal(t, want, names(report))
			for _, r := range report {
				assert.True(t, r.Verified)
				assert.Positive(t, r.Latency.P50)
				assert.Positive(t, r.PeakMemory)
				assert.NotEmpty(t, r.Timeline)
				require.Equal(t, workload == bench.Storm || workload == bench.Worlds || workload == bench.Durable, r.Ticking != nil)
				if r.Ticking != nil {
					assert.Positive(t, r.Ticking.CapturePause.Max)
					assert.Positive(t, r.Ticking.Lateness.Max)
					assert.Positive(t, r.Ticking.OldestUnsaved)
				}
			}
			left, err := os.ReadDir(cfg.Target.Dir)
			require.NoError(t, err)
			assert.Len(t, left, 1)
			assert.FileExists(t, theirs)
		})
	}
}

func TestAResultSaysWhenItsStoreWasNotReopened(t *testing.T) {
	note := bench.Setting{Name: "reopened", Value: "only the runtime"}
	cfg := small(t, bench.Load)
	assert.NotContains(t, run(t, cfg)[1].Settings, note)

	cfg.Target = inMemory(t, func(store saveload.Store) saveload.Store { return store })
	report := run(t, cfg)
	assert.NotContains(t, report[0].Settings, note)
	assert.Contains(t, report[1].Settings, note)
}

// hookedStore lets a test stand between the runtime and a store.
type hookedStore struct {
	saveload.Store
	commit func(txns []saveload.Txn) []saveload.Outcome // nil passes them on
	load   func(revision uint64, key saveload.Key) uint64
}

func (h hookedStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	if h.commit != nil {
		if outcomes := h.commit(txns); outcomes != nil {
			return outcomes
		}
	}
	return h.Store.Commit(ctx, txns)
}

func (h hookedStore) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	if h.load != nil {
		revision = h.load(revision, key)
	}
	return h.Store.Load(ctx, key, revision)
}

func TestRefusedMergedAndWrittenSavesAreCountedApart(t *testing.T) {
	cfg := small(t, bench.HotSlot)
	cfg.Duration = pastAnyStall
	cfg.Target = inMemory(t, func(s saveload.Store) saveload.Store {
		return hookedStore{Store: s, commit: func([]saveload.Txn) []saveload.Outcome { time.Sleep(time.Millisecond); return nil }}
	})
	report := run(t, cfg)
	require.NoError(t, report.Check())
	reject, queue, latest := report[0], report[1], report[2]
	assert.Positive(t, reject.Refused)
	assert.Equal(t, reject.Acknowledged, reject.Written)
	assert.Equal(t, reject.Requested, reject.Acknowledged+reject.Refused)
	assert.Equal(t, queue.Requested, queue.Written)
	assert.Equal(t, latest.Requested, latest.Acknowledged)
	assert.Less(t, latest.Written, latest.Acknowledged)
}

func TestAStoreThatFailsOrGoesBackIsAFinding(t *testing.T) {
	cfg := small(t, bench.Save)
	cfg.Slots = 4
	var measuring atomic.Bool
	cfg.Progress = func(p bench.Progress) { measuring.Store(p.Phase == "measuring") }
	cfg.Target = inMemory(t, func(s saveload.Store) saveload.Store {
		return hookedStore{Store: s, commit: func(txns []saveload.Txn) (outcomes []saveload.Outcome) {
			if measuring.Load() {
				for range txns {
					outcomes = append(outcomes, saveload.Outcome{Verdict: saveload.Refused, Err: saveload.ErrFull})
				}
			}
			return outcomes
		}}
	})
	full := run(t, cfg)
	assert.True(t, full[0].Verified)
	assert.Equal(t, full[0].Requested, full[0].Failed)
	assert.ErrorIs(t, full.Check(), saveload.ErrFull)

	cfg.Target = inMemory(t, func(s saveload.Store) saveload.Store {
		return hookedStore{Store: s, load: func(_ uint64, key saveload.Key) uint64 {
			heads, _ := s.Heads(t.Context(), []saveload.Key{key})
			return heads[0].Revision - 1
		}}
	})
	stale := run(t, cfg)
	assert.False(t, stale[0].Verified)
	assert.ErrorContains(t, stale.Check(), "was acknowledged")
}

// mapStore is a Direct target. before may delay a save, or drop it.
type mapStore struct {
	before func() (keep bool)
	values sync.Map
}

func (m *mapStore) target(t *testing.T) bench.Target {
	return bench.Target{Dir: t.TempDir(), Direct: func(context.Context, string) (bench.Direct, error) { return m, nil }}
}

func (m *mapStore) Save(_ context.Context, key string, payload []byte) error {
	if m.before() {
		m.values.Store(key, payload)
	}
	return nil
}

func (m *mapStore) Load(_ context.Context, key string) ([]byte, error) {
	if value, ok := m.values.Load(key); ok {
		return value.([]byte), nil
	}
	return nil, errors.New("missing")
}

func (m *mapStore) Close() error { return nil }

func TestALostSaveIsFound(t *testing.T) {
	cfg := small(t, bench.Save)
	var saves atomic.Int64
	cfg.Slots, cfg.Target = 4, (&mapStore{before: func() bool { return saves.Add(1) <= 4 }}).target(t)
	report := run(t, cfg)
	assert.False(t, report[0].Verified)
	assert.ErrorContains(t, report.Check(), "does not hold what was last acknowledged")
}

func TestAnOpenLoopChargesAStallToAllThatItDelayed(t *testing.T) {
	cfg := small(t, bench.Save)
	cfg.Clients, cfg.Slots, cfg.Warmup, cfg.Rate = 1, 1, -1, 1000
	var saves atomic.Int64
	cfg.Target = (&mapStore{before: func() bool {
		if saves.Add(1) == 2 { // the first after the filling
			time.Sleep(2 * cfg.Duration)
		}
		return true
	}}).target(t)
	r := run(t, cfg)[0]
	assert.EqualValues(t, 1, r.Acknowledged)
	assert.EqualValues(t, 149, r.Missed)
	assert.Greater(t, r.Latency.P50, cfg.Duration)

	cfg.Duration, cfg.Rate = time.Second, 20
	saves.Store(0)
	cfg.Target = (&mapStore{before: func() bool {
		if saves.Add(1) == 2 {
			time.Sleep(700 * time.Millisecond)
		}
		return true
	}}).target(t)
	assert.Greater(t, run(t, cfg)[0].Latency.P75, 400*time.Millisecond, "one slow save of twenty")
}

func TestSearchStaysUnderWhatTheTargetCanTake(t *testing.T) {
	cfg := small(t, bench.Save)
	cfg.Clients, cfg.Slots, cfg.Warmup = 1, 1, -1
	cfg.Target = (&mapStore{before: func() bool { time.Sleep(5 * time.Millisecond); return true }}).target(t)
	report, err := bench.Search(t.Context(), cfg)
	require.NoError(t, err)
	assert.Zero(t, report[0].Missed)
	assert.LessOrEqual(t, report[0].PerSecond, 200.0)

	never, err := bench.Require("p50<1ms")
	require.NoError(t, err)
	_, err = bench.Search(t.Context(), cfg, never)
	assert.ErrorContains(t, err, "p50<1ms is not met")
}

func TestAStoreThatHoldsSlotsIsRefused(t *testing.T) {
	store := memstore.New()
	rt, err := runtime.Start(t.Context(), runtime.Config{Store: store})
	require.NoError(t, err)
	_, err = saveload.Raw.Save(t.Context(), rt.Saves(), saveload.Slot{User: "user-0", Name: "save"}, []byte("mine"))
	require.NoError(t, errors.Join(err, rt.Stop(t.Context())))

	cfg := small(t, bench.Save)
	cfg.Target = inMemory(t, func(saveload.Store) saveload.Store {
		return hookedStore{Store: store, commit: func([]saveload.Txn) []saveload.Outcome { t.Error("it wrote"); return nil }}
	})
	_, err = bench.Run(t.Context(), cfg)
	assert.ErrorContains(t, err, "needs an empty one")
}

func TestPayloadsAreFreshSlicesOrWholeFiles(t *testing.T) {
	cfg := small(t, bench.Save)
	cfg.Payloads = fstest.MapFS{"a": {Data: []byte("abc")}, "deep/b": {Data: []byte("de")}}
	cfg.Slots, cfg.Duration = 400, time.Millisecond
	for size, want := range map[int][]string{0: {"abc", "de"}, 3: {"abc", "bcd", "cde"}, 6: {"abcdea", "bcdeab", "cdeabc", "deabcd", "eabcde"}} {
		store := &mapStore{before: func() bool { return true }}
		cfg.Size, cfg.Target = size, store.target(t)
		run(t, cfg)
		seen, wanted := map[string]bool{}, map[string]bool{}
		for _, value := range store.values.Range {
			seen[string(value.([]byte))] = true
		}
		for _, payload := range want {
			wanted[payload] = true
		}
		assert.Equal(t, wanted, seen)
	}
	cfg.Payloads = fstest.MapFS{"empty": {}}
	_, err := bench.Run(t.Context(), cfg)
	assert.ErrorContains(t, err, "no file with anything in it")
}

func TestSkewFavoursTheFirstSlots(t *testing.T) {
	cfg := small(t, bench.Save)
	var first, all atomic.Int64
	cfg.Skew, cfg.Slots = 4, 10
	cfg.Target = inMemory(t, func(s saveload.Store) saveload.Store {
		return hookedStore{Store: s, commit: func(txns []saveload.Txn) []saveload.Outcome {
			for _, txn := range txns {
				if all.Add(1); txn.Writes[0].Key.User == "user-0" {
					first.Add(1)
				}
			}
			return nil
		}}
	})
	require.NoError(t, run(t, cfg).Check())
	assert.Greater(t, first.Load(), all.Load()/2)
}

type farm struct{ Crops []int }

func (f *farm) Tick(w *world.World) { f.Crops = append(f.Crops, w.Rand().IntN(9)) }

func TestYourOwnGameAndTypesRun(t *testing.T) {
	cfg := small(t, bench.Drain)
	cfg.Game = bench.Game{Registry: world.NewRegistry(), URL: "B_Farm", Content: fstest.MapFS{
		"farm.yaml": {Data: []byte("{kind: Experience, name: B_Farm, actions: [{type: AddComponents, world: [Farm]}]}")},
	}}
	world.Component[farm](cfg.Game.Registry, "Farm")
	schema := saveload.Schema[farm]{Name: "farm", Version: 1}
	cfg.Values = bench.Typed(schema, func(n uint64) farm { return farm{[]int{int(n % 1000)}} })
	require.NoError(t, run(t, cfg).Check())

	var calls atomic.Int64
	cfg.Workload, cfg.Values = bench.Save, bench.Typed(schema, func(uint64) farm { return farm{[]int{int(calls.Add(1))}} })
	assert.False(t, run(t, cfg)[0].Verified, "the value for a number is never the same twice")
}

// sluggard stands for game code that takes four periods for each tick, so no machine can hold its load.
type sluggard struct{}

func (*sluggard) Tick(*world.World) { time.Sleep(20 * time.Millisecond) }

func TestAnOverloadedRunEndsAndSaysThatTheLoadWasNotHeld(t *testing.T) {
	cfg := small(t, bench.Worlds)
	cfg.Worlds, cfg.TickRate, cfg.Duration = 3, 200, 500*time.Millisecond
	cfg.Game = bench.Game{Registry: world.NewRegistry(), URL: "B_Slow", Content: fstest.MapFS{
		"slow.yaml": {Data: []byte("{kind: Experience, name: B_Slow, actions: [{type: AddComponents, world: [Sluggard]}]}")},
	}}
	world.Component[sluggard](cfg.Game.Registry, "Sluggard")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := bench.Run(ctx, cfg)
	require.NoError(t, err)
	require.NoError(t, ctx.Err(), "it ended by itself")
	assert.Positive(t, report[0].Ticking.Missed)
	assert.Contains(t, written(t, report.WriteTable), "the load was not held")
	assert.Contains(t, written(t, report.WriteJSON), `"load_held":false`)
}

func TestAnInterruptedRunCleansUp(t *testing.T) {
	for _, workload := range []bench.Workload{bench.Save, bench.Load, bench.Storm, bench.Worlds, bench.Open, bench.Drain, bench.Durable} {
		cfg := small(t, workload)
		ctx, cancel := context.WithCancel(t.Context())
		cfg.Target.Dir = filepath.Join(cfg.Target.Dir, "new")
		cfg.Duration, cfg.Warmup, cfg.Progress = time.Hour, -1, func(p bench.Progress) {
			if p.Phase == "measuring" {
				cancel()
			}
		}
		_, err := bench.Run(ctx, cfg)
		assert.ErrorIs(t, err, context.Canceled, workload)
		assert.NoDirExists(t, cfg.Target.Dir)
	}
}

func TestAWrongConfigIsRefusedWithItsCause(t *testing.T) {
	for want, cfg := range map[string]bench.Config{
		`did you mean "save"?`: {Workload: "sav"},
		"clients is -1":        {Workload: bench.Save, Clients: -1},
		"size is 1073741824":   {Workload: bench.Save, Size: 1 << 30},
		"rate is NaN":          {Workload: bench.Save, Rate: math.NaN()},
		"rows is -1":           {Workload: bench.Durable, Rows: -1},
		"changed share is 2":   {Workload: bench.Durable, Changed: 2},
		"has no rate":          {Workload: bench.Drain, Rate: 1},
		"both content and":     {Workload: bench.Open, Game: bench.Game{Registry: world.NewRegistry()}},
		"runs only save":       {Workload: bench.Storm, Target: new(mapStore).target(t)},
	} {
		_, err := bench.Run(t.Context(), cfg)
		assert.ErrorIs(t, err, saveload.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
