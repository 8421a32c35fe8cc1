package indexedjournal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

func segments(t *testing.T, disk vfs.FS) (count int, bytes int64) {
	names, err := disk.List(dir)
	require.NoError(t, err)
	for _, name := range names {
		if info, err := disk.Stat(disk.PathJoin(dir, name)); err == nil && journal.IsSegment(name) {
			count, bytes = count+1, bytes+info.Size()
		}
	}
	return count, bytes
}

// valueOf is different for each revision of each key.
func valueOf(key saveload.Key, revision uint64) string {
	return strings.Repeat(fmt.Sprint(key.User, key.Name, revision, " "), 100+int(revision%7)*100)
}

func TestOverwritingReusesABoundedDiskAndKeepsWhatIsSeldomWritten(t *testing.T) {
	var created atomic.Int64
	mem := crashfs.NewSteady()
	s := open(t, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpOpenDir {
			created.Add(1)
		}
		return nil
	})))
	hot, data := slot("hot", "a"), strings.Repeat("x", 20_000)
	for i := range uint64(1000) {
		cold := slot("cold", fmt.Sprint(i))
		require.NoError(t, commit(t.Context(), s, put(hot, i, data), put(cold, 0, cold.Name)).Err)
		if i%20 == 0 {
			sweepNow(s, relaxed)
			_, bytes := segments(t, mem)
			require.Less(t, bytes, 3*small.Memory)
		}
	}
	assert.Less(t, created.Load(), int64(80), "of the 160 segments that were filled")
	for i := range 1000 {
		holds(t, s, slot("cold", fmt.Sprint(i)), 0, fmt.Sprint(i))
	}
}

func TestADumpKeepsItsOwnSegmentsAndNoLaterOnes(t *testing.T) {
	disk := crashfs.NewSteady()
	s := open(t, disk)
	key := func(i int) saveload.Key { return slot("ana", fmt.Sprint(i)) }
	const keys = pageEntries + 10
	overwriteAll := func(revision uint64) {
		for i := range keys {
			require.NoError(t, commit(t.Context(), s, put(key(i), revision-1, valueOf(key(i), revision))).Err)
		}
		sweepNow(s, tight)
	}
	overwriteAll(1)
	seen := 0
	require.NoError(t, s.Dump(t.Context(), func(e saveload.Entry) error {
		for revision := uint64(2); seen == 0 && revision < 16; revision++ {
			overwriteAll(revision)
		}
		seen++
		require.Equal(t, [][]byte{[]byte(valueOf(e.Key, 1))}, e.Records)
		_, bytes := segments(t, disk)
		require.Less(t, bytes, int64(7<<20), "of the 25 MiB that were written")
		return nil
	}))
	assert.Equal(t, keys, seen)
}

func TestShortOpeningsLeaveFewFiles(t *testing.T) {
	disk := crashfs.NewSteady()
	for i := range 80 {
		s := openWithoutUpkeep(t, disk)
		require.NoError(t, commit(t.Context(), s, put(slot("ana", fmt.Sprint(i)), 0, fmt.Sprint(i))).Err)
		require.NoError(t, s.Close())
	}
	count, _ := segments(t, disk)
	assert.Less(t, count, 35)
	s := open(t, disk)
	for i := range 80 {
		holds(t, s, slot("ana", fmt.Sprint(i)), 0, fmt.Sprint(i))
	}
}

func TestWritersThatOutrunTheIndexerIndexForThemselves(t *testing.T) {
	s := open(t, crashfs.NewSteady())
	stopUpkeep(s)
	for i := range uint64(50) {
		require.NoError(t, commit(t.Context(), s, put(slot("ana", "a"), i, strings.Repeat("x", 100_000))).Err)
		require.Less(t, s.current.unindexedBytes, 2*small.Memory)
	}
	for i := range 20 {
		var writes []saveload.Write
		for j := range 100 {
			writes = append(writes, put(slot(fmt.Sprint(i), fmt.Sprint(j)), 0, "x"))
		}
		require.NoError(t, commit(t.Context(), s, writes...).Err)
		require.Less(t, len(s.cache.dirty), 600)
	}
}

// Flights overlap here, and meet sweeps, moves, evictions and readers, which the tests of single steps cannot show.
func TestPowerLossAmongManyWritersLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	const writers, keysEach, rounds = 6, 300, 2400 / stride
	mem := crashfs.New()
	s := open(t, mem)
	var acknowledged [writers * keysEach]atomic.Uint64
	key := func(i int) saveload.Key { return slot(fmt.Sprint("user", i%writers), fmt.Sprint(i)) }
	check := func(s *Store, i int, least uint64) {
		if record, err := s.Load(t.Context(), key(i), 0); least > 0 && assert.NoError(t, err) {
			assert.GreaterOrEqual(t, record.Info.Revision, least)
			assert.True(t, valueOf(key(i), record.Info.Revision) == string(record.Data), "%v has another's value", key(i))
		}
	}
	var running sync.WaitGroup
	var active atomic.Int32
	active.Store(writers)
	for writer := range writers {
		running.Go(func() {
			defer active.Add(-1)
			random := rand.New(rand.NewPCG(1, uint64(writer)))
			for round := 0; round < rounds && !t.Failed(); round++ {
				i := writer + writers*random.IntN(1+random.IntN(keysEach))
				revision := acknowledged[i].Load() + 1
				if assert.NoError(t, commit(t.Context(), s, put(key(i), revision-1, valueOf(key(i), revision))).Err) {
					acknowledged[i].Store(revision)
				}
				other := random.IntN(len(acknowledged))
				check(s, other, acknowledged[other].Load())
			}
		})
	}
	random := rand.New(rand.NewPCG(2, 0))
	for more := true; more && !t.Failed(); {
		more = active.Load() > 0
		sweepNow(s, random.IntN(2) == 0)
		var before [len(acknowledged)]uint64
		for i := range before {
			before[i] = acknowledged[i].Load()
		}
		recovered, err := Open(mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}), dir, small)
		if assert.NoError(t, err) {
			for i, least := range before {
				check(recovered, i, least)
			}
			assert.NoError(t, recovered.Close())
		}
	}
	running.Wait()
}

func TestAClaimReturnsARecordThatIsStillOnItsWayToTheDisk(t *testing.T) {
	s, key := open(t, crashfs.NewSteady()), slot("ana", "a")
	require.NoError(t, commit(t.Context(), s, put(key, 0, "one")).Err)
	outs := s.Commit(t.Context(), []saveload.Txn{
		{ID: saveload.WriteID{1}, Writes: []saveload.Write{put(key, 1, "two")}},
		{ID: saveload.WriteID{2}, Writes: []saveload.Write{{Key: key, Kind: saveload.WriteTouch, Expect: 2}}},
		{ID: saveload.WriteID{3}, Writes: []saveload.Write{{Key: key, Kind: saveload.WriteClaim, Expect: 3, Holder: "w"}}},
	})
	require.NoError(t, outs[2].Err)
	assert.Equal(t, "two", string(outs[2].Records[0].Data))
}

func TestSweepsComeToRestWhenHeadsOutweighRecords(t *testing.T) {
	s := open(t, crashfs.NewSteady())
	stopUpkeep(s)
	for revision := range uint64(20) {
		var writes []saveload.Write
		for i := range 200 {
			w := put(slot("ana", fmt.Sprint(i)), revision, "x")
			w.History = 20
			writes = append(writes, w)
		}
		require.NoError(t, commit(t.Context(), s, writes...).Err)
	}
	for _, how := range []strictness{relaxed, tight} {
		for sweeps, before := 0, uint64(0); s.current.durable.Load() != before; sweeps++ {
			require.Less(t, sweeps, 20)
			before = s.current.durable.Load()
			_, err := s.sweep(t.Context(), s.current, how)
			require.NoError(t, err)
		}
	}
}

func TestAnUnreadableRecordKeepsOnlyItsOwnSegment(t *testing.T) {
	var failing atomic.Bool
	mem := crashfs.NewSteady()
	s := open(t, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing.Load() && op.Kind == errorfs.OpFileReadAt && strings.HasSuffix(op.Path, "000001.records") {
			return syscall.EIO
		}
		return nil
	})))
	stopUpkeep(s)
	for i := range uint64(20) {
		require.NoError(t, commit(t.Context(), s, put(slot("hot", "a"), i, strings.Repeat("x", 100_000)), put(slot("cold", fmt.Sprint(i)), 0, "x")).Err)
	}
	failing.Store(true)
	_, err := s.sweep(t.Context(), s.current, tight)
	assert.ErrorIs(t, err, syscall.EIO)
	require.NoError(t, s.current.journal.Trim(0))
	count, _ := segments(t, mem)
	assert.Less(t, count, 5)
	failing.Store(false)
	holds(t, s, slot("cold", "0"), 0, "x")
}

func TestASweepDuringADumpLeavesTheReserveAlone(t *testing.T) {
	disk := &sizedDisk{FS: crashfs.NewSteady()}
	disk.capacity.Store(1 << 30)
	s := openWithoutUpkeep(t, disk)
	for i := range uint64(20) {
		data := strings.Repeat("x", 50_000)
		require.NoError(t, commit(t.Context(), s, put(slot("hot", "a"), i, data), put(slot("cold", fmt.Sprint(i)), 0, data)).Err)
	}
	_, before := segments(t, disk)
	s.config.DiskReserve = 1 << 30
	require.NoError(t, s.Dump(t.Context(), func(saveload.Entry) error {
		_, err := s.sweep(t.Context(), s.current, tight)
		return err
	}))
	_, after := segments(t, disk)
	assert.Equal(t, before, after)
}

func TestADumpOutlastsTheErasureOfAllThatIsInASegment(t *testing.T) {
	s := open(t, crashfs.NewSteady())
	stopUpkeep(s)
	var writes []saveload.Write
	for i := range pageEntries {
		writes = append(writes, put(slot("ana", fmt.Sprint(i)), 0, "x"))
	}
	for _, writes := range [][]saveload.Write{{put(slot("zed", "a"), 0, strings.Repeat("z", 128_000))}, writes} {
		require.NoError(t, commit(t.Context(), s, writes...).Err)
	}
	require.NoError(t, s.index(s.current))
	var last saveload.Entry
	require.NoError(t, s.Dump(t.Context(), func(e saveload.Entry) error {
		if last.Records == nil {
			require.NoError(t, s.removeUser(t.Context(), "zed"))
			s.sweepIfDue(t.Context())
			require.NoError(t, s.current.journal.Trim(0))
		}
		last = e
		return nil
	}))
	assert.Equal(t, "zed", last.Key.User)
}

func TestAnErasureTakesWhatACrashLeftHalfWritten(t *testing.T) {
	mem := crashfs.New()
	s := openWithoutUpkeep(t, mem)
	require.NoError(t, commit(t.Context(), s, put(slot("bo", "a"), 0, "stays")).Err)
	require.NoError(t, commit(t.Context(), s, put(slot("ana", "a"), 0, "top secret, and a torn end")).Err)
	crashed := mem.CrashClone(vfs.CrashCloneCfg{})
	require.Equal(t, 1, zero(t, crashed, "torn end", journal.IsSegment))
	require.NoError(t, folder{crashed, dir}.write(spareFile, strings.NewReader("top secret")))
	s = open(t, crashed)
	require.NoError(t, s.Erase(t.Context(), "ana"))
	holds(t, s, slot("bo", "a"), 0, "stays")
	require.NoError(t, s.Close())
	assert.Zero(t, zero(t, crashed, "top secret", func(string) bool { return true }))
}

func TestASmallStoreThatIsWrittenHardStaysSmallWithTheDefaultMemory(t *testing.T) {
	t.Parallel()
	disk := crashfs.NewSteady()
	s, err := Open(disk, dir, Config{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	stopUpkeep(s)
	data := strings.Repeat("x", 40_000)
	for i := range uint64(600) {
		require.NoError(t, commit(t.Context(), s, put(slot("ana", fmt.Sprint(i%10)), i/10, data)).Err)
		require.NoError(t, s.index(s.current))
		if i%20 == 0 {
			_, err := s.sweep(t.Context(), s.current, relaxed)
			require.NoError(t, err)
		}
	}
	_, journalBytes := segments(t, disk)
	assert.Less(t, journalBytes, int64(7<<20))
	assert.Less(t, s.current.db.Metrics().WAL.Size, uint64(600<<10))
}
