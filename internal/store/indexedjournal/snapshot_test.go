package indexedjournal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/journal"
	"github.com/greenroom/greenroom/saveload"
)

// churn overwrites a key until the first segment has been reused.
func churn(t *testing.T, s *Store, key saveload.Key) {
	firstHeader := func() string {
		header, err := s.folder.read("000001.records", 48)
		require.NoError(t, err)
		return string(header)
	}
	for before, rounds := firstHeader(), 0; firstHeader() == before; rounds++ {
		require.Less(t, rounds, 1000)
		heads, err := s.Heads(t.Context(), []saveload.Key{key})
		require.NoError(t, err)
		for i := range uint64(5) {
			require.NoError(t, commit(t.Context(), s, put(key, heads[0].Serial+i, strings.Repeat("x", 7000))).Err)
		}
		_, err = s.sweep(t.Context(), s.current, tight)
		require.NoError(t, err)
	}
}

func TestASnapshotThatCouldNotCopyARecordFindsItOrSaysThatItIsGone(t *testing.T) {
	disk, moved, dropped := crashfs.NewSteady(), slot("ana", "moved"), slot("ana", "dropped")
	s := openWithoutUpkeep(t, disk)
	require.NoError(t, commit(t.Context(), s, put(moved, 0, "moved"), put(dropped, 0, "dropped")).Err)
	for i := range uint64(20) {
		require.NoError(t, commit(t.Context(), s, put(slot("bo", "a"), i, strings.Repeat("x", 7000))).Err)
	}
	copied, err := OpenSnapshot(disk, dir, nil)
	require.NoError(t, err)
	defer func() { assert.NoError(t, copied.Close()) }()
	uncopied, err := openSnapshot(s.folder, 0, func(d Damage) { t.Error(d) })
	require.NoError(t, err)
	defer func() { assert.NoError(t, uncopied.Close()) }()
	churn(t, s, dropped)

	holds(t, copied, dropped, 0, "dropped")
	holds(t, uncopied, moved, 0, "moved")
	require.NotNil(t, uncopied.snapshot.later, "the record's segment was not reused")
	_, err = uncopied.Load(t.Context(), dropped, 0)
	assert.ErrorIs(t, err, errOvertaken)
	_, err = contents(t.Context(), uncopied)
	assert.ErrorIs(t, err, errOvertaken)
}

func TestASnapshotOfAChangingFolderStillCallsDamageDamage(t *testing.T) {
	disk, key := crashfs.NewSteady(), slot("ana", "a")
	s := openWithoutUpkeep(t, disk)
	require.NoError(t, commit(t.Context(), s, put(key, 0, "precious")).Err)
	require.NoError(t, s.Close())
	require.Equal(t, 1, zero(t, disk, "precious", journal.IsSegment))
	s = openWithoutUpkeep(t, disk)
	snapshot, err := OpenSnapshot(disk, dir, nil)
	require.NoError(t, err)
	defer func() { assert.NoError(t, snapshot.Close()) }()
	require.NoError(t, commit(t.Context(), s, put(slot("bo", "a"), 0, "later")).Err)
	_, err = snapshot.Load(t.Context(), key, 0)
	assert.ErrorIs(t, err, saveload.ErrCorrupt)
}

// The owner makes all its files anew between two of the snapshot's file operations, and that at each of them in turn.
func TestASnapshotIsOfOneInstantWheneverTheOwnerGetsInItsWay(t *testing.T) {
	t.Parallel()
	for name, interfere := range map[string]func(*testing.T, *Store){
		"segments are reused": func(t *testing.T, s *Store) { churn(t, s, slot("hot", "a")) },
		"logs are reused": func(t *testing.T, s *Store) {
			for range 3 {
				require.NoError(t, s.current.mark(lowestKey))
				require.NoError(t, s.current.compact(t.Context()))
			}
		},
		"a user is erased": func(t *testing.T, s *Store) { require.NoError(t, s.removeUser(t.Context(), "cy")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			at := 1
			for snapshotWithInterference(t, at, interfere) {
				at += min(stride, 5)
			}
			require.Greater(t, at, 40)
		})
	}
}

// snapshotWithInterference reports whether the snapshot reached its nth file operation.
func snapshotWithInterference(t *testing.T, n int, interfere func(*testing.T, *Store)) bool {
	mem := crashfs.NewSteady()
	s := openWithoutUpkeep(t, mem)
	var states []string
	note := func() {
		state, err := contents(t.Context(), s)
		require.NoError(t, err)
		states = append(states, state)
	}
	write := func(user string) { require.NoError(t, commit(t.Context(), s, put(slot(user, "a"), 0, user)).Err) }
	write("cy")
	require.NoError(t, s.index(s.current))
	write("di")
	note()
	left := n
	snapshot, err := OpenSnapshot(errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose {
			t.Errorf("a snapshot has done %+v", op)
		}
		left--
		if left == 0 {
			write("ed")
			note()
			interfere(t, s)
			note()
			write("fy")
			require.NoError(t, s.index(s.current))
			note()
			write("gu")
			note()
		}
		return nil
	})), dir, nil)
	require.NoError(t, err)
	reached := left <= 0
	left = -1
	state, err := contents(t.Context(), snapshot)
	require.NoError(t, err, "at operation %d", n)
	require.Contains(t, states, state, fmt.Sprint("at operation ", n))
	require.NoError(t, snapshot.Close())
	require.NoError(t, s.Close())
	return reached
}

// Writes can land in a segment after the snapshot has copied it, and before the snapshot has replayed it.
func TestASnapshotShowsNoWriteThatItHasNoCopyOf(t *testing.T) {
	t.Parallel()
	for lateWrites := 1; lateWrites <= 2; lateWrites++ {
		at := 1
		for snapshotWithLateWrites(t, at, lateWrites) {
			at += min(stride, 5)
		}
		require.Greater(t, at, 40)
	}
}

// snapshotWithLateWrites reports whether the snapshot reached its nth file operation.
func snapshotWithLateWrites(t *testing.T, n, lateWrites int) bool {
	mem, key := crashfs.NewSteady(), slot("hot", "a")
	s := openWithoutUpkeep(t, mem)
	write := func() {
		heads, err := s.Heads(t.Context(), []saveload.Key{key})
		require.NoError(t, err)
		require.NoError(t, commit(t.Context(), s, put(key, heads[0].Serial, "small")).Err)
	}
	write()
	churn(t, s, key)
	churn(t, s, key)
	s.current.journal.EndSegment()
	write() // This begins a reused segment, so the late writes do not make its file longer.

	left := n
	snapshot, err := OpenSnapshot(errorfs.Wrap(mem, errorfs.InjectorFunc(func(errorfs.Op) error {
		left--
		for i := 0; left == 0 && i < lateWrites; i++ {
			write()
		}
		return nil
	})), dir, nil)
	require.NoError(t, err)
	reached := left <= 0
	left = -1
	for range 3 {
		churn(t, s, key)
	}
	_, err = contents(t.Context(), snapshot)
	require.NoError(t, err, "at operation %d", n)
	require.NoError(t, snapshot.Close())
	require.NoError(t, s.Close())
	return reached
}
