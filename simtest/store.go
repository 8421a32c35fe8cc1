package simtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/save/buffers"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

var (
	errDown = fmt.Errorf("%w: %w", saveload.ErrUnavailable, ErrInjected)
	errFull = fmt.Errorf("%w: %w", saveload.ErrFull, ErrInjected)
)

// store is what outlasts a run's crashes.
type store struct {
	*memstore.Store
	buffers.CopyingStore // like the default store, so that the runtime reuses its records here too

	sim     *Sim
	landing sync.Mutex // so that invariants see one state, on threads too
	heads   map[saveload.Key]saveload.Head

	// For the Stored functions, under the Sim's lock.
	game       *driver.Game
	unsaved    *storedWorld // stands for a world that has no checkpoint
	documents  map[saveload.Key]document
	largeWorld saveload.Key // of the one large world among the documents
}

// Store returns the simulation's store, with its faults, for a runtime that the scenario starts and stops itself with
// runtime.Start and [Sim.Context]. Such a runtime is checked like a server's, but never crashes and has no asset faults.
func (s *Sim) Store() saveload.Store { return connection{s.store, &process{}} }

// land applies transactions one at a time, since a crash could come between any two.
func (st *store) land(txns []saveload.Txn) []saveload.Outcome {
	st.landing.Lock()
	defer st.landing.Unlock()
	outcomes := make([]saveload.Outcome, len(txns))
	for i, txn := range txns {
		outcomes[i] = st.Commit(context.Background(), []saveload.Txn{withOwnRecords(txn)})[0]
		if out := &outcomes[i]; out.Verdict == saveload.Committed && st.heads[txn.Writes[0].Key].Serial != out.Heads[0].Serial {
			st.landed(txn, out.Heads)
		} else if out.Verdict == saveload.Conflicted {
			st.sim.notef("the store refuses a write to %v: %v", txn.Writes[0].Key, out.Err)
		}
	}
	return outcomes
}

func withOwnRecords(txn saveload.Txn) saveload.Txn {
	txn.Writes = slices.Clone(txn.Writes)
	for i := range txn.Writes {
		txn.Writes[i].Record.Data = slices.Clone(txn.Writes[i].Record.Data)
	}
	return txn
}

func (st *store) landed(txn saveload.Txn, heads []saveload.Head) {
	s, changed := st.sim, false
	for i := range txn.Writes {
		w := &txn.Writes[i]
		before := st.heads[w.Key]
		st.heads[w.Key] = heads[i]
		if s.core != nil {
			s.checks.Landed(w, before, heads[i])
		}
		if s.trace != nil {
			s.trace.landed(w, heads[i])
		}
		s.journal.landed(w)
		changed = changed || heads[i].Revision != before.Revision
	}
	if s.trace != nil {
		s.trace.committed(txn)
	}
	if s.core != nil {
		s.checks.Committed(txn)
	}
	if changed {
		st.verify()
	}
}

func (st *store) holdsCheckpoint(world string) bool {
	kept := st.heads[driver.WorldKey(world)].Kept
	return len(kept) > 0 && kept[0].Schema == driver.CheckpointSchema
}

func (st *store) verify() {
	st.sim.mu.Lock()
	invariants := st.sim.whenStored
	st.sim.mu.Unlock()
	st.sim.verify(invariants)
}

// connection is one process's way to the store, where the faults strike.
type connection struct {
	*store
	from *process
}

// travel is a call's way to the store or back. It lets other tasks run, and may be slow.
func (c connection) travel(ctx context.Context) error {
	s := c.sim
	variant := s.strikes(StoreSlow, len(spans))
	if variant == 0 {
		return s.pause(ctx, 0)
	}
	s.faultf("the store takes %v", s.span(variant))
	return s.pause(ctx, s.span(variant))
}

func (c connection) down() bool {
	s := c.sim
	if s.core == nil && c.from.server != nil && s.strikes(Crash, 1) > 0 {
		s.crash(c.from) // threads have no steps to crash between
	}
	if !c.from.crashed.Load() && !s.outage(StoreDown, &s.downUntil) {
		return false
	}
	s.faultf("the store is down")
	return true
}

func (c connection) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	s := c.sim
	unknown := func(err error) []saveload.Outcome { return headrules.Same(len(txns), saveload.Unknown, err) }
	if err := c.travel(ctx); err != nil {
		return unknown(err)
	}
	if c.from.disconnected.Load() {
		return headrules.Same(len(txns), saveload.Refused, saveload.ErrStoreClosed)
	}
	if c.down() {
		return unknown(errDown)
	}
	if s.outage(StoreFull, &s.fullUntil) {
		s.faultf("the store is full")
		return headrules.Same(len(txns), saveload.Refused, errFull)
	}
	if variant := s.strikes(LateWrite, len(spans)); variant > 0 {
		s.faultf("the write reports an error, and arrives %v later", s.span(variant))
		late := slices.Clone(txns)
		s.clients.Go("late write", func() {
			if s.pause(s.ctx, s.span(variant)) == nil {
				c.land(late)
			}
		})
		return unknown(errDown)
	}
	outcomes := c.land(txns)
	if s.strikes(LostReply, 1) > 0 {
		s.faultf("the store's reply is lost")
		return unknown(errDown)
	}
	if variant := s.strikes(StoreSlow, len(spans)); variant > 0 {
		s.faultf("the store's reply takes %v", s.span(variant))
		if err := s.pause(ctx, s.span(variant)); err != nil {
			return unknown(err)
		}
	}
	return outcomes
}

// read answers with what the store held when the call began, which may be old by the time it returns.
func read[T any](ctx context.Context, c connection, get func() (T, error)) (none T, _ error) {
	if c.down() {
		return none, errDown
	}
	value, err := get()
	if err := c.travel(ctx); err != nil {
		return none, err
	}
	return value, err
}

func (c connection) Heads(ctx context.Context, keys []saveload.Key) ([]saveload.Head, error) {
	return read(ctx, c, func() ([]saveload.Head, error) { return c.Store.Heads(ctx, keys) })
}

func (c connection) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	return read(ctx, c, func() (saveload.Record, error) { return c.Store.Load(ctx, key, revision) })
}

func (c connection) List(ctx context.Context, space saveload.Space, q saveload.Query) ([]saveload.Listing, error) {
	return read(ctx, c, func() ([]saveload.Listing, error) { return c.Store.List(ctx, space, q) })
}

func (c connection) Erase(ctx context.Context, user string) error {
	if err := c.travel(ctx); err != nil {
		return err
	}
	if c.down() {
		return errDown
	}
	if err := c.erase(user); err != nil || c.sim.strikes(LostReply, 1) == 0 {
		return err
	}
	return errDown
}

func (st *store) erase(user string) error {
	st.landing.Lock()
	defer st.landing.Unlock()
	if err := st.Erase(context.Background(), user); err != nil {
		return err
	}
	for key := range st.heads {
		if key.User == user {
			delete(st.heads, key)
		}
	}
	if st.sim.core != nil {
		st.sim.checks.Erased(user)
	}
	if t := st.sim.trace; t != nil {
		t.tellAndNote("store", "erases "+user)
		maps.DeleteFunc(t.stored, func(key saveload.Key, _ simstate.State) bool { return key.User == user })
	}
	st.verify()
	return nil
}

// Fill is refused, since the checks could not account for what it brings.
func (c connection) Fill(context.Context, []saveload.Entry) error {
	return fmt.Errorf("%w: a simulation's store is filled by saving to it", saveload.ErrInvalid)
}

// Close cuts this process off. The store itself lasts as long as the run.
func (c connection) Close() error {
	c.from.disconnected.Store(true)
	return nil
}
