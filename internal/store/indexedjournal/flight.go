package indexedjournal

import (
	"slices"

	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// flight is one frame on its way to the disk. Flights are built and launched one at a time, are written together, and
// land in the order of their launch.
type flight struct {
	d       *database
	changes []change
	held    []*entry
	garbage int64 // the bytes of the journal that are not needed once it has landed and been indexed

	expectedBytes int
	frame         *journal.Frame // nil while there is nothing to write
	bytes         int64
	end           journal.Position

	after  *flight
	landed chan struct{}
}

// change is a key's new state.
type change struct {
	entry *entry
	state *state
	put   bool
	data  []byte // of the revision that it put
}

// newFlight needs writeMu until launch.
func (d *database) newFlight(bytes, writes int) *flight {
	d.flights = slices.DeleteFunc(d.flights, (*flight).hasLanded)
	d.scratch.summary = d.scratch.summary[:0]
	return &flight{
		d: d, expectedBytes: bytes, changes: make([]change, 0, writes), held: make([]*entry, 0, writes),
		landed: make(chan struct{}),
	}
}

func (f *flight) hasLanded() bool {
	select {
	case <-f.landed:
		return true
	default:
		return false
	}
}

// hold returns a key's entry, which stays in the cache until the flight has landed.
func (s *Store) hold(f *flight, key saveload.Key) (*entry, error) {
	s.mu.RLock()
	e := s.cache.entries[key]
	if e != nil {
		e.holds.Add(1)
	}
	s.mu.RUnlock()
	if e == nil {
		v := s.holdView()
		inView, err := f.d.state(v, key)
		if v.release(); err != nil {
			return nil, about(key, err)
		}
		s.mu.Lock()
		e = s.cache.add(key, inView)
		e.holds.Add(1)
		s.mu.Unlock()
	}
	f.held = append(f.held, e)
	return e, nil
}

// size is what the flight would write so far.
func (f *flight) size() int64 { return int64(f.frame.Len() + len(f.d.scratch.summary)) }

func (f *flight) begin() *journal.Frame {
	if f.frame == nil {
		f.frame = f.d.journal.Begin(f.expectedBytes)
	}
	return f.frame
}

func (f *flight) addRecord(key saveload.Key, info saveload.Info, data []byte) place {
	scratch := &f.d.scratch
	scratch.key, scratch.value = appendSlot(scratch.key[:0], key), appendRecordStart(scratch.value[:0], info, data)
	room, at := f.begin().Add(checksumBytes + len(scratch.value) + len(data))
	seal(room, scratch.key, scratch.value, data)
	return place{info.Revision, at}
}

func (f *flight) add(ch change) {
	f.changes, ch.entry.staged = append(f.changes, ch), ch.state
	f.summarise(ch.entry.key, ch.state)
}

// summarise adds a key's new state to the frame, from where a replay or a repair can take it.
func (f *flight) summarise(key saveload.Key, s *state) {
	f.begin()
	f.d.scratch.summary = appendChange(f.d.scratch.summary, key, s, f.d.session)
}

// discard drops the records and the summary of a flight that has no changes.
func (f *flight) discard() {
	if f.frame != nil {
		f.frame.Discard()
	}
	f.d.scratch.summary = f.d.scratch.summary[:0]
}

// launch gives the flight its place in the order. The caller must call land.
func (f *flight) launch() {
	d := f.d
	if n := len(d.flights); n > 0 {
		f.after = d.flights[n-1]
	}
	d.flights = append(d.flights, f)
	if f.frame != nil {
		records := f.frame.Len()
		f.end = f.frame.End(d.scratch.summary, d.durable.Load())
		f.bytes = int64(f.frame.Len())
		f.garbage += f.bytes - int64(records)
	}
}

// land waits until the flight and all before it are durable, and shows it to readers. After an error, nothing is
// known about the flight, nor about anything that was decided while it was built.
func (s *Store) land(f *flight) error {
	defer close(f.landed)
	if f.frame != nil {
		f.frame.Write()
	}
	if f.after != nil {
		<-f.after.landed
		f.after = nil
	}
	if fault := f.d.guard.Fault(); fault != nil {
		return diskError(fault)
	}
	s.publish(f)
	return nil
}

func (s *Store) publish(f *flight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range f.changes {
		s.cache.apply(&f.changes[i])
	}
	for _, e := range f.held {
		e.holds.Add(-1)
	}
	s.cache.shrink()
	if d := f.d; f.frame != nil {
		d.landed, d.unindexedBytes = f.end, d.unindexedBytes+f.bytes
		d.durable.Store(f.end.Stamp)
		d.plan.garbage.Add(f.garbage)
	}
}
