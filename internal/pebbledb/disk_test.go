package pebbledb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/crashfs"
	"github.com/greenroom/greenroom/internal/diskguard"
	"github.com/greenroom/greenroom/saveload"
)

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 20*time.Second, 2*time.Millisecond)
}

func isLogSync(op errorfs.Op) bool {
	return diskguard.IsLog(op.Path) && (op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSync)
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
	disk := &sizedDisk{FS: vfs.NewMem()}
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

func TestWithNoSpaceAtAllLoadsWorkAndSavesResume(t *testing.T) {
	var full atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpFileWrite {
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
	full.Store(true)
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
	mem := vfs.NewMem()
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
	s := open(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isLogSync(op) && hold.Swap(false) {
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

// damaged returns a store with revisions "one" and "two" of a key, after harm has been done to Pebble's data.
func damaged(t *testing.T, key saveload.Key, harm func(db *pebble.DB) error) *Store {
	disk := vfs.NewMem()
	s := open(t, disk)
	require.NoError(t, commit(t.Context(), s, put(key, 0, "one"), put(slot("bo", "a"), 0, "sound")).Err)
	require.NoError(t, commit(t.Context(), s, put(key, 1, "two")).Err)
	require.NoError(t, harm(s.current.db))
	require.NoError(t, s.Close())
	s = open(t, disk)
	_, err := s.Load(t.Context(), key, 0)
	require.ErrorIs(t, err, saveload.ErrCorrupt)
	_, err = contents(t.Context(), s)
	require.ErrorIs(t, err, saveload.ErrCorrupt)
	require.ErrorContains(t, err, key.String())
	holds(t, s, key, 1, "one")
	holds(t, s, slot("bo", "a"), 0, "sound")
	return s
}

func TestADamagedRecordIsCorruptAndCanBeReplaced(t *testing.T) {
	key := slot("ana", "a")
	raw := appendRecordKey(nil, key, 1)
	for name, harm := range map[string]func(*pebble.DB) error{
		"zeroed":  func(db *pebble.DB) error { return db.Set(raw, make([]byte, 30), pebble.Sync) },
		"emptied": func(db *pebble.DB) error { return db.Set(raw, nil, pebble.Sync) },
		"altered": func(db *pebble.DB) error {
			value, closer, err := db.Get(raw)
			if err != nil {
				return err
			}
			return errors.Join(db.Set(raw, bytes.Replace(value, []byte("two"), []byte("too"), 1), pebble.Sync), closer.Close())
		},
		"lost": func(db *pebble.DB) error { return db.Delete(raw, pebble.Sync) },
	} {
		t.Run(name, func(t *testing.T) {
			s := damaged(t, key, harm)
			out := commit(t.Context(), s, saveload.Write{Key: key, Kind: saveload.WriteClaim, Expect: 2, Holder: "w"})
			require.NoError(t, out.Err)
			assert.Equal(t, []saveload.Record{{Info: saveload.Info{Revision: 2}}}, out.Records)
			w := put(key, 3, "one again")
			w.Epoch = 1
			require.NoError(t, commit(t.Context(), s, w).Err)
			holds(t, s, key, 0, "one again")
		})
	}
}

func TestAZeroedHeadIsCorruptAndNeverOverwritten(t *testing.T) {
	ctx, key := t.Context(), slot("ana", "a")
	s := damaged(t, key, func(db *pebble.DB) error { return db.Set(appendHeadKey(nil, key), make([]byte, 60), pebble.Sync) })
	_, err := s.Heads(ctx, []saveload.Key{key})
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
	out := commit(ctx, s, put(key, 0, "default"))
	assert.Equal(t, saveload.Refused, out.Verdict)
	assert.ErrorIs(t, out.Err, saveload.ErrCorrupt)
	list, err := s.List(ctx, saveload.SpaceSaves, saveload.Query{AllUsers: true, Limit: 9})
	require.NoError(t, err)
	require.Len(t, list, 2)
	assert.ErrorIs(t, list[0].Err, saveload.ErrCorrupt)

	require.NoError(t, s.Erase(ctx, "ana"))
	assert.ErrorIs(t, commit(ctx, s, put(key, 1, "late")).Err, saveload.ErrConflict)
}

// zero overwrites text with zeros in the chosen files, and returns how many held it.
func zero(t *testing.T, disk vfs.FS, text string, chosen func(name string) bool) (files int) {
	names, err := disk.List(dir)
	require.NoError(t, err)
	for _, name := range names {
		file, err := disk.Open(disk.PathJoin(dir, name))
		require.NoError(t, err)
		content, err := io.ReadAll(file)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		if chosen(name) && bytes.Contains(content, []byte(text)) {
			files++
			content = bytes.ReplaceAll(content, []byte(text), make([]byte, len(text)))
			require.NoError(t, folder{disk, dir}.write(name, bytes.NewReader(content)))
		}
	}
	return files
}

func TestZeroedBytesInAFileAreCorruptAndSavingGoesOn(t *testing.T) {
	for _, target := range []string{"precious record", "precious name"} {
		t.Run(target, func(t *testing.T) {
			disk, key := vfs.NewMem(), slot("ana", "precious name")
			for i, data := range []string{"earlier", "precious record"} {
				s := open(t, disk)
				require.NoError(t, commit(t.Context(), s, put(key, uint64(i), data)).Err)
				require.NoError(t, s.Close())
			}
			require.NotZero(t, zero(t, disk, target, diskguard.IsTable))

			s := open(t, disk)
			if target == "precious record" {
				holds(t, s, key, 1, "earlier")
			}
			for i := range uint64(100) { // enough for compactions to meet the damage
				data := strings.Repeat("x", 50_000)
				require.NoError(t, commit(t.Context(), s, put(slot("a", "a"), i, data), put(slot("bo", "a"), i, data)).Err)
			}
			_, err := s.Load(t.Context(), key, 0)
			assert.ErrorIs(t, err, saveload.ErrCorrupt)
		})
	}
}

func TestDamageInsideALogFailsOpenRatherThanDropSaves(t *testing.T) {
	disk := crashfs.New()
	s := open(t, disk)
	require.NoError(t, commit(t.Context(), s, put(slot("ana", "a"), 0, "precious")).Err)
	for i := range uint64(3) {
		require.NoError(t, commit(t.Context(), s, put(slot("bo", "a"), i, strings.Repeat("x", 40_000))).Err)
	}
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	require.Equal(t, 1, zero(t, crashed, "precious", diskguard.IsLog))
	_, err := Open(crashed, dir, small)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
}

func TestADamagedManifestFailsOpenRatherThanDropSaves(t *testing.T) {
	disk := vfs.NewMem()
	s := open(t, disk)
	require.NoError(t, commit(t.Context(), s, put(slot("ana", "precious"), 0, "x")).Err)
	require.NoError(t, s.Close())
	require.Equal(t, 1, zero(t, disk, "precious", diskguard.IsManifest))
	_, err := Open(disk, dir, small)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
}

func TestAnInterruptedErasureIsFinishedAfterARestart(t *testing.T) {
	disk := vfs.NewMem()
	s := open(t, disk)
	require.NoError(t, commit(t.Context(), s, put(slot("ana", "a"), 0, "top secret")).Err)
	err := s.Dump(t.Context(), func(saveload.Entry) error { // a dump holds the rewriting up
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		assert.ErrorContains(t, s.Erase(ctx, "ana"), "their bytes are in the files")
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
	s := open(t, vfs.NewMem())
	for i := range 3000 {
		key := slot("ana", fmt.Sprint(i))
		require.NoError(t, commit(t.Context(), s, put(key, 0, strings.Repeat("x", 1000))).Err)
		holds(t, s, key, 0, strings.Repeat("x", 1000))
	}
	assert.InDelta(t, 1000, len(s.cache.heads.items), 200)
	assert.InDelta(t, 45, len(s.cache.records.items), 15)
	assert.LessOrEqual(t, s.cache.heads.bytes+s.cache.records.bytes, small.cacheBytes())
}
