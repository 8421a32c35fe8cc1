package saveload_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

func TestNoTwoNamesCollide(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		slots := []saveload.Slot{
			ana, bo, {User: "a/b", Name: "c"}, {User: "a", Name: "b/c"}, {User: "..", Name: "../x"}, {},
			{User: "a\x00", Name: "b"}, {User: "a", Name: "\x00b"}, {User: "\u00e9", Name: "存档"}, {User: "e\u0301", Name: "存档"},
		}
		s.slowCommits(time.Second)
		s.together(len(slots), func(i int) { s.save(slots[i], fmt.Sprint(i)) })
		for i, slot := range slots {
			s.Equal(fmt.Sprint(i), s.load(slot))
		}
	})
}

func TestRevisionsGrowAcrossDeleteWhichDropsTheHistory(t *testing.T) {
	simulate(t, saveload.Options{History: 3}, func(s *simulation) {
		for i := range 5 {
			s.save(ana, fmt.Sprint(i+1))
		}
		kept, err := saveload.History(s.ctx, s.saves, ana)
		s.NoError(err)
		s.Len(kept, 3)
		s.Equal(saveload.Info{Revision: 5, Schema: "text", Version: 1, Size: 2, SavedAt: s.client.Now()}, kept[0])
		s.Equal("3", s.load(ana, saveload.AtRevision(3)))
		s.failsOn(ana, saveload.ErrNotFound, s.tryLoad(ana, saveload.AtRevision(2)))

		s.ErrorIs(saveload.Delete(s.ctx, s.saves, ana, saveload.IfRevision(4)), saveload.ErrConflict)
		s.NoError(saveload.Delete(s.ctx, s.saves, ana))
		exists, err := saveload.Exists(s.ctx, s.saves, ana)
		s.NoError(err)
		s.False(exists)
		s.failsOn(ana, saveload.ErrNotFound, errOf(saveload.History(s.ctx, s.saves, ana)))
		s.ErrorIs(s.tryLoad(ana, saveload.AtRevision(5)), saveload.ErrNotFound)
		s.ErrorIs(s.trySave(ana, "stale", saveload.IfRevision(6)), saveload.ErrConflict)
		s.EqualValues(7, s.save(ana, "new", saveload.IfAbsent()))
	})
}

func TestARuntimeWithNoHistoryOptionKeepsASlotsOwn(t *testing.T) {
	simulate(t, saveload.Options{History: 5}, func(s *simulation) {
		for range 4 {
			s.save(ana, "backend")
		}
		s.NoError(errOf(text.Save(s.ctx, s.rival(), ana, "tool")))
		s.Equal("backend", s.load(ana, saveload.AtRevision(1)))
	})
}

func TestRestoreDoesNotBringBackASlotThatIsDeletedMeanwhile(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		revision := s.save(ana, "private")
		s.store.load = func(saveload.Key, *saveload.Record) error { return saveload.Erase(s.ctx, s.saves, ana.User) }
		s.failsOn(ana, saveload.ErrNotFound, errOf(saveload.Restore(s.ctx, s.saves, ana, revision)))
	})
}

func TestATransactionAppliesAllOfItsChangesOrNone(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		commit := func(changes ...saveload.Change) error { return errOf(saveload.Commit(s.ctx, s.saves, changes...)) }
		s.slowCommits(time.Second)
		text.SaveAsync(s.saves, bo, "old")
		first := text.Change(ana, "new")
		s.failsOn(bo, saveload.ErrSaveInFlight, commit(first, text.Change(bo, "new", saveload.Reject)))
		s.failsOn(bo, saveload.ErrConflict, commit(first, text.Change(bo, "new", saveload.IfAbsent())))
		s.failsOn(bo, saveload.ErrInvalid, commit(first, saveload.Schema[chan int]{Name: "lossy"}.Change(bo, nil)))
		s.failsOn(ana, saveload.ErrInvalid, commit(first, first))
		s.ErrorIs(commit(first, saveload.Change{}), saveload.ErrInvalid)
		s.ErrorIs(commit(), saveload.ErrInvalid)
		s.ErrorIs(commit(make([]saveload.Change, 4097)...), saveload.ErrTooLarge)
		s.ErrorIs(s.tryLoad(ana), saveload.ErrNotFound)

		s.NoError(commit(first, saveload.Deletion(bo)))
		s.Equal("new", s.load(ana))
		s.ErrorIs(s.tryLoad(bo), saveload.ErrNotFound)
	})
}

func TestListShowsSlotsWithoutReadingThem(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.save(bo, "v")
		s.save(ana, "v")
		s.store.load = func(saveload.Key, *saveload.Record) error { return errNet }
		page, err := saveload.List(s.ctx, s.saves, saveload.Query{AllUsers: true})
		s.NoError(err)
		s.Len(page, 2)

		after := page[0].Slot
		op := saveload.ListAsync(s.saves, saveload.Query{AllUsers: true, After: &after})
		after = bo
		page, err = op.Wait(s.ctx)
		s.NoError(err)
		s.Len(page, 1)
		s.ErrorIs(errOf(saveload.List(s.ctx, s.saves, saveload.Query{Limit: -1})), saveload.ErrInvalid)
	})
}

func TestEraseRemovesOneUserAndFencesTheirClaims(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.save(bo, "stays")
		claim := s.claim(s.saves, nil)
		before := s.save(ana, "goes", claim)
		s.NoError(saveload.Erase(s.ctx, s.saves, ana.User))
		s.ErrorIs(s.tryLoad(ana), saveload.ErrNotFound)
		s.ErrorIs(s.trySave(ana, "back", claim), saveload.ErrFenced)
		s.Equal("stays", s.load(bo))
		s.Greater(s.save(ana, "anew"), before)
		s.ErrorIs(saveload.Erase(s.ctx, s.saves, ""), saveload.ErrInvalid)
	})
}

func (s *simulation) claim(saves saveload.Saves, asked func(*saveload.Claim)) *saveload.Claim {
	claim, err := saveload.ClaimSlot(s.ctx, saves, ana, "lobby", asked)
	s.NoError(err)
	return claim
}

func (s *simulation) claimed(claim *saveload.Claim) string {
	value, _, err := text.Claimed(claim)
	s.NoError(err)
	return value
}

func TestAClaimKeepsOtherWritersOut(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		claim := s.claim(s.saves, nil)
		s.failsOn(ana, saveload.ErrNotFound, loadErr(text.Claimed(claim)))
		s.save(ana, "held", claim)
		err := s.trySave(ana, "no claim")
		s.failsOn(ana, saveload.ErrClaimed, err)
		s.ErrorContains(err, "lobby")
		s.ErrorIs(saveload.Delete(s.ctx, s.rival(), ana), saveload.ErrClaimed)
		s.ErrorIs(s.trySave(bo, "another slot", claim), saveload.ErrInvalid)
		s.ErrorIs(s.trySave(bo, "nil", (*saveload.Claim)(nil)), saveload.ErrInvalid)

		s.NoError(claim.Release(s.ctx))
		s.failsOn(ana, saveload.ErrFenced, s.trySave(ana, "released", claim))
		next := s.claim(s.saves, nil)
		s.Greater(next.Epoch(), claim.Epoch())
		s.NoError(claim.Release(s.ctx))
		s.save(ana, "an old release ends no new claim", next)
		s.save(ana, "forced", saveload.Force())
		s.ErrorIs(s.trySave(ana, "voided", next), saveload.ErrFenced)
	})
}

func TestAHolderInTheSameRuntimeIsAskedToSaveAndRelease(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		asked := 0
		s.claim(s.saves, func(claim *saveload.Claim) {
			asked++
			s.sleep(time.Second)
			s.save(ana, "handed over", claim, saveload.Queue)
			s.NoError(claim.Release(s.ctx))
		})
		s.ErrorIs(s.trySave(ana, "a save asks no one"), saveload.ErrClaimed)
		s.sleep(time.Second)
		s.Zero(asked)
		s.Less(s.took(func() { s.Equal("handed over", s.claimed(s.claim(s.saves, nil))) }), 1500*time.Millisecond)
		s.Equal(1, asked)
	})
}

func TestAClaimantsTriesDoNotGetTheHoldersSavesRejected(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		holder := s.claim(s.saves, nil)
		s.store.heads = func([]saveload.Key) error { s.sleep(100 * time.Millisecond); return nil }
		s.together(2, func(i int) {
			if i == 0 {
				s.Equal("last", s.claimed(s.claim(s.saves, nil)))
				return
			}
			s.sleep(50 * time.Millisecond)
			s.save(ana, "last", holder)
			s.NoError(holder.Release(s.ctx))
		})
	})
}

func TestASilentHolderIsTakenOverAndItsHeldUpWriteRefused(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		old := s.claim(s.saves, nil)
		s.save(ana, "durable", old)
		s.slowCommits(8 * time.Second)
		heldUp := text.SaveAsync(s.saves, ana, "held up", old)
		s.Equal(5*time.Second, s.took(func() { s.Equal("durable", s.claimed(s.claim(s.rival(), nil))) }))
		s.failsOn(ana, saveload.ErrFenced, errOf(heldUp.Wait(s.ctx)))
		s.Equal("durable", s.load(ana))
	})
}

func TestEachHolderGetsItsOwnTimeBeforeATakeOver(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.claim(s.saves, nil)
		s.InDelta(10, s.took(func() { s.together(2, func(int) { s.claim(s.saves, nil) }) }).Seconds(), 0.5)
	})
}

func TestAClaimWhoseCallerGaveUpIsReleased(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.slowCommits(time.Second)
		ctx, cancel := s.client.WithTimeout(s.ctx, time.Millisecond)
		defer cancel()
		s.failsOn(ana, context.DeadlineExceeded, errOf(saveload.ClaimSlot(ctx, s.saves, ana, "", nil)))
		s.sleep(time.Minute)
		s.save(ana, "free")
	})
}

func TestStopReleasesTheClaimsThatAreLeft(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.claim(s.saves, nil)
		s.NoError(s.rt.Stop(s.ctx))
		s.NoError(errOf(text.Save(s.ctx, s.rival(), ana, "free")))
	})
}
