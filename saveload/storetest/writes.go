package storetest

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

func putLoadsBack(s *subject) {
	key := slot("ana", "options")
	s.Equal(saveload.Head{}, s.head(key))
	s.lacks(key, 0)

	first := txn(put(key, 0, "one"))
	info := first.Writes[0].Record.Info
	info.Revision = 1
	want := saveload.Head{Serial: 1, Revision: 1, Kept: []saveload.Info{info}, Recent: []saveload.WriteID{first.ID}}
	s.Equal(want, s.commit(first).Heads[0])
	s.Equal(want, s.head(key))
	record, err := s.store.Load(s.t.Context(), key, 0)
	s.NoError(err)
	s.Equal(saveload.Record{Info: info, Data: []byte("one")}, plainRecord(record))
	s.Zero(first.Writes[0].Record.Info.Revision, "the store changed the caller's transaction")

	for i, data := range []string{"", "\x00\xff", strings.Repeat("0123456789abcdef", 1<<16)} {
		w := put(key, uint64(i+1), data)
		w.Record.Info = saveload.Info{Schema: "\x00é", Version: 1 << 30, Size: 1 << 40, SavedAt: time.Time{}}
		s.write(w)
		s.holds(key, 0, data)
		w.Record.Info.Revision = uint64(i + 2)
		s.Equal(w.Record.Info, s.head(key).Kept[0])
	}
	s.send()
}

func historyKeepsLastRevisions(s *subject) {
	key := slot("ana", "options")
	steps := []struct{ history, kept int }{
		{0, 1}, {0, 2}, {0, 2}, {4, 3}, {0, 4}, {0, 4}, {2, 2}, {3, 3}, {0, 3}, {1, 1}, {0, 1}, {math.MaxInt, 2}, {0, 3},
	}
	for i, step := range steps {
		w := put(key, uint64(i), strconv.Itoa(i+1))
		w.History = step.history
		s.Len(s.write(w).Kept, step.kept)
		for revision := 1; revision <= i+2; revision++ {
			if revision > i+1-step.kept && revision <= i+1 {
				s.holds(key, uint64(revision), strconv.Itoa(revision))
			} else {
				s.lacks(key, uint64(revision))
			}
		}
	}
}

func revisionsGrowAcrossDelete(s *subject) {
	key := slot("ana", "options")
	s.write(put(key, 0, "one"))
	s.write(put(key, 1, "two"))
	s.holds(key, 0, "two")
	head := s.write(remove(key, 2))
	s.Equal(uint64(3), head.Revision)
	s.Empty(head.Kept)
	for revision := range uint64(4) {
		s.lacks(key, revision)
	}
	s.conflicts(saveload.ErrConflict, txn(put(key, 0, "late")))
	s.conflicts(saveload.ErrConflict, txn(put(key, 2, "late")))
	s.Equal(uint64(4), s.write(put(key, 3, "four")).Revision)
	s.holds(key, 4, "four")
	s.lacks(key, 2)
}

func staleWriteConflicts(s *subject) {
	key := slot("ana", "options")
	s.conflicts(saveload.ErrConflict, txn(put(key, 1, "early")))
	s.Empty(s.dump(), "a conflict left something behind")
	s.write(put(key, 0, "one"))
	for _, w := range []saveload.Write{put(key, 0, "stale"), put(key, 2, "early"), remove(key, 0), claim(key, 0, "a")} {
		s.conflicts(saveload.ErrConflict, txn(w))
	}
	s.holds(key, 0, "one")
}

func resentTransactionAppliesOnce(s *subject) {
	key := slot("ana", "options")
	first := txn(put(key, 0, "1"))
	outs := s.send(first, first)
	s.Equal(saveload.Committed, outs[0].Verdict)
	s.Equal(outs[0], outs[1])
	for serial := uint64(1); serial <= 4; serial++ {
		s.Equal(serial, s.commit(first).Heads[0].Serial)
		s.holds(key, 0, strconv.FormatUint(serial, 10))
		s.write(put(key, serial, strconv.FormatUint(serial+1, 10)))
	}
	s.Len(s.head(key).Recent, 4)
	s.conflicts(saveload.ErrConflict, first)

	// One key that remembers is enough, and a lost claim does not hide that the write was made.
	s.write(claim(world("w"), 0, "a"))
	both := txn(put(key, 5, "6"), under(1, put(world("w"), 1, "w")))
	s.commit(both)
	s.write(claim(world("w"), 2, "b"))
	for serial := uint64(6); serial < 11; serial++ {
		s.write(put(key, serial, "later"))
	}
	s.commit(both)
	s.holds(key, 0, "later")
}

func transactionIsAllOrNothing(s *subject) {
	a, b, c := slot("ana", "purse"), profile("bo"), world("valley")
	s.commit(txn(put(a, 0, "a1"), put(b, 0, "b1")))
	s.conflicts(saveload.ErrConflict, txn(put(a, 1, "a2"), put(c, 0, "c1"), put(b, 0, "b2")))
	s.holds(a, 0, "a1")
	s.lacks(c, 0)
	s.commit(txn(remove(a, 1), put(c, 0, "c1"), put(b, 1, "b2")))
	s.lacks(a, 0)
	s.holds(b, 0, "b2")
	s.holds(c, 0, "c1")
}

func transactionsStandAlone(s *subject) {
	a, b := slot("ana", "a"), slot("ana", "b")
	outs := s.send(
		txn(put(a, 0, "a1")), txn(put(a, 0, "stale")), txn(put(b, 0, "b1"), put(b, 0, "twice")),
		txn(put(a, 1, "a2"), put(b, 0, "b1")), txn(put(a, 2, "a3")),
	)
	var verdicts []saveload.Verdict
	for _, out := range outs {
		verdicts = append(verdicts, out.Verdict)
	}
	s.Equal([]saveload.Verdict{saveload.Committed, saveload.Conflicted, saveload.Refused, saveload.Committed, saveload.Committed}, verdicts)
	s.Equal(outs[0].Heads, outs[1].Heads)
	s.holds(a, 2, "a2")
	s.holds(a, 3, "a3")
	s.holds(b, 0, "b1")
}

func impossibleTransactionIsRefused(s *subject) {
	key := slot("ana", "options")
	for _, t := range []saveload.Txn{
		txn(),
		txn(put(key, 0, "a"), remove(key, 0)),
		txn(claim(key, 0, "")),
		txn(saveload.Write{Key: key, Kind: 99}),
		txn(saveload.Write{Key: key, History: -1}),
		txn(saveload.Write{Key: saveload.Key{Space: 99}}),
	} {
		out := s.send(t)[0]
		s.Equal(saveload.Refused, out.Verdict, "%+v", t.Writes)
		s.ErrorIs(out.Err, saveload.ErrInvalid)
	}
	s.Empty(s.dump())
}

func claimFencesOthers(s *subject) {
	key, other := profile("ana"), world("valley")
	s.conflicts(saveload.ErrFenced, txn(under(1, put(key, 0, "unclaimed"))))
	head := s.write(claim(key, 0, "a"))
	s.Equal(saveload.Head{Serial: 1, Epoch: 1, Holder: "a", Recent: head.Recent}, head)
	s.conflicts(saveload.ErrClaimed, txn(put(key, 1, "no claim")))
	s.conflicts(saveload.ErrClaimed, txn(remove(key, 0)))
	s.write(under(1, put(key, 1, "a's")))

	head = s.write(claim(key, 2, "b"))
	s.Equal("b", head.Holder)
	s.Equal(uint64(2), head.Epoch)
	s.conflicts(saveload.ErrFenced, txn(under(1, put(key, 3, "a's, late"))))
	s.conflicts(saveload.ErrFenced, txn(put(other, 7, "stale"), under(1, put(key, 2, "a's, late"))))
	s.conflicts(saveload.ErrConflict, txn(under(2, put(key, 2, "b's, stale"))))
	s.holds(key, 0, "a's")
}

func claimReturnsNewestRecord(s *subject) {
	a, b, c := profile("ana"), profile("bo"), profile("cy")
	s.write(put(a, 0, "old"))
	claims := txn(put(c, 0, "c"), claim(a, 2, "w"), claim(b, 0, "w"))
	outs := s.send(txn(put(a, 1, "new")), claims)
	s.NoError(outs[0].Err)
	want := []saveload.Record{{}, {Info: outs[0].Heads[0].Kept[0], Data: []byte("new")}, {}}
	s.Equal(want, outs[1].Records)
	s.Equal(want, s.commit(claims).Records, "when the claim is sent again")
}

func claimsEnd(s *subject) {
	key := profile("ana")
	s.write(claim(key, 0, "a"))
	touch := saveload.Write{Key: key, Kind: saveload.WriteTouch, Expect: 1, Epoch: 1}
	s.Equal("a", s.write(touch).Holder)
	touch.Expect, touch.Release = 2, true
	head := s.write(touch)
	s.Equal(saveload.Head{Serial: 3, Epoch: 1, Recent: head.Recent}, head)
	s.conflicts(saveload.ErrFenced, txn(under(1, put(key, 3, "released"))))

	s.write(claim(key, 3, "b"))
	forced := put(key, 4, "forced")
	forced.Force = true
	head = s.write(forced)
	s.Empty(head.Holder)
	s.Equal(uint64(3), head.Epoch)
	s.conflicts(saveload.ErrFenced, txn(under(2, put(key, 5, "voided"))))
	forced.Expect = 5
	s.Equal(uint64(3), s.write(forced).Epoch, "with no claim to void")
}
