package pebbledb

import (
	"encoding/binary"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/saveload"
)

// flight is one batch on its way to the disk. Flights are built and launched one at a time, wait for their syncs
// together, which Pebble groups, and land in the order of their launch.
type flight struct {
	d       *database
	batch   *pebble.Batch
	changes []change
	sweeps  bool // it changes more than its changes say, so the cache must go

	after  *flight
	view   *view // nil if the batch is empty
	landed chan struct{}
}

// change is a key's new state.
type change struct {
	key     saveload.Key
	head    *storedHead
	written bool   // a recent flight wrote head.Kept[0]
	newest  []byte // its data, if so
}

// newFlight forgets the flights that have landed, since the cache has their heads. The caller holds writeMu.
func (d *database) newFlight(bytes, writes int) *flight {
	for len(d.flights) > 0 && d.flights[0].hasLanded() {
		for i := range d.flights[0].changes {
			if ch := &d.flights[0].changes[i]; d.pending[ch.key] == ch {
				delete(d.pending, ch.key)
			}
		}
		d.flights[0] = nil
		d.flights = d.flights[1:]
	}
	const reusedBatchBytes = 8 << 20
	return &flight{
		d:       d,
		batch:   d.db.NewBatchWithSize(bytes, pebble.WithMaxRetainedSizeBytes(reusedBatchBytes)),
		changes: make([]change, 0, writes), // never grows, so pointers into it stay good
		landed:  make(chan struct{}),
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

// launch hands the batch to Pebble. The caller holds writeMu, and must call land.
func (f *flight) launch() {
	d := f.d
	if n := len(d.flights); n > 0 {
		f.after = d.flights[n-1]
	}
	d.flights = append(d.flights, f)
	if f.batch.Empty() {
		return
	}
	time.Sleep(d.pause(f.batch.Len()))
	if err := d.db.ApplyNoSyncWait(f.batch, pebble.Sync); err != nil {
		d.guard.Trip(err)
		return
	}
	f.view = newView(d)
}

// land waits until the flight and all before it are durable, and shows it to readers. After an error, nothing is
// known about the flight, nor about anything that was decided while it was built.
func (s *Store) land(f *flight) error {
	if f.view != nil {
		f.d.guard.Trip(f.batch.SyncWait())
	}
	_ = f.batch.Close() // fails only if closed twice
	if f.after != nil {
		<-f.after.landed
	}
	fault, spent := f.d.guard.Fault(), f.view
	if fault == nil && f.view != nil {
		spent = s.publish(f)
	}
	f.after, f.batch = nil, nil
	close(f.landed)
	if spent != nil {
		spent.release()
	}
	return diskError(fault)
}

func (s *Store) publish(f *flight) (old *view) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.sweeps {
		s.cache = newCache(s.config.cacheBytes())
	}
	for i := range f.changes {
		s.cache.apply(&f.changes[i])
	}
	old, s.view = s.view, f.view
	return old
}

// writeAlone builds one flight and lands it before the next is built. If build fails, nothing is written.
func (s *Store) writeAlone(d *database, build func(*flight) error) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	f := d.newFlight(0, 0)
	err := build(f)
	if err != nil {
		f.batch.Reset()
	}
	f.launch()
	if fault := s.land(f); fault != nil {
		return fault
	}
	return err
}

// set writes a checksum, header and data under the scratch key, and then zeros up to the least size.
func (f *flight) set(header, data []byte, least int) {
	key := f.d.scratch.key
	size := checksumBytes + len(header) + len(data)
	op := f.batch.SetDeferred(len(key), max(size, least))
	clear(op.Value[size:])
	copy(op.Key, key)
	copy(op.Value[checksumBytes:], header)
	copy(op.Value[checksumBytes+len(header):], data)
	seal(key, op.Value)
	f.check(op.Finish())
}

// check takes the errors of a batch's methods, which only an indexed batch returns.
func (f *flight) check(err error) { f.d.guard.Trip(err) }

func (f *flight) setHead(key saveload.Key, head *storedHead) {
	scratch := &f.d.scratch
	scratch.key = appendHeadKey(scratch.key[:0], key)
	scratch.value = appendHead(scratch.value[:0], head, f.d.session)
	f.set(scratch.value, nil, 0)
}

func (f *flight) setRecord(key saveload.Key, head *storedHead, i int, data []byte) {
	scratch := &f.d.scratch
	scratch.key = appendRecordKey(scratch.key[:0], key, head.places[i])
	scratch.value = binary.AppendUvarint(appendInfo(scratch.value[:0], head.Kept[i]), uint64(len(data)))
	f.set(scratch.value, data, separateBytes)
}

func (f *flight) setFloor(bucket uint32, level uint64) {
	f.d.anyFloors.Store(true)
	f.d.scratch.key = floorKey(bucket)
	f.set(binary.AppendUvarint(nil, level), nil, 0)
}
