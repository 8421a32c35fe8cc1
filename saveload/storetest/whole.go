package storetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/internal/store/storecopy"
	"github.com/greenroom/greenroom/saveload"
)

func anyBytesMakeAName(s *subject) {
	names := []string{"", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "%", "'; --", "../x", "A", "_", "a", "a\x00", "a\x00b",
		"a/b", "ab", "b", strings.Repeat("long", 256), "é", "\xff", "\xff\xff"}
	var want []saveload.Slot
	var txns []saveload.Txn
	for _, user := range names {
		for _, name := range names {
			want = append(want, saveload.Slot{User: user, Name: name})
			txns = append(txns, txn(put(slot(user, name), 0, fmt.Sprintf("%q %q", user, name))))
		}
	}
	txns = append(txns, txn(put(world("a"), 0, "world")), txn(put(profile("a"), 0, "profile")))
	for _, out := range s.send(txns...) {
		s.NoError(out.Err)
	}
	for _, t := range txns {
		s.holds(t.Writes[0].Key, 0, string(t.Writes[0].Record.Data))
	}
	s.Equal(want, s.list(saveload.SpaceSaves, saveload.Query{AllUsers: true, Limit: 1000}))
	for _, text := range names {
		selected := slices.DeleteFunc(slices.Clone(want), func(slot saveload.Slot) bool {
			return slot.User != text || !strings.HasPrefix(slot.Name, text)
		})
		s.Equal(selected, s.list(saveload.SpaceSaves, saveload.Query{User: text, Prefix: text, Limit: 1000}))
	}
}

func listSelectsAndPages(s *subject) {
	at := func(user, name string) saveload.Slot { return saveload.Slot{User: user, Name: name} }
	all := []saveload.Slot{at("an", "b1"), at("ana", "a"), at("ana", "b1"), at("ana", "b2"), at("ana", "c"), at("bo", "b3")}
	for _, slot := range slices.Backward(all) {
		s.write(put(saveload.Key{Slot: slot}, 0, "x"))
	}
	s.commit(txn(put(slot("ana", "b0"), 0, "x"), claim(slot("ana", "b11"), 0, "w"), put(world("b"), 0, "x")))
	s.write(remove(slot("ana", "b0"), 1))
	for _, c := range []struct {
		q    saveload.Query
		want []saveload.Slot
	}{
		{saveload.Query{AllUsers: true, User: "ignored"}, all},
		{saveload.Query{User: "ana"}, all[1:5]},
		{saveload.Query{User: "ana", Prefix: "b"}, all[2:4]},
		{saveload.Query{User: "ana", After: &all[0]}, all[1:5]},
		{saveload.Query{User: "an", After: &all[1]}, nil},
		{saveload.Query{AllUsers: true, Prefix: "b"}, []saveload.Slot{all[0], all[2], all[3], all[5]}},
		{saveload.Query{}, nil},
	} {
		for c.q.Limit = 1; c.q.Limit <= 7; c.q.Limit += 3 {
			var got []saveload.Slot
			for q := c.q; len(got) <= len(all); q.After = &got[len(got)-1] {
				page := s.list(saveload.SpaceSaves, q)
				s.LessOrEqual(len(page), q.Limit)
				if got = append(got, page...); len(page) < q.Limit {
					break
				}
			}
			s.Equal(c.want, got, "%+v", c.q)
		}
	}
	head := s.write(claim(world("b"), 1, "node"))
	list, err := s.store.List(s.t.Context(), saveload.SpaceWorlds, saveload.Query{Limit: 9})
	s.NoError(err)
	s.Equal([]saveload.Listing{{Slot: at("", "b"), Info: head.Kept[0], Holder: "node"}}, mapped(list, plainListing))
}

func eraseRemovesAndFences(s *subject) {
	ctx := s.t.Context()
	s.NoError(s.store.Erase(ctx, "ana"))
	s.Empty(s.dump(), "erasing nobody changed the store")
	first := txn(put(slot("ana", "a"), 0, "x"))
	s.commit(first)
	s.commit(txn(put(slot("ana", "a"), 1, "y"), claim(profile("ana"), 0, "w")))
	s.holds(slot("ana", "a"), 0, "y")
	others := []saveload.Key{slot("an", "a"), slot("ana\x00", "a"), slot("anab", "a"), slot("bo", "ana"), world("ana")}
	for _, key := range others {
		s.write(put(key, 0, "kept"))
	}
	s.ErrorIs(s.store.Erase(ctx, ""), saveload.ErrInvalid)
	s.NoError(s.store.Erase(ctx, "ana"))

	for _, key := range []saveload.Key{slot("ana", "a"), slot("ana", "new"), profile("ana")} {
		s.Equal(saveload.Head{Serial: 3, Revision: 3, Epoch: 3}, s.head(key))
		s.lacks(key, 0)
		s.lacks(key, 1)
	}
	for _, key := range others {
		s.holds(key, 0, "kept")
	}
	entries := s.dump()
	s.Len(entries, 1+len(others))
	s.Equal(&saveload.Floor{Bucket: headrules.Bucket("ana"), Level: 3}, entries[0].Floor)
	s.conflicts(saveload.ErrConflict, first)
	s.conflicts(saveload.ErrFenced, txn(under(1, put(profile("ana"), 1, "late"))))
	s.Equal(uint64(4), s.write(put(slot("ana", "a"), 3, "again")).Revision)
	s.lacks(slot("ana", "a"), 2)
}

// numbered returns a put to each of more keys than a store is likely to read at once.
func numbered(expect uint64, data string) (txns []saveload.Txn) {
	for i := range 1200 {
		txns = append(txns, txn(put(slot("ana", fmt.Sprint(i)), expect, data)))
	}
	return txns
}

func dumpIsOfOneInstant(s *subject) {
	s.send(numbered(0, "before")...)
	want := s.dump()
	s.Len(want, 1200)
	var got []saveload.Entry
	s.NoError(s.store.Dump(s.t.Context(), func(e saveload.Entry) error {
		if got = append(got, e); len(got) == 1 {
			s.send(append(numbered(1, "after"), txn(put(world("new"), 0, "after")))...)
		}
		return nil
	}))
	s.True(slices.EqualFunc(want, plainEntries(got), same), "the dump shows writes made after it began")
	s.holds(world("new"), 0, "after")

	visits, stop := 0, errors.New("stop")
	s.ErrorIs(s.store.Dump(s.t.Context(), func(saveload.Entry) error { visits++; return stop }), stop)
	s.Equal(1, visits)
}

// furnish leaves a floor, a history, a deleted key and a claim. It returns the last transaction.
func furnish(s *subject) saveload.Txn {
	s.write(put(slot("gone", "a"), 0, "x"))
	s.NoError(s.store.Erase(s.t.Context(), "gone"))
	for i := range uint64(4) {
		w := put(slot("ana", "a"), i, fmt.Sprint("revision ", i+1))
		w.History = 3
		s.write(w)
	}
	s.commit(txn(put(slot("ana", "deleted"), 0, "x"), put(world("valley"), 0, "valley")))
	last := txn(remove(slot("ana", "deleted"), 1), claim(world("valley"), 1, "node"))
	s.commit(last)
	return last
}

func withoutHolder(e saveload.Entry) saveload.Entry {
	e.Head.Holder = ""
	return e
}

func dumpFillsAnotherStore(s *subject) {
	last := furnish(s)
	copied := newSubject(s.t, s.config)
	copied.head(slot("ana", "a")) // a store that caches must forget this
	s.NoError(storecopy.Copy(s.t.Context(), s.store, copied.store, nil))
	s.Equal(mapped(s.dump(), withoutHolder), copied.dump())
	s.Equal(s.head(slot("gone", "a")), copied.head(slot("gone", "a")))
	copied.commit(last)
	copied.write(put(slot("ana", "a"), 4, "revision 5"))
	for revision := uint64(3); revision <= 5; revision++ {
		copied.holds(slot("ana", "a"), revision, fmt.Sprint("revision ", revision))
	}
}

func fillNeverOverwrites(s *subject) {
	ctx := s.t.Context()
	furnish(s)
	before := s.dump()
	fresh := saveload.Entry{Key: slot("bo", "a"), Head: saveload.Head{Serial: 1}}
	floor := func(level uint64) saveload.Entry {
		return saveload.Entry{Floor: &saveload.Floor{Bucket: headrules.Bucket("gone"), Level: level}}
	}
	s.ErrorIs(s.store.Fill(ctx, []saveload.Entry{floor(9), fresh, {Key: slot("ana", "deleted")}}), saveload.ErrConflict)
	s.NoError(s.store.Fill(ctx, []saveload.Entry{floor(1)}))
	s.Equal(before, s.dump())
	s.NoError(s.store.Fill(ctx, []saveload.Entry{floor(9), floor(5)}))
	s.Equal(uint64(9), s.head(slot("gone", "a")).Serial)
}

func closedStoreSaysSo(s *subject) {
	ctx, key := s.t.Context(), slot("ana", "a")
	s.write(put(key, 0, "x"))
	s.holds(key, 0, "x")
	s.NoError(s.store.Close())
	out := s.send(txn(put(key, 1, "y")))[0]
	s.Equal(saveload.Refused, out.Verdict)
	_, headsErr := s.store.Heads(ctx, []saveload.Key{key})
	_, loadErr := s.store.Load(ctx, key, 0)
	_, listErr := s.store.List(ctx, saveload.SpaceSaves, saveload.Query{Limit: 1})
	for call, err := range map[string]error{
		"Commit": out.Err, "Heads": headsErr, "Load": loadErr, "List": listErr,
		"Erase": s.store.Erase(ctx, "ana"),
		"Dump":  s.store.Dump(ctx, func(saveload.Entry) error { return nil }),
		"Fill":  s.store.Fill(ctx, []saveload.Entry{{Key: world("w")}}),
	} {
		s.ErrorIs(err, saveload.ErrStoreClosed, call)
	}
}

func reopeningKeepsEverything(s *subject) {
	last := furnish(s)
	want := s.dump()
	s.reopen()
	late := txn(under(1, put(world("valley"), 2, "late")))
	if s.config.VoidsClaims {
		want = mapped(want, withoutHolder)
		s.conflicts(saveload.ErrFenced, late)
	}
	s.commit(last)
	s.Equal(want, s.dump())
	s.Equal(uint64(2), s.head(slot("gone", "a")).Serial)
	if !s.config.VoidsClaims {
		s.commit(late)
	}
	s.Equal(uint64(2), s.write(claim(world("valley"), s.head(world("valley")).Serial, "next")).Epoch)
}
