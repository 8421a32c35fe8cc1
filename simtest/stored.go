package simtest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// StoredWorld returns a component of a world as the store holds it now, or the zero value if it holds none. Like the other
// Stored functions it takes no step and meets no fault, and it fails the run if T is not in a server's registry.
func StoredWorld[T any](s *Sim, world string) (component T) {
	component, _ = LookupWorld[T](s, world)
	return component
}

// LookupWorld is [StoredWorld], and also reports whether the store holds the component.
func LookupWorld[T any](s *Sim, world string) (component T, stored bool) {
	stored, err := s.storedWorld(world).restore(s.game(), &component)
	s.must(err)
	return component, stored
}

// LookupProfile is [StoredProfile], and also reports whether the store holds the component.
func LookupProfile[T any](s *Sim, user string) (component T, stored bool) {
	profile := driver.StoredComponents{Scope: driver.ScopePlayer, Saved: decoded(s, driver.ProfileKey(user), driver.DecodeProfile).Components}
	stored, err := profile.Restore(s.game(), &component)
	s.must(err)
	return component, stored
}

// StoredProfile returns a component of a user's profile as the store holds it now, or the zero value if it holds none.
func StoredProfile[T any](s *Sim, user string) (component T) {
	component, _ = LookupProfile[T](s, user)
	return component
}

// StoredMail returns the commands of type C that are durably on their way from a world: its checkpoint has sent or
// returned them, and the receiver's has not taken them. An invariant that counts items must count these too.
func StoredMail[C any](s *Sim, from string) (commands []C) {
	var waiting []driver.Packed
	for _, letter := range s.checkpoint(from).Mail.Outbox {
		if !s.hasTaken(letter) {
			waiting = append(waiting, letter.Command)
		}
	}
	return unpackAll[C](s, waiting)
}

// StoredForPlayer returns the commands of type C that durably wait for a user: in their inbox, or as the arrival of a journey that
// is under way or has been turned back. An invariant that counts items must count these too.
func StoredForPlayer[C any](s *Sim, user string) []C {
	books := decoded(s, driver.ProfileKey(user), driver.DecodeProfile).Books
	return unpackAll[C](s, books.Waiting(decoded(s, driver.InboxKey(user), driver.DecodeInbox)))
}

// hasTaken reports whether the store holds a letter at its receiver.
func (s *Sim) hasTaken(letter driver.Letter) bool {
	if letter.ToPlayer {
		inbox := decoded(s, driver.InboxKey(letter.To), driver.DecodeInbox)
		return inbox.HasTaken(letter)
	}
	return letter.Number <= s.checkpoint(letter.To).Mail.Received[letter.Origin]
}

func unpackAll[C any](s *Sim, packed []driver.Packed) (commands []C) {
	kind, err := s.game().Command(*new(C))
	s.must(err)
	for _, p := range packed {
		if p.Name == kind.Name {
			command, err := driver.Unpack(kind.GoType, p.Data)
			s.must(err)
			commands = append(commands, command.(C))
		}
	}
	return commands
}

// StoredSave returns a slot's value as the store holds it now, or the zero value if it holds none.
func StoredSave[T any](s *Sim, schema saveload.Schema[T], slot saveload.Slot) T {
	value, _ := LookupSave(s, schema, slot)
	return value
}

// LookupSave is [StoredSave], and also reports whether the store holds the slot.
func LookupSave[T any](s *Sim, schema saveload.Schema[T], slot saveload.Slot) (value T, stored bool) {
	value, _, err := schema.Load(context.Background(), request.Seal(instantSaves{sim: s}), slot)
	if !errors.Is(err, saveload.ErrNotFound) {
		s.must(err)
	}
	return value, err == nil
}

// storedState returns the game's own data under the key of a write that has just landed, for the trace.
func (s *Sim) storedState(w *saveload.Write) (state simstate.State) {
	add := func(holder driver.Holder, components map[string]driver.Saved) {
		for _, name := range slices.Sorted(maps.Keys(components)) {
			flat, _ := components[name].Flatten() // the checks report what cannot be read
			state = append(state, simstate.Component{Place: driver.Place{Holder: holder, Component: name}, Data: flat.Data})
		}
	}
	switch schema := w.Record.Info.Schema; {
	case w.Kind != saveload.WritePut:
	case w.Key.Space == saveload.SpaceSaves:
		_, _, payload, _ := record.Open(w.Key, w.Record.Data, math.MaxInt32) // as above
		state = simstate.State{{Place: driver.Place{Component: w.Key.String()}, Data: payload}}
	case schema == driver.ProfileSchema:
		add(driver.Holder{Scope: driver.ScopePlayer, User: w.Key.User}, decoded(s, w.Key, driver.DecodeProfile).Components)
	case schema == driver.CheckpointSchema:
		c := s.checkpoint(w.Key.Name)
		add(driver.Holder{}, c.Components)
		for _, seat := range c.Seats {
			add(driver.Holder{Scope: driver.ScopePawn, User: seat.User}, seat.Pawn)
		}
		for _, user := range slices.Sorted(maps.Keys(c.Private)) {
			add(driver.Holder{Scope: driver.ScopePlayer, User: user}, c.Private[user].Components)
		}
	}
	return state
}

func (s *Sim) must(err error) {
	if err != nil {
		s.fail(checkSetUp, "reading the store: "+err.Error())
		s.FailNow()
	}
}

// game compiles the first server's registry that there is.
func (s *Sim) game() *driver.Game {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range s.servers {
		if s.store.game == nil && server.cfg.Registry != nil {
			s.store.game, _ = (*driver.Registry)(server.cfg.Registry).Compile() // Start reports its mistakes
		}
	}
	if s.store.game == nil {
		return new(driver.Game)
	}
	return s.store.game
}

// storedWorld is one revision of a world in the store.
type storedWorld struct {
	checkpoint *driver.Checkpoint

	mu         sync.Mutex // for the components, which several clients may read on threads
	components driver.StoredComponents
}

func (w *storedWorld) restore(game *driver.Game, into any) (found bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.components.Restore(game, into)
}

func newStoredWorld(c *driver.Checkpoint) *storedWorld {
	return &storedWorld{checkpoint: c, components: driver.StoredComponents{Scope: driver.ScopeWorld, Saved: c.Components}}
}

func (s *Sim) checkpoint(world string) *driver.Checkpoint { return s.storedWorld(world).checkpoint }

func (s *Sim) storedWorld(world string) *storedWorld {
	read := func(info saveload.Info, payload []byte) (stored *storedWorld, err error) {
		if info.Schema == driver.RemainsSchema {
			mail, err := driver.DecodeRemains(info, payload)
			return newStoredWorld(&driver.Checkpoint{Mail: mail}), err
		}
		ctx := context.Background()
		err = chain.Read(ctx, chain.Direct{Store: s.store.Store}, world, 0, func(snapshot *chain.Snapshot) error {
			if snapshot.Bytes()+int64(len(snapshot.Format1)) > largeWorldBytes {
				s.replaceLargeWorld(driver.WorldKey(world))
			}
			c, err := driver.ReadCheckpoint(ctx, snapshot)
			if err == nil {
				stored = newStoredWorld(c)
			}
			return err
		})
		return stored, err
	}
	return cmp.Or(decoded(s, driver.WorldKey(world), read), s.store.unsaved)
}

// largeWorldBytes is the stored size above which only one world at a time is kept decoded.
const largeWorldBytes = 1 << 20

// replaceLargeWorld drops the large world that was decoded last, to make room for the one under key.
func (s *Sim) replaceLargeWorld(key saveload.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.store.documents, s.store.largeWorld)
	s.store.largeWorld = key
}

type document struct {
	revision uint64
	value    any
}

// decoded keeps each key's newest document, since invariants read all of them after a write to any.
func decoded[T any](s *Sim, key saveload.Key, decode func(saveload.Info, []byte) (T, error)) (value T) {
	stored, err := s.store.Load(context.Background(), key, 0)
	if errors.Is(err, saveload.ErrNotFound) {
		return value
	}
	s.must(err)
	s.mu.Lock()
	known := s.store.documents[key]
	s.mu.Unlock()
	if known.revision == stored.Info.Revision {
		return known.value.(T)
	}
	_, _, payload, err := record.Open(key, stored.Data, math.MaxInt32)
	s.must(err)
	value, err = decode(stored.Info, payload)
	s.must(err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.documents[key] = document{stored.Info.Revision, value}
	return value
}

// instantSaves lets a schema load straight from the store.
type instantSaves struct{ sim *Sim }

func (i instantSaves) Read(slot saveload.Slot, revision uint64, err error) *saveload.Op[saveload.Loaded[[]byte]] {
	var loaded saveload.Loaded[[]byte]
	var stored saveload.Record
	key := saveload.Key{Slot: slot}
	if err == nil {
		stored, err = i.sim.store.Load(context.Background(), key, revision)
	}
	loaded.Info = stored.Info
	if err == nil {
		_, _, loaded.Value, err = record.Open(key, stored.Data, math.MaxInt32)
	}
	op := engine.NewPromise[saveload.Loaded[[]byte]](i.sim.clients, "a load")
	op.Resolve(loaded, err)
	return (*saveload.Op[saveload.Loaded[[]byte]])(op)
}
