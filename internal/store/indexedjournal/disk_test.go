package indexedjournal

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 20*time.Second, 2*time.Millisecond)
}

func isJournalSync(op errorfs.Op) bool {
	return journal.IsSegment(op.Path) && (op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSync)
}

// sizedDisk reports its capacity less its files as free. It enforces nothing.
type sizedDisk struct {
	vfs.FS
	capacity atomic.Int64
}

func (d *sizedDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	free := d.capacity.Load()
	names, err := d.List(dir)
	for _, name := range names {
		if info, err := d.Stat(d.PathJoin(dir, name)); err == nil {
			free -= info.Size()
		}
	}
	return vfs.DiskUsage{TotalBytes: uint64(d.capacity.Load()), AvailBytes: uint64(max(free, 0))}, err
}

func TestAtTheReserveSavesAreRefusedUntilDeletesMakeRoom(t *testing.T) {
	disk := &sizedDisk{FS: crashfs.NewSteady()}
	disk.capacity.Store(16 << 20)
	s, data := open(t, disk), strings.Repeat("x", 100_000)
	key := func(i int) saveload.Key { return slot("ana", fmt.Sprint(i)) }
	saved := 0
	for ; commit(t.Context(), s, put(key(saved), 0, data)).Err == nil; saved++ {
		require.Less(t, saved, 160)
	}
	disk.capacity.Store(12 << 20)
	out := commit(t.Context(), s, put(key(0), 1, data))
	assert.Equal(t, saveload.Refused, out.Verdict)
	assert.ErrorIs(t, out.Err, saveload.ErrFull)
	assert.NoError(t, commit(t.Context(), s, put(key(0), 0, data)).Err, "a resent save that was made is still known")
	holds(t, s, key(0), 0, data)

	for i := 1; i < saved; i++ {
		require.NoError(t, commit(t.Context(), s, saveload.Write{Key: key(i), Kind: saveload.WriteDelete, Expect: 1}).Err)
	}
	eventually(t, func() bool { return commit(t.Context(), s, put(key(0), 1, data)).Err == nil })
}

func TestOnAFullDiskTheNextSavesGetTheRoomOfScatteredDeletes(t *testing.T) {
	for _, every := range []int{5, 15} {
		disk := &sizedDisk{FS: crashfs.NewSteady()}
		disk.capacity.Store(40 << 20)
		s, err := Open(disk, dir, Config{Memory: 32 << 20})
		require.NoError(t, err)
		data, next := strings.Repeat("x", 32<<10-200), 0
		fill := func() (saved int) {
			for ; commit(t.Context(), s, put(slot("ana", fmt.Sprint(next)), 0, data)).Err == nil; next++ {
				saved++
			}
			return saved
		}
		deleted := 0
		for i := range fill() / every {
			require.NoError(t, commit(t.Context(), s, saveload.Write{Key: slot("ana", fmt.Sprint(i*every)), Kind: saveload.WriteDelete, Expect: 1}).Err)
			deleted++
		}
		assert.Greater(t, fill(), deleted*3/4, "after deleting %d", deleted)
		require.NoError(t, s.Close())
	}
}

// Each delete writes a frame, which may be larger than the save that it removes.
func TestDeletingSmallSavesFromAFullDiskLeavesSweepsRoomToWork(t *testing.T) {
	t.Parallel()
	disk := &sizedDisk{FS: crashfs.NewSteady()}
	disk.capacity.Store(8 << 20)
	s, err := Open(disk, dir, Config{Memory: 1 << 20})
	require.NoError(t, err)
	data, next := strings.Repeat("x", 2<<10), 0
	fill := func() (saved int) {
		for {
			var writes []saveload.Write
			for i := range 10 {
				writes = append(writes, put(slot("ana", fmt.Sprint(next+i)), 0, data))
			}
			if commit(t.Context(), s, writes...).Err != nil {
				return saved
			}
			next, saved = next+len(writes), saved+len(writes)
		}
	}
	deletes := fill() / 5
	for i := range deletes {
		require.NoError(t, commit(t.Context(), s, saveload.Write{Key: slot("ana", fmt.Sprint(i*5)), Kind: saveload.WriteDelete, Expect: 1}).Err)
		require.Positive(t, s.freeBytes(), "the disk is out of space after %d deletes of %d", i+1, deletes)
	}
	require.NoError(t, s.Close())
}

func TestTheDefaultReserveHasRoomForASecondCopyOfTheIndex(t *testing.T) {
	t.Parallel()
	disk := &sizedDisk{FS: crashfs.NewSteady()}
	disk.capacity.Store(6 << 20)
	s, err := Open(disk, dir, Config{Memory: 1 << 20})
	require.NoError(t, err)
	saveTinyValues(t, s)
	require.NoError(t, s.current.compact(t.Context()))
	index := s.current.tableBytes()
	require.Greater(t, index, disk.capacity.Load()/10)
	require.NoError(t, s.Close())
	assert.Greater(t, s.freeBytes(), index)
}

// saveTinyValues fills the disk, and the index most of all.
func saveTinyValues(t *testing.T, s *Store) {
	for next := 0; ; next += 100 {
		var writes []saveload.Write
		for i := range 100 {
			writes = append(writes, put(slot("ana", fmt.Sprint(next+i)), 0, "x"))
		}
		if err := commit(t.Context(), s, writes...).Err; err != nil {
			require.ErrorIs(t, err, saveload.ErrFull)
			return
		}
	}
}

func TestWithNoSpaceAtAllLoadsWorkAndSavesResume(t *testing.T) {
	// At first only the journal finds the disk full. If a write of Pebble's came before, the store would refuse the save.
	var journalFull, full atomic.Bool
	disk := errorfs.Wrap(crashfs.NewSteady(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind != errorfs.OpFileWrite && op.Kind != errorfs.OpFileWriteAt {
			return nil
		}
		if journal.IsSegment(op.Path) && journalFull.Swap(false) {
			full.Store(true)
		}
		if full.Load() {
			return syscall.ENOSPC
		}
		return nil
	}))
	s, key := open(t, disk), slot("ana", "a")
	require.NoError(t, commit(t.Context(), s, saveload.Write{Key: key, Kind: saveload.WriteClaim, Holder: "w"}).Err)
	first, second := put(key, 1, "one"), put(key, 2, "two")
	first.Epoch, second.Epoch = 1, 1
	require.NoError(t, commit(t.Context(), s, first).Err)

	refuses := func(w saveload.Write, verdict saveload.Verdict, kept string) {
		out := commit(t.Context(), s, w)
		assert.Equal(t, verdict, out.Verdict)
		assert.ErrorIs(t, out.Err, saveload.ErrFull)
		holds(t, s, key, 0, kept)
	}
	journalFull.Store(true)
	refuses(second, saveload.Unknown, "one")
	refuses(second, saveload.Refused, "one")
	full.Store(false)
	eventually(t, func() bool { return commit(t.Context(), s, second).Err == nil }) // so the claim outlived the recovery

	require.NoError(t, s.Close())
	full.Store(true)
	s = open(t, disk)
	refuses(put(key, 3, "three"), saveload.Refused, "two")
	full.Store(false)
	eventually(t, func() bool { return commit(t.Context(), s, put(key, 3, "three")).Err == nil })
}

func TestAnUnwritableFolderIsNamedAsSuch(t *testing.T) {
	mem := crashfs.NewSteady()
	require.NoError(t, mem.MkdirAll(dir, 0o500))
	_, err := Open(errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpMkdirAll {
			return &fs.PathError{Op: "open", Path: op.Path, Err: syscall.EACCES}
		}
		return nil
	})), dir, small)
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "not writable")
}

func TestAWriteIsUnseenUntilItsSyncEnds(t *testing.T) {
	var hold atomic.Bool
	syncing, release := make(chan struct{}), make(chan struct{})
	s := open(t, errorfs.Wrap(crashfs.NewSteady(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isJournalSync(op) && hold.Swap(false) {
			close(syncing)
			<-release
		}
		return nil
	})))
	ctx, old, fresh := t.Context(), slot("ana", "old"), slot("ana", "new")
	require.NoError(t, commit(ctx, s, put(old, 0, "one")).Err)
	before, err := contents(ctx, s)
	require.NoError(t, err)

	hold.Store(true)
	outs := make(chan saveload.Outcome, 2)
	send := func() { outs <- commit(ctx, s, put(old, 1, "two"), put(fresh, 0, "two")) }
	go send()
	<-syncing
	go send() // a copy must not be answered from the first one's unsynced state
	eventually(t, func() bool {
		s.writeMu.Lock()
		defer s.writeMu.Unlock()
		return len(s.current.flights) == 2
	})
	record, _ := s.Load(ctx, old, 0)
	heads, _ := s.Heads(ctx, []saveload.Key{fresh})
	list, _ := s.List(ctx, saveload.SpaceSaves, saveload.Query{User: "ana", Limit: 9})
	during, _ := contents(ctx, s)
	assert.Equal(t, "one", string(record.Data))
	assert.Equal(t, []saveload.Head{{}}, heads)
	assert.Len(t, list, 1)
	assert.Equal(t, before, during)
	assert.Empty(t, outs)

	close(release)
	require.NoError(t, (<-outs).Err)
	require.NoError(t, (<-outs).Err)
	holds(t, s, old, 0, "two")
}

func TestAnInterruptedErasureIsFinishedAfterARestart(t *testing.T) {
	disk := crashfs.NewSteady()
	s := open(t, disk)
	require.NoError(t, commit(t.Context(), s, put(slot("ana", "a"), 0, "top secret")).Err)
	err := s.Dump(t.Context(), func(saveload.Entry) error { // a dump holds the rewriting up
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		erased := make(chan error, 1)
		go func() { erased <- s.Erase(ctx, "ana") }()
		eventually(t, func() bool { return s.erasures.Load() == 1 })
		cancel()
		assert.ErrorContains(t, <-erased, "their bytes are in the files")
		return s.Close()
	})
	require.NoError(t, err)

	s = open(t, disk)
	eventually(t, func() bool { return s.scrubbed.Load() == 1 })
	require.NoError(t, s.Close())
	assert.Zero(t, zero(t, disk, "top secret", func(string) bool { return true }))
	assert.Zero(t, open(t, disk).erasures.Load())
}

func TestTheCacheKeepsToItsBudget(t *testing.T) {
	s := open(t, crashfs.NewSteady())
	for i := range 3000 {
		key := slot("ana", fmt.Sprint(i))
		require.NoError(t, commit(t.Context(), s, put(key, 0, strings.Repeat("x", 1000))).Err)
		holds(t, s, key, 0, strings.Repeat("x", 1000))
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	assert.InDelta(t, 1100, len(s.cache.entries), 200)
	assert.InDelta(t, 65, len(s.cache.records), 20)
	assert.LessOrEqual(t, s.cache.entriesBytes+s.cache.recordBytes, small.cacheBytes())
}
