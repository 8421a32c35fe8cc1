package indexedjournal

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/internal/store/journal"
)

// A write is durable once it is in the journal. Pebble is the journal's index, and learns of writes later, many at a
// time and in the order of their keys, which takes a fraction of the work. Until then the cache has them.

const indexInterval = time.Second

// indexer keeps the index up to date. It has a goroutine of its own, because the janitor's work can take long.
func (s *Store) indexer(ctx context.Context) {
	ticker := time.NewTicker(indexInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.indexRequests:
		case <-ticker.C:
		}
		_ = s.withDatabase(ctx, func(d *database, _ context.Context) error { return s.index(d) }) // a fault starts a recovery
	}
}

// keepUp bounds the memory that unindexed writes take, and the time to replay them after a crash.
func (s *Store) keepUp(d *database) {
	s.mu.RLock()
	behind := max(d.unindexedBytes/s.config.Memory, int64(len(s.cache.dirty))*entryBytes/(s.config.cacheBytes()/5))
	s.mu.RUnlock()
	if behind > 1 {
		_ = s.index(d) // the next commit meets the fault
	} else if behind == 1 {
		nudge(s.indexRequests)
	}
}

// index gives the store a view that has every write that has landed.
func (s *Store) index(d *database) error {
	s.indexMu.Lock()
	defer s.indexMu.Unlock()
	return s.indexWith(d, nil)
}

// indexWith also applies a batch of the caller's, unless that is nil, and then empties the cache. It needs indexMu.
func (s *Store) indexWith(d *database, own *indexBatch) error {
	if fault := d.guard.Fault(); fault != nil {
		return diskError(fault)
	}
	s.mu.Lock()
	upTo := d.landed
	if own == nil && upTo.Stamp == s.view.stamp {
		s.mu.Unlock()
		return nil
	}
	states := s.cache.beginIndexing()
	d.unindexedBytes = 0
	s.mu.Unlock()

	batch := own
	if batch == nil {
		batch = d.newIndexBatch(len(states))
		defer batch.close()
	}
	if err := batch.commit(states, upTo); err != nil {
		return err
	}

	d.boundLog(batch.Len())
	s.tableBytes.Store(d.tableBytes())

	s.mu.Lock()
	old := s.view
	old.pin.Limit(d.landed.Stamp)
	s.view = newView(d, upTo.Stamp)
	if s.cache.endIndexing(); own != nil {
		s.cache = newCache(s.config.cacheBytes())
	}
	s.mu.Unlock()
	old.release()
	return nil
}

func (d *database) tableBytes() int64 { return int64(d.db.Metrics().Table.Local.LiveSize) }

// boundLog follows each batch. It needs indexMu.
func (d *database) boundLog(batchBytes int) {
	d.loggedBytes += int64(batchBytes)
	if d.loggedBytes >= logBytes(d.journal.Bytes()) {
		d.loggedBytes = 0
		_, err := d.db.AsyncFlush()
		d.guard.Trip(err)
	}
}

// writeAlone changes the index itself, in one step, while nothing else is written. Build gets a view of every earlier
// write, and may add records to the flight. If it fails, nothing changes.
func (s *Store) writeAlone(d *database, recordBytes int, build func(*view, *flight, *indexBatch) error) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if n := len(d.flights); n > 0 {
		<-d.flights[n-1].landed
	}
	s.indexMu.Lock()
	defer s.indexMu.Unlock()
	if err := s.indexWith(d, nil); err != nil {
		return err
	}
	v, f, batch := s.holdView(), d.newFlight(recordBytes, 0), d.newIndexBatch(0)
	defer batch.close()
	err := build(v, f, batch)
	if v.release(); err != nil {
		f.discard()
	}
	f.launch()
	if fault := s.land(f); fault != nil {
		return fault
	}
	if err != nil || batch.Empty() {
		return err
	}
	return s.indexWith(d, batch)
}

// indexBatch is a change to Pebble. Its errors, which only an indexed batch returns, trip the disk.
type indexBatch struct {
	*pebble.Batch
	d          *database
	key, value []byte
}

func (d *database) newIndexBatch(keys int) *indexBatch {
	const bytesPerKey, reusedBytes = 256, 16 << 20
	return &indexBatch{Batch: d.db.NewBatchWithSize(keys*bytesPerKey, pebble.WithMaxRetainedSizeBytes(reusedBytes)), d: d}
}

func (b *indexBatch) close() { _ = b.Close() } // fails only if closed twice

// set writes the batch's key and value, with a checksum.
func (b *indexBatch) set() {
	op := b.SetDeferred(len(b.key), checksumBytes+len(b.value))
	copy(op.Key, b.key)
	seal(op.Value, b.key, b.value, nil)
	b.d.guard.Trip(op.Finish())
}

func (b *indexBatch) setState(ks keyState) {
	b.key = appendKey(b.key[:0], ks.key, headTag)
	if ks.state.damage == nil {
		b.value = appendHead(b.value[:0], &ks.state.Head, b.d.session)
		b.set()
	}
	b.key[len(b.key)-1], b.value = placesTag, appendPlaces(b.value[:0], ks.state.places)
	b.set()
}

func (b *indexBatch) setFloor(bucket uint32, level uint64) {
	b.d.anyFloors.Store(true)
	b.key, b.value = floorKey(bucket), binary.AppendUvarint(b.value[:0], level)
	b.set()
}

func (b *indexBatch) mark(key string) { b.d.guard.Trip(b.Set([]byte(key), nil, nil)) }

// commit adds the states, and the position up to which the index is then complete, and makes all of it durable.
func (b *indexBatch) commit(states []keyState, upTo journal.Position) error {
	b.key, b.value = append(b.key[:0], positionKey...), appendPosition(b.value[:0], upTo)
	b.set()
	sortByKey(states)
	var loop longLoop
	for _, ks := range states {
		loop.step()
		b.setState(ks)
	}
	time.Sleep(b.d.pause(b.Len()))
	return b.d.apply(b.Batch)
}

func (d *database) apply(batch *pebble.Batch) error {
	err := d.db.ApplyNoSyncWait(batch, pebble.Sync) // Apply would end the process at a failure
	if err == nil {
		err = batch.SyncWait()
	}
	d.guard.Trip(err)
	return diskError(d.guard.Fault())
}
