package indexedjournal

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/internal/store/storecopy"
	"github.com/greenroom/greenroom/saveload"
)

// values returns the kept revisions of every key that holds any.
func values(t *testing.T, s saveload.Store) map[saveload.Key]string {
	all := map[saveload.Key]string{}
	require.NoError(t, s.Dump(t.Context(), func(e saveload.Entry) error {
		if len(e.Records) > 0 {
			all[e.Key] = fmt.Sprintf("%d %s", e.Head.Revision, e.Records)
		}
		return nil
	}))
	return all
}

func userKey(i int) saveload.Key { return slot(fmt.Sprintf("user-%04d", i), "save") }

// wornStore leaves a closed store in which every fifth key is deleted. The segments of those deletes have been swept,
// and the segments that have the deleted values have not.
func wornStore(t *testing.T, disk vfs.FS, keys int) (want map[saveload.Key]string) {
	s := openWithoutUpkeep(t, disk)
	var puts, deletes []saveload.Write
	for i := range keys {
		puts = append(puts, put(userKey(i), 0, strings.Repeat(fmt.Sprint("value ", i, ";"), 200)))
		if i%5 == 0 {
			deletes = append(deletes, saveload.Write{Key: userKey(i), Kind: saveload.WriteDelete, Expect: 1})
		}
	}
	for _, writes := range append(slices.Collect(slices.Chunk(puts, 10)), nil, deletes) {
		if writes == nil {
			s.current.journal.EndSegment()
		} else {
			require.NoError(t, commit(t.Context(), s, writes...).Err)
		}
	}
	for i := range uint64(60) {
		require.NoError(t, commit(t.Context(), s, put(slot("hot", "a"), i, strings.Repeat("x", 25_000))).Err)
	}
	for more := true; more; {
		var err error
		more, err = s.sweep(t.Context(), s.current, relaxed)
		require.NoError(t, err)
	}
	want = values(t, s)
	require.NoError(t, s.current.compact(t.Context()))
	require.NoError(t, s.Close())
	return want
}

// changeFiles rewrites the chosen files, or removes those for which it gets nil.
func changeFiles(t *testing.T, disk vfs.FS, chosen func(string) bool, how func([]byte) []byte) {
	f := folder{disk, dir}
	names, err := disk.List(dir)
	require.NoError(t, err)
	names = slices.DeleteFunc(names, func(name string) bool { return !chosen(name) })
	require.NotEmpty(t, names)
	for _, name := range names {
		content, err := f.read(name, math.MaxInt64)
		require.NoError(t, err)
		if content = how(content); content == nil {
			require.NoError(t, disk.Remove(f.path(name)))
		} else {
			require.NoError(t, f.write(name, bytes.NewReader(content)))
		}
	}
	require.NoError(t, f.sync())
}

func flipAt(shares ...float64) func([]byte) []byte {
	return func(content []byte) []byte {
		for _, share := range shares {
			content[int(share*float64(len(content)))] ^= 1
		}
		return content
	}
}

func remove([]byte) []byte        { return nil }
func halve(content []byte) []byte { return content[:len(content)/2] }

func isIndexFile(name string) bool {
	return diskguard.IsTable(name) || diskguard.IsLog(name) || diskguard.IsManifest(name)
}

func readFolder(t *testing.T, f folder) map[string]string {
	names, err := f.fs.List(f.dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == lockFile }) {
		content, err := f.read(name, math.MaxInt64)
		require.NoError(t, err)
		files[name] = string(content)
	}
	return files
}

func repair(t *testing.T, disk vfs.FS) *Repaired {
	report, err := Repair(t.Context(), disk, dir)
	require.NoError(t, err)
	return report
}

func TestARepairGivesBackEveryValueAndNoDeletedOne(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]struct {
		files func(string) bool
		how   func([]byte) []byte
	}{
		"a flipped bit":       {diskguard.IsTable, flipAt(0.5)},
		"several":             {diskguard.IsTable, flipAt(0.2, 0.5, 0.8)},
		"the position":        {diskguard.IsTable, flipAt(0.01)},
		"a table cut short":   {diskguard.IsTable, halve},
		"a missing table":     {diskguard.IsTable, remove},
		"a damaged manifest":  {diskguard.IsManifest, halve},
		"no index whatsoever": {isIndexFile, remove},
	} {
		t.Run(name, func(t *testing.T) {
			disk := crashfs.NewSteady()
			want := wornStore(t, disk, 500)
			changeFiles(t, disk, harm.files, harm.how)
			before := readFolder(t, folder{disk, dir})
			s, err := Open(disk, dir, Config{ReadOnly: true})
			if err == nil {
				_, err = contents(t.Context(), s)
				require.NoError(t, s.Close())
			}
			require.ErrorIs(t, err, saveload.ErrCorrupt)
			assert.ErrorContains(t, err, "saves repair")
			assert.NotContains(t, err.Error(), "carrier")

			report := repair(t, disk)
			assert.Empty(t, report.Lost)
			assert.Empty(t, report.Unsure)
			assert.Equal(t, len(want), report.Slots)
			assert.Equal(t, name == "the position", report.FromJournal == 0)
			assert.True(t, assert.ObjectsAreEqual(before, readFolder(t, folder{disk, report.DamagedFiles})), "the damaged files have changed")
			assert.False(t, repair(t, disk).Rebuilt)
			s = open(t, disk)
			require.True(t, assert.ObjectsAreEqual(want, values(t, s)))
			heads, err := s.Heads(t.Context(), []saveload.Key{userKey(250)})
			require.NoError(t, err)
			assert.EqualValues(t, 2, heads[0].Revision, "a deleted key keeps its head")
		})
	}
}

func TestARepairWritesADamagedMarkerAnew(t *testing.T) {
	for name, how := range map[string]func([]byte) []byte{"flipped": flipAt(0.2), "halved": halve, "removed": remove} {
		t.Run(name, func(t *testing.T) {
			disk := crashfs.NewSteady()
			want := wornStore(t, disk, 20)
			changeFiles(t, disk, func(name string) bool { return name == markerFile }, how)
			_, err := Open(disk, dir, Config{})
			require.ErrorIs(t, err, saveload.ErrCorrupt)
			require.ErrorContains(t, err, "greenroom saves repair")

			assert.Equal(t, &Repaired{MarkerRewritten: true}, repair(t, disk))
			assert.Equal(t, want, values(t, open(t, disk)))
		})
	}
}

func TestARepairSaysWhenNothingShowsThatTheJournalIsComplete(t *testing.T) {
	disk := crashfs.NewSteady()
	wornStore(t, disk, 20)
	changeFiles(t, disk, isIndexFile, remove)
	assert.True(t, repair(t, disk).JournalUnchecked)

	disk = crashfs.NewSteady()
	wornStore(t, disk, 1000)
	changeFiles(t, disk, diskguard.IsTable, flipAt(0.5))
	report := repair(t, disk)
	assert.True(t, report.Rebuilt)
	assert.False(t, report.JournalUnchecked)
}

func TestABackupCanBeRepaired(t *testing.T) {
	original, disk := crashfs.NewSteady(), crashfs.NewSteady()
	want := wornStore(t, original, 50)
	backup := open(t, disk)
	require.NoError(t, storecopy.Copy(t.Context(), open(t, original), backup, nil))
	require.NoError(t, backup.Close())
	changeFiles(t, disk, isIndexFile, remove)
	assert.Empty(t, repair(t, disk).Lost)
	assert.Equal(t, want, values(t, open(t, disk)))
}

func TestARepairNamesADamagedRecordAndKeepsItsNeighbours(t *testing.T) {
	disk := crashfs.NewSteady()
	want := wornStore(t, disk, 50)
	require.Equal(t, 1, zero(t, disk, "value 21;", journal.IsSegment))
	changeFiles(t, disk, isIndexFile, remove)
	report, key := repair(t, disk), userKey(21)
	assert.Equal(t, []Damage{{&key, 1, "its record is damaged or missing"}}, report.Lost)
	want[key] = "1 []"
	assert.Equal(t, want, values(t, open(t, disk)))
}

func TestARepairLeavesOutWhatADamagedFrameMayHaveDeleted(t *testing.T) {
	const salt, stamp, summary, secondFrame = 10, 20, 52, 4096
	deletion := saveload.Write{Key: userKey(1), Kind: saveload.WriteDelete, Expect: 1}
	first, last := []saveload.Write{deletion}, []saveload.Write{put(userKey(1), 1, "deleted"), deletion}
	last[1].Expect = 2
	for name, harm := range map[string]struct {
		segment []saveload.Write
		offset  int
	}{
		"its header":                   {append(first, put(userKey(2), 0, "later")), stamp},
		"its summary":                  {append(first, put(userKey(2), 0, "later")), summary},
		"the header of a file's only":  {first, stamp},
		"the stamp of a file's last":   {last, secondFrame + stamp},
		"the salt of a file's last":    {last, secondFrame + salt},
		"the summary of a file's last": {last, secondFrame + summary},
	} {
		t.Run(name, func(t *testing.T) {
			disk := crashfs.NewSteady()
			for _, writes := range [][]saveload.Write{{put(userKey(1), 0, "deleted")}, harm.segment} {
				s := openWithoutUpkeep(t, disk) // a sweep would remove the segment with the deleted value
				for _, w := range writes {
					require.NoError(t, commit(t.Context(), s, w).Err)
				}
				require.NoError(t, s.Close())
			}
			changeFiles(t, disk, func(name string) bool { return name == "000002.records" }, func(b []byte) []byte { b[harm.offset] ^= 1; return b })
			changeFiles(t, disk, isIndexFile, remove)
			report := repair(t, disk)
			assert.Equal(t, []saveload.Key{userKey(1)}, report.Unsure)
			want := map[saveload.Key]string{}
			if harm.segment[len(harm.segment)-1].Key == userKey(2) {
				want[userKey(2)] = "1 [later]"
			}
			assert.Equal(t, want, values(t, open(t, disk)))
			unsure, err := Open(disk, report.UnsureStore, small)
			require.NoError(t, err)
			holds(t, unsure, userKey(1), 0, "deleted")
			require.NoError(t, unsure.Close())
		})
	}
}

// forgetTombstones leaves a store as a version without them does: its places are empty, and the next sweep drops them.
func forgetTombstones(t *testing.T, s *Store, keys ...saveload.Key) {
	require.NoError(t, s.writeAlone(s.current, 0, func(v *view, _ *flight, batch *indexBatch) error {
		for _, key := range keys {
			old, err := s.current.state(v, key)
			require.NoError(t, err)
			batch.setState(keyState{key, &state{Head: old.Head}})
		}
		return nil
	}))
	require.NoError(t, s.folder.fs.Remove(s.folder.path(tombstonesFile)))
}

func TestADeleteThatAnEarlierVersionSweptAwayIsNotUndone(t *testing.T) {
	for _, upgraded := range []bool{false, true} {
		disk, kept, deleted := crashfs.NewSteady(), userKey(1), userKey(2)
		s := openWithoutUpkeep(t, disk)
		require.NoError(t, commit(t.Context(), s, put(kept, 0, strings.Repeat("k", 30_000)), put(deleted, 0, "deleted")).Err)
		s.current.journal.EndSegment()
		require.NoError(t, commit(t.Context(), s, saveload.Write{Key: deleted, Kind: saveload.WriteDelete, Expect: 1}).Err)
		s.current.journal.EndSegment()
		forgetTombstones(t, s, deleted)
		_, err := s.sweep(t.Context(), s.current, relaxed)
		require.NoError(t, err)
		require.NoError(t, s.Close())
		if upgraded {
			require.NoError(t, open(t, disk).Close())
		}
		changeFiles(t, disk, isIndexFile, remove)
		report, now := repair(t, disk), values(t, open(t, disk))
		assert.NotContains(t, now, deleted)
		if upgraded {
			assert.Empty(t, report.Unsure)
			assert.Contains(t, now, kept)
		} else {
			assert.Equal(t, []saveload.Key{kept, deleted}, report.Unsure)
		}
	}
}

func TestARepairDoesNotUndoAnUnfinishedErasure(t *testing.T) {
	for name, harm := range map[string]func([]byte) []byte{"a flipped bit": flipAt(0.5), "no index": remove} {
		t.Run(name, func(t *testing.T) {
			disk := crashfs.NewSteady()
			want := wornStore(t, disk, 500)
			s := openWithoutUpkeep(t, disk)
			for i := 1; i < 500; i += 10 {
				require.NoError(t, s.removeUser(t.Context(), userKey(i).User))
				delete(want, userKey(i))
			}
			require.NoError(t, s.current.compact(t.Context()))
			require.NoError(t, s.Close())
			changeFiles(t, disk, diskguard.IsTable, harm)
			assert.True(t, repair(t, disk).Erasing)
			assert.True(t, assert.ObjectsAreEqual(want, values(t, open(t, disk))))
		})
	}
}

func TestARepairMakesUpADamagedHead(t *testing.T) {
	disk, key := crashfs.NewSteady(), userKey(1)
	s := open(t, disk)
	for i, data := range []string{"one", "two"} {
		require.NoError(t, commit(t.Context(), s, put(key, uint64(i), data)).Err)
	}
	require.NoError(t, s.index(s.current))
	require.NoError(t, s.current.db.Set(appendKey(nil, key, headTag), make([]byte, 60), pebble.Sync))
	require.NoError(t, s.Close())
	s = open(t, disk)
	require.NoError(t, s.Erase(t.Context(), "bo")) // which leaves no summary with the head
	require.NoError(t, s.Close())
	assert.Empty(t, repair(t, disk).Lost)
	assert.Equal(t, map[saveload.Key]string{key: "2 [two one]"}, values(t, open(t, disk)))
}

func TestARepairAfterACrashHasWhatWasNotIndexed(t *testing.T) {
	disk := crashfs.New()
	wornStore(t, disk, 500)
	s := openWithoutUpkeep(t, disk)
	require.NoError(t, commit(t.Context(), s, put(userKey(1), 1, "newer"), saveload.Write{Key: userKey(2), Kind: saveload.WriteDelete, Expect: 1}).Err)
	want := values(t, s)
	for _, harm := range []func([]byte) []byte{flipAt(0.5), flipAt(0.01), remove} {
		crashed := disk.CrashClone(vfs.CrashCloneCfg{})
		changeFiles(t, crashed, diskguard.IsTable, harm)
		repair(t, crashed)
		assert.True(t, assert.ObjectsAreEqual(want, values(t, open(t, crashed))))
	}
}

func TestARepairOfAnIndexThatIsOlderThanItsJournalKeepsTheLaterWrites(t *testing.T) {
	disk := crashfs.NewSteady()
	s := open(t, disk)
	require.NoError(t, commit(t.Context(), s, put(userKey(1), 0, "kept"), put(userKey(2), 0, "deleted")).Err)
	require.NoError(t, s.Close())
	older := readFolder(t, s.folder)
	s = openWithoutUpkeep(t, disk)
	require.NoError(t, commit(t.Context(), s, saveload.Write{Key: userKey(2), Kind: saveload.WriteDelete, Expect: 1}).Err)
	require.NoError(t, s.Close())
	ofIndex := func(name string) bool { return isStoreFile(name) && !journal.IsSegment(name) && name != tombstonesFile }
	changeFiles(t, disk, ofIndex, remove)
	for name, content := range older {
		if ofIndex(name) {
			require.NoError(t, s.folder.write(name, strings.NewReader(content)))
		}
	}
	assert.Empty(t, repair(t, disk).Lost)
	assert.Equal(t, map[saveload.Key]string{userKey(1): "1 [kept]"}, values(t, open(t, disk)))
}

func TestARepairThatIsCutShortAtAnyStepCanBeRunAgain(t *testing.T) {
	t.Parallel()
	mem := crashfs.New()
	want := wornStore(t, mem, 20)
	changeFiles(t, mem, diskguard.IsTable, halve)
	before := readFolder(t, folder{mem, dir})
	clones := make(chan *vfs.MemFS, 10_000)
	repair(t, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		// The writes of the draft are all alike to a repair, which discards them.
		alike := strings.Contains(op.Path, "/"+draftFolder+"/") && op.Kind != errorfs.OpRename
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && (!alike || op.Kind == errorfs.OpFileWriteAt) {
			for _, percent := range []int{0, 100} { // a loss of power, and a killed process
				clones <- mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rand.New(rand.NewPCG(1, 2))})
			}
		}
		return nil
	})))
	close(clones)
	require.Greater(t, len(clones), 60)
	seen := seenCrashes{}
	defer func() { assert.Greater(t, len(seen), 20) }()
	for disk := range clones {
		if !seen.isNew(t, disk, 0) {
			continue
		}
		if s, err := Open(disk, dir, Config{ReadOnly: true}); err == nil {
			require.Equal(t, want, values(t, s))
			require.NoError(t, s.Close())
		} else {
			require.ErrorIs(t, err, saveload.ErrCorrupt)
		}
		repair(t, disk)
		s := open(t, disk)
		require.Equal(t, want, values(t, s))
		require.NoError(t, s.Close())
		require.Equal(t, before, readFolder(t, folder{disk, dir + ".damaged-1/files"}))
	}
}

func TestAnErasureSaysWhenARepairHasLeftFilesInTheFolder(t *testing.T) {
	mem := crashfs.NewSteady()
	wornStore(t, mem, 20)
	changeFiles(t, mem, isIndexFile, remove)
	report := repair(t, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasPrefix(op.Path, dir+".") {
			return fs.ErrPermission
		}
		return nil
	})))
	assert.Equal(t, dir+"/damaged-1/files", report.DamagedFiles)
	s := open(t, mem)
	assert.ErrorContains(t, s.Erase(t.Context(), userKey(1).User), "damaged-1")
	require.NoError(t, mem.RemoveAll(dir+"/damaged-1"))
	assert.NoError(t, s.Erase(t.Context(), userKey(1).User))
}

func TestReadingPassesOverJustTheKeysThatDoNotLoad(t *testing.T) {
	disk := crashfs.NewSteady()
	want := wornStore(t, disk, 500)
	changeFiles(t, disk, diskguard.IsTable, flipAt(0.3, 0.7))
	parts := map[string]bool{}
	s, err := OpenSnapshot(disk, dir, func(d Damage) { parts[d.String()] = true })
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	all := len(want)
	maps.DeleteFunc(want, func(key saveload.Key, _ string) bool {
		_, err := s.Load(t.Context(), key, 0)
		return err != nil
	})
	require.Less(t, len(want), all)
	list, err := s.List(t.Context(), saveload.SpaceSaves, saveload.Query{AllUsers: true, Limit: 1000})
	require.NoError(t, err)
	assert.InDelta(t, len(want), len(list), 2) // a head may be readable without its places
	assert.Len(t, parts, 2)
	assert.True(t, assert.ObjectsAreEqual(want, values(t, s)))
}

func TestATableThatIsCutShortWhileOpenIsCorrupt(t *testing.T) {
	disk := crashfs.NewSteady()
	wornStore(t, disk, 500)
	var cut atomic.Bool
	s := open(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if cut.Load() && op.Kind == errorfs.OpFileReadAt && diskguard.IsTable(op.Path) {
			return io.EOF
		}
		return nil
	})))
	cut.Store(true)
	_, err := s.Load(t.Context(), userKey(251), 0)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
}
