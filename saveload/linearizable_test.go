package saveload_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

type verb int

const (
	verbSave verb = iota
	verbSaveLatest
	verbSaveIf
	verbDelete
	verbLoad
)

type call struct {
	verb       verb
	slot       saveload.Slot
	value      string
	ifRevision uint64
}

type answer struct {
	value    string
	revision uint64
	err      error
}

// register is a slot with no concurrency. Its value is empty when it is absent.
type register struct {
	value    string
	revision uint64
}

func (r register) newest() uint64 {
	if r.value == "" {
		return 0
	}
	return r.revision
}

// step returns the states in which a call with that answer can leave the register.
func (r register) step(in call, out answer) []any {
	allowed := in.verb != verbSaveIf || in.ifRevision == r.newest()
	written := register{value: in.value, revision: r.revision + 1}
	switch {
	case in.verb == verbLoad && out.value == r.value && out.revision == r.newest():
		return []any{r}
	case in.verb == verbLoad:
		return nil
	case errors.Is(out.err, saveload.ErrOutcomeUnknown) && allowed:
		return []any{r, written}
	case errors.Is(out.err, saveload.ErrOutcomeUnknown), errors.Is(out.err, saveload.ErrConflict) && !allowed:
		return []any{r}
	case out.err != nil || !allowed || out.revision != written.revision:
		return nil
	case in.verb == verbSaveLatest:
		return []any{written, r} // or it was merged into the next write
	}
	return []any{written}
}

// history records what clients see. The order of its lock is the clock.
type history struct {
	mu         sync.Mutex
	clock      int64
	operations map[saveload.Slot][]porcupine.Operation
	outcomes   map[string]int
}

func newHistory() *history {
	return &history{operations: map[saveload.Slot][]porcupine.Operation{}, outcomes: map[string]int{}}
}

func (h *history) tick() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	return h.clock
}

func (h *history) client(ctx context.Context, saves saveload.Saves, seed uint64, id, calls int) {
	random := rand.New(rand.NewPCG(seed, uint64(id)))
	seen := map[saveload.Slot]uint64{}
	for n := range calls {
		in := call{verb: min(verb(random.IntN(7)), verbLoad), slot: []saveload.Slot{ana, bo}[random.IntN(2)]}
		in.ifRevision = seen[in.slot]
		if in.verb < verbDelete {
			in.value = fmt.Sprint(id, "-", n)
		}
		start := h.tick()
		out := perform(ctx, saves, in, saveload.Policy(1+random.IntN(2)))
		h.add(porcupine.Operation{ClientId: id, Input: in, Call: start, Output: out, Return: h.tick()})
		seen[in.slot] = out.revision
	}
}

func perform(ctx context.Context, saves saveload.Saves, in call, policy saveload.Policy) (out answer) {
	switch in.verb {
	case verbSave:
		out.revision, out.err = text.Save(ctx, saves, in.slot, in.value, policy)
	case verbSaveLatest:
		out.revision, out.err = text.Save(ctx, saves, in.slot, in.value, saveload.Latest)
	case verbSaveIf:
		out.revision, out.err = text.Save(ctx, saves, in.slot, in.value, saveload.Latest, saveload.IfRevision(in.ifRevision))
	case verbDelete:
		out.revision, out.err = saveload.DeleteAsync(saves, in.slot).Wait(ctx)
	case verbLoad:
		var info saveload.Info
		out.value, info, out.err = text.Load(ctx, saves, in.slot)
		out.revision = info.Revision
	}
	return out
}

func (h *history) add(op porcupine.Operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	err, outcome := op.Output.(answer).err, "ok"
	for _, cause := range []error{saveload.ErrSaveInFlight, saveload.ErrFull, saveload.ErrUnavailable, saveload.ErrOverloaded} {
		if errors.Is(err, cause) {
			h.outcomes[cause.Error()]++
			return // it claims to have had no effect, so the rest must add up without it
		}
	}
	if err != nil {
		outcome = "unexpected: " + err.Error()
	}
	for _, cause := range []error{saveload.ErrNotFound, saveload.ErrConflict, saveload.ErrOutcomeUnknown} {
		if errors.Is(err, cause) {
			outcome = cause.Error()
		}
	}
	if errors.Is(err, saveload.ErrOutcomeUnknown) {
		op.Return = math.MaxInt64
	}
	h.outcomes[outcome]++
	slot := op.Input.(call).slot
	h.operations[slot] = append(h.operations[slot], op)
}

func (h *history) check(r *require.Assertions) {
	model := (&porcupine.NondeterministicModel{
		Init:  func() []any { return []any{register{}} },
		Step:  func(state, in, out any) []any { return state.(register).step(in.(call), out.(answer)) },
		Equal: func(a, b any) bool { return a == b },
	}).ToModel()
	for outcome := range h.outcomes {
		r.NotContains(outcome, "unexpected")
	}
	for slot, operations := range h.operations {
		r.Equal(porcupine.Ok, porcupine.CheckOperationsTimeout(model, operations, time.Minute), "%v", slot)
	}
}

func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	for name, open := range map[string]func() (saveload.Store, error){
		"memstore":    func() (saveload.Store, error) { return memstore.New(), nil },
		"pebblestore": func() (saveload.Store, error) { return pebblestore.Open(t.TempDir(), pebblestore.Options{}) },
	} {
		t.Run(name, func(t *testing.T) {
			store, err := open()
			require.NoError(t, err)
			defer func() { require.NoError(t, store.Close()) }()
			runtimes := []*runtime.Runtime{startOn(t, store), startOn(t, store)}
			h := newHistory()
			var clients sync.WaitGroup
			for id := range 8 {
				clients.Go(func() { h.client(t.Context(), runtimes[id%2].Saves(), 1, id, 250) })
			}
			clients.Wait()
			for _, rt := range runtimes {
				require.NoError(t, rt.Stop(t.Context()))
			}
			h.check(require.New(t))
			require.Greater(t, h.outcomes["ok"], 500)
			require.Positive(t, h.outcomes[saveload.ErrConflict.Error()])
		})
	}
}

func startOn(t *testing.T, store saveload.Store) *runtime.Runtime {
	rt, err := runtime.Start(t.Context(), runtime.Config{Store: store})
	require.NoError(t, err)
	return rt
}

// misbehave makes a third of the store's commits fail, hang, or land at some other time than their answer.
func (s *simulation) misbehave(random *rand.Rand) {
	pause := func(limit time.Duration) { s.sleep(time.Duration(random.Int64N(int64(limit)))) }
	s.store.load = func(saveload.Key, *saveload.Record) error { pause(20 * time.Millisecond); return nil }
	s.store.commit = func(txns []saveload.Txn) []saveload.Outcome {
		pause(5 * time.Millisecond)
		defer pause(5 * time.Millisecond)
		switch random.IntN(15) {
		case 0:
			return full(txns)
		case 1:
			return unknown(txns)
		case 2:
			s.store.land(txns)
			return unknown(txns)
		case 3:
			s.client.Go("a late copy", func() { pause(100 * time.Millisecond); s.store.land(txns) })
			return unknown(txns)
		case 4:
			pause(100 * time.Millisecond)
		}
		return s.store.land(txns)
	}
}

var impatient = saveload.Options{StoreTimeout: 30 * time.Millisecond, ResolveTimeout: 25 * time.Millisecond, LoadWait: 60 * time.Millisecond}

func (s *simulation) faultyHistory(seed uint64) *history {
	s.misbehave(rand.New(rand.NewPCG(seed, 99)))
	nodes := []saveload.Saves{s.saves, s.start(s.store, impatient).Saves()}
	h := newHistory()
	s.together(5, func(id int) { h.client(s.ctx, nodes[id%2], seed, id, 15) })
	return h
}

func TestHistoriesOnAFaultyStoreAreLinearizable(t *testing.T) {
	met := map[string]int{}
	for seed := range uint64(200) {
		simulateSeed(t, seed, impatient, func(s *simulation) {
			h := s.faultyHistory(seed)
			h.check(s.Assertions)
			for outcome, count := range h.outcomes {
				met[outcome] += count
			}
		})
	}
	for _, outcome := range []error{saveload.ErrOutcomeUnknown, saveload.ErrFull, saveload.ErrUnavailable, saveload.ErrConflict} {
		require.Positive(t, met[outcome.Error()], "no run met %q", outcome)
	}
}

func TestOneSeedGivesTheSameWritesTwice(t *testing.T) {
	for seed := range uint64(10) {
		var runs [2][][]saveload.Txn
		for i := range runs {
			simulateSeed(t, seed, impatient, func(s *simulation) {
				s.faultyHistory(seed)
				runs[i] = slices.Clone(s.store.commits)
			})
		}
		require.NotEmpty(t, runs[0])
		require.Equal(t, runs[0], runs[1])
	}
}
