package saveload_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/indexedjournal"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// onDisk runs fn with a runtime on the default store, on the given file system.
func onDisk(t *testing.T, disk vfs.FS, fn func(saves saveload.Saves)) {
	store, err := indexedjournal.Open(disk, "/data", indexedjournal.Config{Memory: 1 << 20})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	rt := startOn(t, store)
	defer func() { require.NoError(t, rt.Stop(t.Context())) }()
	fn(rt.Saves())
}

func TestPowerLossAtEachFileOperationLosesNothingAcknowledged(t *testing.T) {
	type crash struct {
		disk         vfs.FS
		acknowledged int64
	}
	var (
		mu           sync.Mutex
		crashes      []crash
		acknowledged atomic.Int64
	)
	disk := crashfs.New()
	cutPower := func() {
		mu.Lock()
		defer mu.Unlock()
		sure := acknowledged.Load()
		crashes = append(crashes, crash{disk.CrashClone(vfs.CrashCloneCfg{}), sure})
	}
	watched := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			cutPower()
		}
		return nil
	}))
	const rounds = 6
	for session := range int64(2) { // the second begins by moving the log into a table
		onDisk(t, watched, func(saves saveload.Saves) {
			for round := session*rounds + 1; round <= (session+1)*rounds; round++ {
				value := strconv.FormatInt(round, 10)
				require.NoError(t, errOf(saveload.Commit(t.Context(), saves, text.Change(ana, value), text.Change(bo, value))))
				acknowledged.Store(round)
				cutPower()
			}
		})
	}
	require.Greater(t, len(crashes), 6*rounds)

	for i, c := range crashes {
		onDisk(t, c.disk, func(saves saveload.Saves) {
			var found [2]int64
			for j, slot := range []saveload.Slot{ana, bo} {
				value, _, err := text.Load(t.Context(), saves, slot)
				if err != nil {
					require.ErrorIs(t, err, saveload.ErrNotFound)
					continue
				}
				found[j], err = strconv.ParseInt(value, 10, 64)
				require.NoError(t, err)
			}
			require.Equal(t, found[0], found[1], "crash %d left half a transaction", i)
			require.Contains(t, []int64{c.acknowledged, c.acknowledged + 1}, found[0], "crash %d", i)
		})
	}
}

// fillingDisk has room until a test takes it away. The first write to fail is one of a record: if the index met the fault before
// that, in the background, the store would refuse a save without having tried to write it.
type fillingDisk struct {
	vfs.FS
	reportsFull, failsWrites atomic.Bool
	failures                 atomic.Int64
}

func newFillingDisk() *fillingDisk {
	d := new(fillingDisk)
	d.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		needsRoom := op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpFileWriteAt || op.Kind == errorfs.OpCreate
		if needsRoom && d.failsWrites.Load() && (journal.IsSegment(op.Path) || d.failures.Load() > 0) {
			d.failures.Add(1)
			return syscall.ENOSPC
		}
		return nil
	}))
	return d
}

func (d *fillingDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	if d.reportsFull.Load() {
		return vfs.DiskUsage{TotalBytes: 1 << 30, UsedBytes: 1 << 30}, nil
	}
	return vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 1 << 30}, nil
}

func TestAFullDiskIsAClearErrorAndSavingResumesWithRoom(t *testing.T) {
	disk := newFillingDisk()
	onDisk(t, disk, func(saves saveload.Saves) {
		require.NoError(t, errOf(text.Save(t.Context(), saves, ana, "previous")))
	})
	disk.reportsFull.Store(true)
	onDisk(t, disk, func(saves saveload.Saves) {
		_, err := text.Save(t.Context(), saves, ana, "no room")
		require.ErrorIs(t, err, saveload.ErrFull)
		require.ErrorContains(t, err, "ana/a")
		value, _, err := text.Load(t.Context(), saves, ana)
		require.NoError(t, err)
		require.Equal(t, "previous", value)

		disk.reportsFull.Store(false)
		require.Eventually(t, func() bool { return errOf(text.Save(t.Context(), saves, ana, "resumed")) == nil }, time.Minute, 10*time.Millisecond)
	})
}

func TestASaveThatMeetsAFullDiskMidWriteEndsOnceThereIsRoom(t *testing.T) {
	disk := newFillingDisk()
	onDisk(t, disk, func(saves saveload.Saves) {
		require.NoError(t, errOf(text.Save(t.Context(), saves, ana, "previous")))
		disk.failsWrites.Store(true)
		caught := text.SaveAsync(saves, bo, "caught")
		require.Eventually(t, func() bool {
			value, _, _ := text.Load(t.Context(), saves, ana)
			return value == "previous" && disk.failures.Load() > 1
		}, time.Minute, time.Millisecond)
		require.False(t, caught.Done(), "it may have been written, so it is neither refused nor acknowledged")

		disk.failsWrites.Store(false)
		revision, err := caught.Wait(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 1, revision)
	})
}
