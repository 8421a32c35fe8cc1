package storetest

import (
	"crypto/rand"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

func slot(user, name string) saveload.Key {
	return saveload.Key{Slot: saveload.Slot{User: user, Name: name}}
}

func world(name string) saveload.Key {
	return saveload.Key{Space: saveload.SpaceWorlds, Slot: saveload.Slot{Name: name}}
}

func profile(user string) saveload.Key {
	return saveload.Key{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: user}}
}

func put(key saveload.Key, expect uint64, data string) saveload.Write {
	info := saveload.Info{Schema: "note", Version: 3, Size: int64(len(data)), SavedAt: time.Unix(1_700_000_000, 123_456_789).UTC()}
	return saveload.Write{Key: key, Expect: expect, Record: saveload.Record{Info: info, Data: []byte(data)}}
}

func remove(key saveload.Key, expect uint64) saveload.Write {
	return saveload.Write{Key: key, Kind: saveload.WriteDelete, Expect: expect}
}

func claim(key saveload.Key, expect uint64, holder string) saveload.Write {
	return saveload.Write{Key: key, Kind: saveload.WriteClaim, Expect: expect, Holder: holder}
}

func under(epoch uint64, w saveload.Write) saveload.Write {
	w.Epoch = epoch
	return w
}

func txn(writes ...saveload.Write) saveload.Txn {
	t := saveload.Txn{Writes: writes}
	_, _ = rand.Read(t.ID[:]) // it never fails
	return t
}

func (s *subject) send(txns ...saveload.Txn) []saveload.Outcome {
	s.t.Helper()
	outs := s.store.Commit(s.t.Context(), txns)
	s.Len(outs, len(txns), "Commit must answer each transaction")
	for i := range outs {
		outs[i] = plainOutcome(outs[i])
	}
	return outs
}

func (s *subject) commit(t saveload.Txn) saveload.Outcome {
	s.t.Helper()
	out := s.send(t)[0]
	s.NoError(out.Err)
	s.Equal(saveload.Committed, out.Verdict)
	s.Len(out.Heads, len(t.Writes))
	return out
}

// write commits one write and returns the new head.
func (s *subject) write(w saveload.Write) saveload.Head {
	s.t.Helper()
	return s.commit(txn(w)).Heads[0]
}

// conflicts also checks that the outcome has the present heads, and that none has changed.
func (s *subject) conflicts(cause error, t saveload.Txn) {
	s.t.Helper()
	var before []saveload.Head
	for _, w := range t.Writes {
		before = append(before, s.head(w.Key))
	}
	out := s.send(t)[0]
	s.Equal(saveload.Conflicted, out.Verdict, "error: %v", out.Err)
	s.ErrorIs(out.Err, cause)
	s.Equal(before, out.Heads)
	for i, w := range t.Writes {
		s.Equal(before[i], s.head(w.Key))
	}
}

func (s *subject) head(key saveload.Key) saveload.Head {
	s.t.Helper()
	heads, err := s.store.Heads(s.t.Context(), []saveload.Key{key})
	s.NoError(err)
	s.Len(heads, 1)
	return plainHead(heads[0])
}

func (s *subject) holds(key saveload.Key, revision uint64, data string) {
	s.t.Helper()
	record, err := s.store.Load(s.t.Context(), key, revision)
	s.NoError(err, "loading revision %d of %s", revision, key)
	s.True(data == string(record.Data), "revision %d of %s is %.40q, not %.40q", revision, key, record.Data, data)
}

func (s *subject) lacks(key saveload.Key, revision uint64) {
	s.t.Helper()
	_, err := s.store.Load(s.t.Context(), key, revision)
	s.ErrorIs(err, saveload.ErrNotFound, "loading revision %d of %s", revision, key)
}

func (s *subject) list(space saveload.Space, q saveload.Query) (slots []saveload.Slot) {
	s.t.Helper()
	list, err := s.store.List(s.t.Context(), space, q)
	s.NoError(err)
	for _, l := range list {
		s.NoError(l.Err)
		slots = append(slots, l.Slot)
	}
	return slots
}

func (s *subject) dump() (entries []saveload.Entry) {
	s.t.Helper()
	s.NoError(s.store.Dump(s.t.Context(), func(e saveload.Entry) error {
		entries = append(entries, e)
		return nil
	}))
	return plainEntries(entries)
}
