package indexedjournal

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// damaged returns a store with revisions "one" and "two" of a key, after harm has been done to its closed folder. The
// second revision is alone in the second segment.
func damaged(t *testing.T, key saveload.Key, harm func(*testing.T, vfs.FS)) *Store {
	disk := crashfs.NewSteady()
	for _, writes := range [][]saveload.Write{{put(key, 0, "one"), put(slot("bo", "a"), 0, "sound")}, {put(key, 1, "two")}} {
		s := openWithoutUpkeep(t, disk)
		require.NoError(t, commit(t.Context(), s, writes...).Err)
		require.NoError(t, s.Close())
	}
	harm(t, disk)
	s := open(t, disk)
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
	const second = "000002.records"
	for name, harm := range map[string]func(*testing.T, vfs.FS){
		"zeroed": func(t *testing.T, disk vfs.FS) { require.Equal(t, 1, zero(t, disk, "two", journal.IsSegment)) },
		"cut short": func(t *testing.T, disk vfs.FS) {
			require.NoError(t, folder{disk, dir}.write(second, strings.NewReader(strings.Repeat("x", 50))))
		},
		"lost": func(t *testing.T, disk vfs.FS) { require.NoError(t, disk.Remove(disk.PathJoin(dir, second))) },
		"another's": func(t *testing.T, disk vfs.FS) {
			first, err := folder{disk, dir}.read("000001.records", 1<<20)
			require.NoError(t, err)
			require.NoError(t, folder{disk, dir}.write(second, bytes.NewReader(first)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := damaged(t, key, harm)
			require.NoError(t, s.Erase(t.Context(), "bo")) // which moves every record
			_, err := s.Load(t.Context(), key, 0)
			require.ErrorIs(t, err, saveload.ErrCorrupt)
			holds(t, s, key, 1, "one")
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
	s := damaged(t, key, func(t *testing.T, disk vfs.FS) {
		s := open(t, disk)
		require.NoError(t, s.current.db.Set(appendKey(nil, key, headTag), make([]byte, 60), pebble.Sync))
		require.NoError(t, s.Close())
	})
	_, err := s.Heads(ctx, []saveload.Key{key})
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
	out := commit(ctx, s, put(key, 0, "default"))
	assert.Equal(t, saveload.Refused, out.Verdict)
	assert.ErrorIs(t, out.Err, saveload.ErrCorrupt)
	list, err := s.List(ctx, saveload.SpaceSaves, saveload.Query{AllUsers: true, Limit: 9})
	require.NoError(t, err)
	require.Len(t, list, 2)
	assert.ErrorIs(t, list[0].Err, saveload.ErrCorrupt)

	require.NoError(t, s.Erase(ctx, "bo")) // which moves every record
	holds(t, s, key, 2, "two")
	_, err = s.Load(ctx, key, 0)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)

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
	for target, files := range map[string]func(string) bool{"precious record": journal.IsSegment, "precious name": diskguard.IsTable} {
		t.Run(target, func(t *testing.T) {
			disk, key := crashfs.NewSteady(), slot("ana", "precious name")
			for i, data := range []string{"earlier", "precious record"} {
				s := openWithoutUpkeep(t, disk)
				require.NoError(t, commit(t.Context(), s, put(key, uint64(i), data)).Err)
				require.NoError(t, s.Close())
			}
			require.NotZero(t, zero(t, disk, target, files))

			s := open(t, disk)
			if target == "precious record" {
				holds(t, s, key, 1, "earlier")
			}
			for i := range uint64(100) { // enough for sweeps and compactions to meet the damage
				data := strings.Repeat("x", 50_000)
				require.NoError(t, commit(t.Context(), s, put(slot("bo", "a"), i, data), put(slot("cy", "a"), i, data)).Err)
			}
			_, err := s.Load(t.Context(), key, 0)
			assert.ErrorIs(t, err, saveload.ErrCorrupt)
		})
	}
}

func TestDamageInsideTheJournalFailsOpenRatherThanDropSaves(t *testing.T) {
	disk := crashfs.New()
	s := openWithoutUpkeep(t, disk)
	require.NoError(t, commit(t.Context(), s, put(slot("ana", "a"), 0, "precious")).Err)
	require.NoError(t, commit(t.Context(), s, put(slot("bo", "a"), 0, "later")).Err)
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	require.Equal(t, 1, zero(t, crashed, "precious", journal.IsSegment))
	_, err := Open(crashed, dir, small)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
	assert.ErrorContains(t, err, "000001.records")
}

func TestAnIndexThatLostItsLastWriteIsRebuiltFromTheJournal(t *testing.T) {
	disk, key := crashfs.New(), slot("ana", "precious")
	s := openWithoutUpkeep(t, disk)
	require.NoError(t, commit(t.Context(), s, put(key, 0, "one")).Err)
	require.NoError(t, s.index(s.current))
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	require.Equal(t, 1, zero(t, crashed, "precious", diskguard.IsLog))
	holds(t, open(t, crashed), key, 0, "one")
}

func TestADamagedManifestFailsOpenRatherThanDropSaves(t *testing.T) {
	disk := crashfs.NewSteady()
	s := open(t, disk)
	require.NoError(t, commit(t.Context(), s, put(slot("ana", "precious"), 0, "x")).Err)
	require.NoError(t, s.Close())
	require.Equal(t, 1, zero(t, disk, "precious", diskguard.IsManifest))
	_, err := Open(disk, dir, small)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
}
