package saveload_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/saveload"
)

func TestAWriteThatLandsWithoutAnAnswerIsFoundOut(t *testing.T) {
	for name, fault := range map[string]func(*simulation, []saveload.Txn) []saveload.Outcome{
		"unknown":    func(_ *simulation, txns []saveload.Txn) []saveload.Outcome { return unknown(txns) },
		"panic":      func(*simulation, []saveload.Txn) []saveload.Outcome { panic("driver bug") },
		"no outcome": func(*simulation, []saveload.Txn) []saveload.Outcome { return nil },
		"timeout":    func(s *simulation, _ []saveload.Txn) []saveload.Outcome { s.sleep(time.Hour); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, saveload.Options{}, func(s *simulation) {
				s.store.next(func(txns []saveload.Txn) []saveload.Outcome {
					s.store.land(txns)
					return fault(s, txns)
				})
				s.EqualValues(1, s.save(ana, "first", saveload.IfAbsent()))
				s.Equal(s.store.commits[0], s.store.commits[1])
				s.EqualValues(2, s.save(ana, "second", saveload.IfRevision(1)))
			})
		})
	}
}

func TestARetriedSaveNeverLandsAfterTheOneBehindIt(t *testing.T) {
	for name, failures := range map[string]int{"resolved": 3, "given up": 1000} {
		t.Run(name, func(t *testing.T) {
			simulate(t, saveload.Options{Policy: saveload.Queue}, func(s *simulation) {
				s.store.commit = func(txns []saveload.Txn) []saveload.Outcome {
					if txns[0].ID == s.store.commits[0][0].ID && len(s.store.commits) <= failures {
						return unknown(txns)
					}
					return s.store.land(txns)
				}
				a := text.SaveAsync(s.saves, ana, "A")
				s.save(ana, "B")
				s.True(a.Done())
				s.store.land(s.store.commits[0]) // a copy that was held up in the network
				s.Equal("B", s.load(ana))
			})
		})
	}
}

func TestARefusalAfterAnUnknownOutcomeSettlesNothing(t *testing.T) {
	simulate(t, saveload.Options{ResolveTimeout: time.Minute}, func(s *simulation) {
		s.store.next(func(txns []saveload.Txn) []saveload.Outcome {
			s.store.commit = full
			s.store.land(txns)
			return unknown(txns)
		})
		op := text.SaveAsync(s.saves, ana, "landed")
		s.Equal(time.Minute, s.took(func() {
			s.Equal(10*time.Second, s.took(func() { s.failsOn(ana, saveload.ErrUnavailable, s.tryLoad(ana)) }))
			s.ErrorIs(s.trySave(ana, "second"), saveload.ErrSaveInFlight)
			_, err := op.Wait(s.ctx)
			s.failsOn(ana, saveload.ErrOutcomeUnknown, err)
			s.NotErrorIs(err, saveload.ErrFull)
		}))
		s.Less(len(s.store.commits), 50, "it backs off")
		s.Contains(s.log.String(), `still unknown" slot="slot ana/a"`)
		s.Equal("landed", s.load(ana))
	})
}

func TestAnUnknownOutcomeIsSettledOnlyWhileTheHeadRemembers(t *testing.T) {
	for _, c := range []struct {
		landed       bool
		rivalSaves   int
		wantRevision uint64 // 0 for unknown
	}{{true, 3, 1}, {true, 4, 0}, {false, 4, 5}, {false, 5, 0}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			simulate(t, saveload.Options{}, func(s *simulation) {
				rival := s.rival()
				s.store.next(func(txns []saveload.Txn) []saveload.Outcome {
					if c.landed {
						s.store.land(txns)
					}
					for range c.rivalSaves {
						s.NoError(errOf(text.Save(s.ctx, rival, ana, "rival")))
					}
					return unknown(txns)
				})
				revision, err := text.Save(s.ctx, s.saves, ana, "mine")
				s.Equal(c.wantRevision, revision)
				if c.wantRevision == 0 {
					s.failsOn(ana, saveload.ErrOutcomeUnknown, err)
					s.Equal("rival", s.load(ana))
				}
			})
		})
	}
}

func TestAStoreThatIsAlwaysSlowerThanTheTimeoutStillSaves(t *testing.T) {
	simulate(t, saveload.Options{StoreTimeout: time.Second}, func(s *simulation) {
		s.slowCommits(3 * time.Second)
		s.EqualValues(1, s.save(ana, "first"))
		s.EqualValues(2, s.save(ana, "second"))
	})
}

func TestASaveThatTimesOutBeforeItIsSentIsNeverWritten(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.store.heads = func([]saveload.Key) error { s.sleep(time.Minute); return nil }
		err := s.trySave(ana, "never")
		s.failsOn(ana, saveload.ErrUnavailable, err)
		s.NotErrorIs(err, saveload.ErrOutcomeUnknown)
		s.sleep(time.Hour)
		s.Empty(s.store.commits)
	})
}

func TestAHungStoreIsNotCalledWithoutEnd(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.store.heads = func([]saveload.Key) error { s.sleep(time.Hour); return nil }
		for range 100 {
			s.ErrorIs(s.trySave(ana, "never"), saveload.ErrUnavailable)
		}
		s.Equal(64, s.store.fetches)
		s.store.heads = nil
		s.sleep(time.Hour)
		s.save(ana, "again")
	})
}

func TestAStaleHeadNeverDecidesASave(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		rival := s.rival()
		overwrite := func() { s.NoError(errOf(text.Save(s.ctx, rival, ana, "rival"))) }
		s.save(ana, "mine")
		overwrite()
		s.EqualValues(3, s.save(ana, "plain"))
		overwrite()
		s.EqualValues(5, s.save(ana, "conditional", saveload.IfRevision(4)))
		overwrite()
		s.failsOn(ana, saveload.ErrConflict, s.trySave(ana, "lost update", saveload.IfRevision(5)))
		s.NoError(errOf(saveload.Schema[string]{Name: "text", Version: 2}.Save(s.ctx, rival, ana, "newer")))
		s.failsOn(ana, saveload.ErrTooNew, s.trySave(ana, "older"))
	})
}

func TestASaveThatAlwaysLosesTheRaceEnds(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		rival := s.rival()
		s.store.commit = func(txns []saveload.Txn) []saveload.Outcome {
			s.NoError(errOf(text.Save(s.ctx, rival, ana, "rival")))
			return s.store.land(txns)
		}
		s.failsOn(ana, saveload.ErrOverloaded, s.trySave(ana, "mine"))
	})
}

func TestADamagedHeadFailsOnlyItsOwnSave(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.store.heads = func(keys []saveload.Key) error {
			if slices.Contains(keys, saveload.Key{Slot: ana}) {
				return saveload.ErrCorrupt
			}
			return nil
		}
		damaged := text.SaveAsync(s.saves, ana, "no")
		s.save(bo, "yes")
		s.failsOn(ana, saveload.ErrCorrupt, errOf(damaged.Wait(s.ctx)))
	})
}

func TestALoadThatFailsForAPassingReasonNeverLooksMissing(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.save(ana, "real")
		for _, fault := range []func() error{
			func() error { return errNet },
			func() error { panic("driver bug") },
			func() error { s.sleep(time.Hour); return nil },
		} {
			s.store.load = func(saveload.Key, *saveload.Record) error { return fault() }
			value, info, err := text.Load(s.ctx, s.saves, ana)
			s.failsOn(ana, saveload.ErrUnavailable, err)
			s.NotErrorIs(err, saveload.ErrNotFound)
			// Even a caller who ignores the error is stopped by the revision.
			s.ErrorIs(s.trySave(ana, value, saveload.IfRevision(info.Revision)), saveload.ErrConflict)
		}
		s.store.load = nil
		s.Equal("real", s.load(ana))
	})
}

func TestASlowLoadDoesNotHoldUpOthers(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.save(ana, "slow")
		s.save(bo, "quick")
		s.store.load = func(key saveload.Key, _ *saveload.Record) error {
			if key.Slot == ana {
				s.sleep(time.Hour)
			}
			return nil
		}
		var slow, quick []*saveload.Op[saveload.Loaded[string]]
		for range 40 {
			slow, quick = append(slow, text.LoadAsync(s.saves, ana)), append(quick, text.LoadAsync(s.saves, bo))
		}
		s.Less(s.took(func() {
			for _, op := range quick {
				s.NoError(errOf(op.Wait(s.ctx)))
			}
		}), 50*time.Millisecond)
		for _, op := range slow {
			s.ErrorIs(errOf(op.Wait(s.ctx)), saveload.ErrUnavailable)
		}
	})
}

func TestAZeroedRecordIsCorruptAndAnEarlierRevisionCanBeRestored(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		good := s.save(ana, "good")
		s.store.next(func(txns []saveload.Txn) []saveload.Outcome {
			clear(txns[0].Writes[0].Record.Data)
			return s.store.land(txns)
		})
		s.save(ana, "zeroed")
		err := s.tryLoad(ana)
		s.failsOn(ana, saveload.ErrCorrupt, err)
		s.NotErrorIs(err, saveload.ErrNotFound)
		s.ErrorIs(s.trySave(ana, "default", saveload.IfAbsent()), saveload.ErrConflict)

		claim, err := saveload.ClaimSlot(s.ctx, s.saves, ana, "repair", nil)
		s.NoError(err)
		s.failsOn(ana, saveload.ErrCorrupt, loadErr(text.Claimed(claim)))
		s.NoError(errOf(saveload.Restore(s.ctx, s.saves, ana, good, claim)))
		s.Equal("good", s.load(ana))
	})
}

func TestARecordPastThePayloadLimitIsNotLoaded(t *testing.T) {
	simulate(t, saveload.Options{MaxPayloadBytes: 100}, func(s *simulation) {
		s.save(ana, "small")
		s.store.load = func(key saveload.Key, r *saveload.Record) error {
			r.Data = record.Seal(key, "text", 1, make([]byte, 101))
			return nil
		}
		s.failsOn(ana, saveload.ErrTooLarge, s.tryLoad(ana))
	})
}

func TestALateSaveDoesNotBringBackADeletedOrErasedSlot(t *testing.T) {
	for name, remove := range map[string]func(s *simulation) error{
		"delete": func(s *simulation) error { return saveload.Delete(s.ctx, s.saves, ana) },
		"erase":  func(s *simulation) error { return saveload.Erase(s.ctx, s.saves, ana.User) },
	} {
		t.Run(name+" behind a slow save", func(t *testing.T) {
			simulate(t, saveload.Options{}, func(s *simulation) {
				s.store.next(func(txns []saveload.Txn) []saveload.Outcome { s.sleep(time.Second); return s.store.land(txns) })
				op := text.SaveAsync(s.saves, ana, "late")
				s.NoError(remove(s))
				s.revision(op)
				s.ErrorIs(s.tryLoad(ana), saveload.ErrNotFound)
			})
		})
		t.Run(name+" behind a lost save", func(t *testing.T) {
			simulate(t, saveload.Options{}, func(s *simulation) {
				s.store.commit = unknown
				s.ErrorIs(s.trySave(ana, "late"), saveload.ErrOutcomeUnknown)
				s.store.commit = nil
				s.NoError(remove(s))
				s.store.land(s.store.commits[0])
				s.ErrorIs(s.tryLoad(ana), saveload.ErrNotFound)
			})
		})
	}
}

func TestAnEraseThatOutlastsItsTimeoutTakesNoLaterSave(t *testing.T) {
	simulate(t, saveload.Options{}, func(s *simulation) {
		s.save(ana, "before")
		s.store.erase = func() { s.sleep(time.Hour) }
		s.ErrorIs(saveload.Erase(s.ctx, s.saves, ana.User), saveload.ErrOutcomeUnknown)
		s.Zero(s.took(func() { s.save(bo, "another user") }))
		s.save(ana, "after", saveload.Queue)
		s.sleep(time.Hour)
		s.Equal("after", s.load(ana))
	})
}
