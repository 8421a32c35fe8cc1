package world_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

const loaded = `
- kind: Experience
  name: X
  default: true
  gameFeatures: [F]
  assets: [a.txt, raw.bin, {path: b.txt, bundle: Server}, {path: c.txt, bundle: Client}]
  actions: [{type: Probe, id: x, reads: a.txt}, {type: AddComponents, world: Mine, player: Purse}, {type: AddAbilities, abilities: Dig}]
- {kind: Experience, name: Small, assets: a.txt}
- {kind: Experience, name: Careless, actions: [{type: Probe, id: y, reads: d.txt}]}
- {kind: GameFeature, name: F, assets: [a.txt, d.txt]}
`

func TestAssetsLoadByBundle(t *testing.T) {
	for want, bundles := range map[string][]experience.Bundle{
		"abd": nil, "ad": {}, "acd": {experience.BundleClient}, "abcd": {experience.BundleClient, experience.BundleServer},
	} {
		simulateSeed(t, 0, func(s *stage) {
			s.start(loaded, func(cfg *runtime.Config) { cfg.Bundles = bundles })
			s.Equal(want, ask[Sight](s, s.open("w", ""), Look{}).Assets)
			s.Equal(len(want)+1, s.stats().Assets)
		})
	}
}

func TestAssetsLoadInParallelOnceAndCloseWithTheirLastUser(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(loaded)
		s.on["read a.txt"], s.on["read b.txt"] = s.takes(time.Second), s.takes(time.Second)
		var worlds []*runtime.World
		s.Equal(time.Second, s.timed(func() {
			worlds = append(worlds, s.openAsync("1", ""), s.openAsync("2", ""), s.openAsync("3", "Small"))
			for _, w := range worlds {
				s.NoError(w.Wait(s.ctx))
			}
		}))
		for i, closed := range [][2]int{{0, 0}, {0, 1}, {1, 1}} {
			s.NoError(worlds[i].Close(s.ctx))
			s.Equal(closed, [2]int{s.count("close a.txt"), s.count("close b.txt")})
		}
		s.Equal([]int{1, 1, 1}, []int{s.count("read a.txt"), s.count("read b.txt"), s.count("read d.txt")})
		s.Zero(s.stats().Assets)
	})
}

func TestAnAssetThatIsNotThereSaysWhy(t *testing.T) {
	simulate(t, func(s *stage) {
		cfg := s.config(loaded)
		s.start(loaded, func(c *runtime.Config) { c.Content = cfg.Content })
		_, err := s.rt.Open(s.ctx, "w", "Careless")
		s.ErrorContains(err, `the asset "d.txt" is not loaded`)

		s.on["read b.txt"] = fails
		_, err = s.rt.Open(s.ctx, "w", "")
		s.ErrorIs(err, errInjected)
		s.ErrorContains(err, "asset b.txt")

		delete(cfg.Content.(fstest.MapFS), "assets/a.txt")
		_, err = s.rt.Open(s.ctx, "w", "Small")
		s.ErrorContains(err, "asset a.txt: open assets/a.txt: file does not exist")
	})
}

func TestALoaderThatNeverAnswersFailsTheWorldByName(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(loaded)
		s.on["read b.txt"] = s.hangs
		w := s.openAsync("w", "")
		s.sleep(time.Second)
		s.Equal(runtime.Progress{State: runtime.Loading, Waiting: "asset b.txt", Done: 2, Total: 3}, s.status(w).Progress)
		s.open("neighbour", "Small")
		err := w.Wait(s.ctx)
		s.ErrorIs(err, runtime.ErrTimeout)
		s.ErrorContains(err, "asset b.txt")

		clear(s.on)
		s.open("w", "")
	})
}

// story returns the states that the notices so far have told of, and what each waited for last. It stops the runtime.
func (s *stage) story(watcher *runtime.Watcher) (story []string) {
	s.stop()
	last := runtime.Unloaded
	for {
		n, err := watcher.Next(s.ctx)
		if err != nil {
			return story
		}
		if n.Kind != runtime.NoticeProgress {
			continue
		}
		if n.State != last {
			story, last = append(story, n.State.String()), n.State
		}
		if n.Waiting != "" {
			story[len(story)-1] = fmt.Sprintf("%v: %s (%d of %d)", n.State, n.Waiting, n.Done, n.Total)
		}
	}
}

func TestCallersSeeEachStateAndWhatItWaitsFor(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(loaded, func(cfg *runtime.Config) { cfg.Chaos.Min = time.Minute })
		s.on["read a.txt"] = s.takes(2 * time.Second)
		watcher := s.rt.Watch()
		timeline := s.status(s.open("w", "")).Timeline
		s.Len(timeline, 5)
		s.Equal(time.Minute+2*time.Second, timeline[4].At.Sub(timeline[0].At), "the chaos delay does not count toward the timeout")
		s.Equal([]string{
			"Loading: asset a.txt (2 of 3)", "LoadingGameFeatures: the loading of game feature F (3 of 4)",
			"LoadingChaosTestingDelay: the chaos delay of 1m0s (0 of 0)",
			"ExecutingActions: action Probe of X (0 of 0)", "Loaded", "Deactivating", "Unloaded",
		}, s.story(watcher))
	})
}

func TestAFailedLoadEndsInFailed(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(loaded)
		watcher := s.rt.Watch()
		_, err := s.rt.Open(s.ctx, "w", "Careless")
		s.Error(err)
		s.Equal([]string{"Loading", "ExecutingActions: action Probe of Careless (0 of 0)", "Deactivating", "Failed"}, s.story(watcher))
	})
}

func TestTheChaosDelayFollowsFromTheSeedAndTheName(t *testing.T) {
	delays := map[time.Duration]int{}
	simulate(t, func(s *stage) {
		for seed := range uint64(2) {
			s.start(loaded, func(cfg *runtime.Config) { cfg.Chaos = runtime.Chaos{Min: time.Second, Range: time.Second, Seed: seed} })
			for _, name := range []string{"one", "two"} {
				delay := s.timed(func() { s.open(name, "") })
				s.InDelta(1.5, delay.Seconds(), 0.5)
				delays[delay]++
			}
		}
	})
	require.Equal(t, []int{8, 8, 8, 8}, slices.Collect(maps.Values(delays)))
}

// slowStore delays every commit, and so the claim that fetches a profile.
type slowStore struct {
	saveload.Store
	s *stage
}

func (p slowStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	_ = p.s.client.Sleep(ctx, time.Second)
	return p.Store.Commit(ctx, txns)
}

func TestAPlayerGetsTheProfileWhetherItOrTheExperienceLoadsFirst(t *testing.T) {
	for _, loading := range []time.Duration{0, time.Second, 20 * time.Second} {
		simulate(t, func(s *stage) {
			s.start(loaded)
			ask[int](s, s.join(s.open("first", ""), "ana"), Dig{})

			s.start(loaded, func(cfg *runtime.Config) { cfg.Store = slowStore{s.store, s} })
			s.calls, s.on["load x"] = nil, s.takes(loading)
			ana := s.join(s.openAsync("second", ""), "ana")
			s.Equal(1, ask[Self](s, ana, Me{}).Ore)
			s.Equal(1, s.count("start Purse of ana"))
		})
	}
}
