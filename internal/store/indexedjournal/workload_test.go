package indexedjournal

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const dir = "/var/data"

var small = Config{Memory: minimumMemory}

func open(t *testing.T, disk vfs.FS) *Store {
	s, err := Open(disk, dir, small)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// stopUpkeep leaves every write unindexed, and all garbage where it is, until the test says otherwise.
func stopUpkeep(s *Store) {
	s.stopJanitor()
	<-s.janitorDone
}

// openWithoutUpkeep is for a test that counts on which files hold what, since a sweep may run at any moment.
func openWithoutUpkeep(t *testing.T, disk vfs.FS) *Store {
	s := open(t, disk)
	stopUpkeep(s)
	return s
}

// sweepNow has the janitor sweep, unless the store has failed.
func sweepNow(s *Store, how strictness) {
	s.lowOnDisk.Store(how == tight)
	_ = s.withDatabase(context.Background(), func(d *database, _ context.Context) error {
		d.plan.garbage.Add(d.plan.dueAt.Load())
		return nil
	})
	for range 2 { // it sweeps after each request, and takes the second when it has
		s.scrubRequests <- make(chan error, 1)
	}
}

func slot(user, name string) saveload.Key {
	return saveload.Key{Slot: saveload.Slot{User: user, Name: name}}
}

func put(key saveload.Key, expect uint64, data string) saveload.Write {
	return saveload.Write{Key: key, Expect: expect, Record: saveload.Record{Data: []byte(data)}}
}

// commit gives the same writes the same id, so calling it again resends them.
func commit(ctx context.Context, s saveload.Store, writes ...saveload.Write) saveload.Outcome {
	txn := saveload.Txn{Writes: writes}
	copy(txn.ID[:], fmt.Sprint(writes[0].Expect, writes[0].Key.User, writes[0].Key.Name))
	return s.Commit(ctx, []saveload.Txn{txn})[0]
}

func holds(t *testing.T, s saveload.Store, key saveload.Key, revision uint64, want string) {
	t.Helper()
	record, err := s.Load(t.Context(), key, revision)
	require.NoError(t, err)
	require.Equal(t, want, string(record.Data))
}

// contents describes all that a store holds, apart from holders.
func contents(ctx context.Context, s saveload.Store) (string, error) {
	var text strings.Builder
	err := s.Dump(ctx, func(e saveload.Entry) error {
		e.Head.Holder = ""
		fmt.Fprint(&text, e.Floor, e.Key, e.Head)
		for _, record := range e.Records {
			fmt.Fprint(&text, " ", crc32.ChecksumIEEE(record))
		}
		text.WriteByte('\n')
		return nil
	})
	return text.String(), err
}

// step is one atomic change that may be tried again, or nil to close and reopen the store.
type step func(context.Context, saveload.Store) error

// workload returns steps that reach every kind of file operation, and what a store holds before and after each.
func workload(t *testing.T) (steps []step, states []string) {
	mirror := memstore.New()
	states = []string{""}
	add := func(s step) {
		if s != nil {
			require.NoError(t, s(t.Context(), mirror))
		}
		state, err := contents(t.Context(), mirror)
		require.NoError(t, err)
		steps, states = append(steps, s), append(states, state)
	}
	write := func(writes ...saveload.Write) {
		for i := range writes {
			heads, err := mirror.Heads(t.Context(), []saveload.Key{writes[i].Key})
			require.NoError(t, err)
			writes[i].Expect, writes[i].Force = heads[0].Serial, true
		}
		add(func(ctx context.Context, s saveload.Store) error { return commit(ctx, s, writes...).Err })
	}
	sweep := func(how strictness) {
		add(func(_ context.Context, s saveload.Store) error {
			if store, ok := s.(*Store); ok {
				sweepNow(store, how)
			}
			return nil
		})
	}
	a, b, c := slot("ana", "a"), slot("bo", "b"), slot("cy", "c")
	for i := range 9 {
		write(put(a, 0, strings.Repeat(fmt.Sprint(i), 70_000)), put(b, 0, fmt.Sprint(i)))
		switch i {
		case 1:
			write(put(c, 0, strings.Repeat("larger than a whole segment", 6000)))
		case 2:
			write(saveload.Write{Key: c, Kind: saveload.WriteClaim, Holder: "w"}, saveload.Write{Key: b, Kind: saveload.WriteDelete})
		case 3:
			sweep(relaxed) // so that the next write reuses a segment
		case 4:
			add(nil)
		case 5:
			write(put(slot("di", "d"), 0, "stays"))
			add(func(ctx context.Context, s saveload.Store) error {
				filled := saveload.Entry{Key: slot("ed", "e"), Records: [][]byte{[]byte("filled")}}
				filled.Head = saveload.Head{Serial: 1, Revision: 1, Kept: []saveload.Info{{Revision: 1, SavedAt: time.Unix(1, 0).UTC()}}}
				if err := s.Fill(ctx, []saveload.Entry{filled}); !errors.Is(err, saveload.ErrConflict) { // an earlier try worked
					return err
				}
				return nil
			})
		case 8:
			sweep(tight)
		case 7:
			add(func(ctx context.Context, s saveload.Store) error { return s.Erase(ctx, "cy") })
		}
	}
	return steps, states
}
