package runtime_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

func (l *lab) keptOf(key saveload.Key) int {
	heads, err := l.store.Heads(l.ctx, []saveload.Key{key})
	require.NoError(l, err)
	return len(heads[0].Kept)
}

func (l *lab) keysOf(user string) (keys []saveload.Key) {
	require.NoError(l, l.store.Dump(l.ctx, func(e saveload.Entry) error {
		if e.Key.User == user && len(e.Records) > 0 {
			keys = append(keys, e.Key)
		}
		return nil
	}))
	return keys
}

func TestWorldsProfilesAndSlotsEachHaveTheirOwnRetention(t *testing.T) {
	minutes := func(n time.Duration) saveload.Retention { return saveload.Retention{For: n*time.Minute + time.Second} }
	for name, c := range map[string]struct {
		options                 saveload.Options
		slots, profiles, worlds int
	}{
		"by default":      {saveload.Options{}, 2, 2, 2},
		"History for all": {saveload.Options{History: 5}, 5, 5, 5},
		"by count":        {saveload.Options{History: 5, KeepSlots: saveload.Retention{Revisions: 1}, KeepWorlds: saveload.Retention{Revisions: 7}}, 1, 5, 7},
		// One more is the revision that was the newest when the time began.
		"by age":            {saveload.Options{KeepSlots: minutes(1), KeepProfiles: minutes(4), KeepWorlds: minutes(6)}, 3, 6, 8},
		"whichever is more": {saveload.Options{History: 5, KeepSlots: minutes(1), KeepProfiles: minutes(4)}, 5, 6, 5},
	} {
		t.Run(name, func(t *testing.T) {
			inRealm(t, func(r *realm) {
				rt, slot := r.start(func(cfg *runtime.Config) { cfg.Saves = c.options }), saveload.Slot{User: "ana", Name: "options"}
				ana := r.join(r.open(rt, "town"), "ana")
				for range 12 {
					time.Sleep(time.Minute)
					ask[int](r.lab, ana, Mint{1}, runtime.Durable())
					_, err := saveload.Raw.Save(r.ctx, rt.Saves(), slot, []byte("loud"))
					require.NoError(t, err)
				}
				assert.Equal(t, []int{c.slots, c.profiles, c.worlds},
					[]int{r.keptOf(saveload.Key{Slot: slot}), r.keptOf(driver.ProfileKey("ana")), r.keptOf(driver.WorldKey("town"))})
				assert.NotContains(t, r.log.String(), "too often")
			})
		})
	}
}

func TestAProfileThatChangesEachSecondCanBeReadAsOfAnyTimeThatItIsKeptFor(t *testing.T) {
	const keep, period, seconds = 24 * time.Minute, 10 * time.Second, 1800
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Saves.KeepProfiles.For = keep })
		ana, start := r.join(r.open(rt, "town"), "ana"), time.Now()
		after := func(second int) time.Time { return start.Add(time.Duration(second)*time.Second + time.Millisecond) }
		awayFrom, awayTo := 900, 1200
		gold := []int{0} // as of each second
		for second := 1; second <= seconds; second++ {
			time.Sleep(time.Second)
			gold = append(gold, gold[second-1])
			if second <= awayFrom || second > awayTo {
				ask[int](r.lab, ana, Mint{1}, runtime.Durable())
				gold[second]++
			}
		}
		assert.Equal(t, 100, r.keptOf(driver.ProfileKey("ana")))
		assert.Equal(t, 1, strings.Count(r.log.String(), "only samples of its older revisions are kept"))

		for second := seconds - int(keep/time.Second); second <= seconds; second++ {
			pocket, revision, err := runtime.ProfileAt[Pocket](r.ctx, rt, "ana", after(second))
			require.NoError(t, err, second)
			require.Equal(t, gold[revision.SavedAt.Sub(start)/time.Second], pocket.Gold)
			require.Equal(t, pocket.Gold == gold[second], revision.ReplacedAt.IsZero(), second)
			if second > seconds-100 || second > awayFrom && second <= awayTo {
				require.Equal(t, gold[second], pocket.Gold, second)
			} else {
				require.InDelta(t, gold[second], pocket.Gold, period.Seconds(), second)
			}
		}
		_, _, err := runtime.ProfileAt[Pocket](r.ctx, rt, "ana", after(300))
		assert.ErrorIs(t, err, saveload.ErrNotFound)
		assert.ErrorContains(t, err, "profile ana: not found: nothing that old is kept; the oldest revision was saved at 2000-01-01T00:0")
		problems, err := rt.CheckStored(r.ctx)
		require.NoError(t, err)
		assert.Empty(t, problems)

		require.Len(t, r.keysOf("ana"), 2)
		require.NoError(t, saveload.Erase(r.ctx, rt.Saves(), "ana"))
		assert.Empty(t, r.keysOf("ana"))
	})
}

func TestSamplesNeverPassForATimeThatTheyDoNotCover(t *testing.T) {
	inRealm(t, func(r *realm) {
		play := func(options saveload.Options, saves int) *runtime.Runtime {
			rt := r.start(func(c *runtime.Config) { c.Saves = options })
			ana := r.join(r.open(rt, "town"), "ana")
			for range saves {
				time.Sleep(time.Second)
				ask[int](r.lab, ana, Mint{1}, runtime.Durable())
			}
			return rt
		}
		byAge := saveload.Options{KeepProfiles: saveload.Retention{For: 24 * time.Minute}}
		require.NoError(t, play(byAge, 150).Stop(r.ctx))
		rt := play(saveload.Options{History: 2}, 100)
		_, _, err := runtime.ProfileAt[Pocket](r.ctx, rt, "ana", time.Now().Add(-time.Minute))
		assert.ErrorIs(t, err, saveload.ErrNotFound)
		assert.ErrorContains(t, err, "no revision is kept from between")
		require.NoError(t, rt.Stop(r.ctx))

		require.Len(t, r.keysOf("ana"), 2)
		time.Sleep(time.Hour)
		play(byAge, 1)
		assert.Len(t, r.keysOf("ana"), 1, "the samples have expired")
	})
}

func TestEveryRevisionOfAWorldInPiecesLoadsForAsLongAsItIsKept(t *testing.T) {
	inLab(t, func(l *lab) {
		g := newDepot(l)
		start := func() *runtime.Runtime {
			return g.start(tinyPieces, func(c *runtime.Config) { c.Saves.KeepWorlds.For = 2 * time.Minute })
		}
		rt := start()
		w := l.open(rt, "yard")
		for step := 1; step <= 200; step++ {
			pause := time.Second // at this rate the world reaches the limit, and at the other it drops many revisions at once
			if step > 130 && step%20 == 0 {
				pause = 100 * time.Second
			}
			time.Sleep(pause)
			g.do(w, func(d *Depot, _ *world.World) {
				for id := range uint32(20) {
					d.Crates.Set((uint32(step)*20+id)%200+1, Crate{Weight: step})
				}
				d.Crates.Set(0, Crate{Weight: step})
			})
			l.save(w)
			if step%25 != 0 {
				continue
			}
			require.NoError(t, rt.Stop(l.ctx))
			rt = start()
			kept, err := rt.Revisions(l.ctx, "yard")
			require.NoError(t, err)
			require.Greater(t, len(kept), min(step, 15))
			for _, info := range kept {
				_, err := rt.StoredContents(l.ctx, "yard", info.Revision)
				require.NoError(t, err, "step %d, revision %d", step, info.Revision)
			}
			w = l.open(rt, "yard")
		}
		assert.Contains(t, l.log.String(), "its oldest revisions are dropped early")

		count := func() int {
			pieces, err := chain.ListPieces(l.ctx, chain.Direct{Store: l.store}, "yard")
			require.NoError(t, err)
			return len(pieces)
		}
		before := count()
		for range 3 {
			time.Sleep(time.Hour)
			g.do(w, func(d *Depot, _ *world.World) { d.Crates.Edit(0).Weight++ })
			l.save(w)
		}
		require.NoError(t, w.Close(l.ctx))
		assert.Less(t, count(), before, "the pieces go with their revisions")
	})
}
