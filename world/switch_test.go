package world_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

const switched = `
- kind: Experience
  name: Old
  default: true
  gameFeatures: [Shared, Fading]
  assets: [a.txt, b.txt]
  actionSets: Controls
  actions: [{type: Probe, id: old}, {type: AddComponents, world: [{name: Mine, config: {depth: 3}}, Ring], player: Purse}]
  defaultPawnData: Walker
- kind: Experience
  name: New
  gameFeatures: [Shared, Coming]
  assets: [a.txt, c.txt]
  actionSets: Controls
  actions: [{type: Probe, id: new, callbacks: true}, {type: AddComponents, world: [{name: Mine, config: {depth: 3}}, Smelter], player: Purse}]
  defaultPawnData: Digger
- {kind: Experience, name: Deep, actions: [{type: AddComponents, world: [{name: Mine, config: {depth: 9}}, Smelter, Ring]}]}
- {kind: Experience, name: Empty}
- {kind: ActionSet, name: Controls, actions: [{type: AddInputMapping, context: Keys}, {type: AddInputBinding, bindings: {IA_Dig: Dig}}]}
- {kind: InputMappingContext, name: Keys, mappings: [{key: E, action: IA_Dig}]}
- {kind: PawnData, name: Walker, components: [Body], abilities: Dig, inputConfig: {IA_Dig: Dig}}
- {kind: PawnData, name: Digger, components: [Body, Pick], abilities: Dig, inputConfig: {IA_Dig: Dig}}
- {kind: GameFeature, name: Shared, actions: [{type: Probe, id: shared}]}
- {kind: GameFeature, name: Fading, actions: [{type: Probe, id: fading}]}
- {kind: GameFeature, name: Coming, assets: d.txt, actions: [{type: Probe, id: coming}]}
`

// playing opens Old, where ana has dug once.
func (s *stage) playing() (*runtime.World, *runtime.Player) {
	s.start(switched)
	w := s.open("w", "")
	ana := s.join(w, "ana")
	s.Equal("Dig", s.press(ana, "E"))
	s.calls = nil
	return w, ana
}

func TestASwitchKeepsPlayersAndAllThatBothShare(t *testing.T) {
	simulate(t, func(s *stage) {
		w, ana := s.playing()
		s.NoError(w.Switch(s.ctx, "New"))
		s.expect(
			"read c.txt, read d.txt, load coming, register new, load new",
			"deactivate old, deactivate fading",
			"activate coming, activate new, start Smelter, start Pick of ana, stop Ring",
			"high new, normal new, low new",
			"unload old, unregister old, unload fading, close b.txt")
		s.Contains(s.lastSight.Assets, "b", "a component that goes still has its assets")
		s.Equal("Dig", s.press(ana, "E"))
		s.Equal(Sight{Experience: "New", Ore: 2, Depth: 3, Assets: "acd"}, ask[Sight](s, w, Look{}))
		s.Equal(Self{Ore: 2, PawnData: "Digger", State: world.GameplayReady, Body: world.GameplayReady, Pick: world.GameplayReady}, ask[Self](s, ana, Me{}))
		s.Equal("Coming Active 1, Fading Registered 0, Shared Active 1", s.features())

		s.start(switched)
		s.chose(s.open("w", ""), "New", experience.SourceCheckpoint)
	})
}

func TestTheOldExperiencePlaysOnWhileTheNewIsPrepared(t *testing.T) {
	simulate(t, func(s *stage) {
		w, ana := s.playing()
		s.on["load new"] = s.takes(2 * time.Second)
		done := s.meanwhile(func() error { return w.Switch(s.ctx, "New") })
		s.sleep(time.Second)
		status := s.status(w)
		s.Equal(runtime.Progress{State: runtime.ExecutingActions, Switching: true, Waiting: "action Probe of New"}, status.Progress)
		s.Equal("Old", status.Experience)
		s.InDelta(20, status.Tick, 1)
		s.Contains(s.features(), "Shared Active 1")
		s.Equal("Dig", s.press(ana, "E"))
		bo := s.join(w, "bo")
		s.NoError(done())
		s.Equal("Digger", ask[Self](s, bo, Me{}).PawnData)
		s.Equal(1, s.count("start Body of bo"))
	})
}

func TestAFailedSwitchLeavesTheOldExperienceUnharmed(t *testing.T) {
	for _, call := range []string{"read c.txt", "read d.txt", "load coming", "register new", "load new", "activate coming", "activate new", "start Smelter", "start Pick of ana"} {
		simulate(t, func(s *stage) {
			w, ana := s.playing()
			live, features := maps.Clone(s.live), s.features()
			s.on[call] = fails
			s.ErrorIs(w.Switch(s.ctx, "New"), errInjected)
			s.Equal(live, s.live)
			s.Equal(features, s.features())
			s.Zero(s.count("stop Mine") + s.count("stop Ring") + s.count("stop Body of ana") + s.count("high new"))
			s.Equal("Dig", s.press(ana, "E"))
			s.Equal(Sight{Experience: "Old", Ore: 2, Depth: 3, Assets: "ab"}, ask[Sight](s, w, Look{}))
			s.Equal(runtime.Progress{State: runtime.Loaded}, s.status(w).Progress)

			clear(s.on)
			s.NoError(w.Switch(s.ctx, "New"))
			s.Equal(1, s.count("high new"))
		})
	}
}

func TestAPanicInASwitchGoesBackToJustBeforeIt(t *testing.T) {
	for _, call := range []string{"deactivate fading", "activate new", "start Pick of ana", "stop Ring", "low new"} {
		simulate(t, func(s *stage) {
			w, ana := s.playing()
			s.on[call] = panics
			s.Error(w.Switch(s.ctx, "New"))
			clear(s.on)
			s.Equal(Sight{Experience: "Old", Ore: 1, Depth: 3, Assets: "ab"}, ask[Sight](s, w, Look{}))
			s.Equal(1, ask[Self](s, ana, Me{}).Ore)
			s.Equal(1, s.count("activate old"), "only the next life activates it")
		})
	}
}

func TestASwitchThatTimesOutLeavesTheOldExperienceRunning(t *testing.T) {
	simulate(t, func(s *stage) {
		w, ana := s.playing()
		s.on["read d.txt"] = s.hangs
		err := w.Switch(s.ctx, "New")
		s.ErrorIs(err, runtime.ErrTimeout)
		s.ErrorContains(err, "asset d.txt")
		s.Equal("Dig", s.press(ana, "E"))
	})
}

func TestClosingDuringASwitchUndoesBoth(t *testing.T) {
	for _, call := range []string{"read c.txt", "load coming", "load new"} {
		simulate(t, func(s *stage) {
			w, _ := s.playing()
			s.on[call] = s.takes(time.Hour)
			done := s.meanwhile(func() error { return w.Switch(s.ctx, "New") })
			s.sleep(time.Second)
			s.Zero(s.timed(func() { s.NoError(w.Close(s.ctx)) }))
			s.ErrorIs(done(), runtime.ErrClosed)
			s.Equal(map[string]int{"register shared": 1, "register fading": 1, "register coming": 1}, s.live)
			s.Equal(Sight{Experience: "Old", Ore: 1, Depth: 3, Assets: "ab"}, ask[Sight](s, s.open("w", ""), Look{}))
		})
	}
}

func TestNewSettingsRemakeAComponentAroundItsState(t *testing.T) {
	simulate(t, func(s *stage) {
		w, _ := s.playing()
		s.NoError(w.Switch(s.ctx, "New"))
		s.calls = nil
		s.NoError(w.Switch(s.ctx, "Deep"))
		s.Contains(strings.Join(s.calls, ", "), "stop Smelter, stop Mine, start Mine, start Smelter")
		s.Equal(Sight{Experience: "Deep", Ore: 1, Depth: 9}, ask[Sight](s, w, Look{}))
		s.NoError(w.Close(s.ctx))
		s.Equal("Deep", s.lastSight.Experience)
	})
}

func TestStateOutlastsAnExperienceThatLacksItsComponent(t *testing.T) {
	simulate(t, func(s *stage) {
		w, _ := s.playing()
		s.NoError(w.Switch(s.ctx, "Empty"))
		s.start(switched)
		w = s.open("w", "")
		ana := s.join(w, "ana")
		s.NoError(w.Switch(s.ctx, "Old"))
		s.Equal(1, ask[Sight](s, w, Look{}).Ore)
		s.Equal(1, ask[Self](s, ana, Me{}).Ore)
	})
}

func TestARunningWorldKeepsItsContentUntilItSwitches(t *testing.T) {
	simulate(t, func(s *stage) {
		w, ana := s.playing()
		before := s.stats().ContentVersion
		files := tree(strings.NewReplacer("depth: 3", "depth: 4", "key: E", "key: F").Replace(switched))
		files["assets/a.txt"].Data = []byte("A")
		s.NoError(s.rt.Reload(s.ctx, files))
		after := s.stats().ContentVersion
		s.NotEqual(before, after)

		s.Equal(Sight{Experience: "Old", Depth: 4, Assets: "Ab"}, ask[Sight](s, s.open("fresh", ""), Look{}))
		s.NoError(w.SetFeature(s.ctx, "Coming", true))
		s.Equal(before, s.status(w).ContentVersion)
		s.Equal(Sight{Experience: "Old", Ore: 1, Depth: 3, Assets: "abd"}, ask[Sight](s, w, Look{}))

		s.NoError(w.Switch(s.ctx, ""))
		s.Equal(after, s.status(w).ContentVersion)
		s.Equal(Sight{Experience: "Old", Ore: 1, Depth: 4, Assets: "Abd"}, ask[Sight](s, w, Look{}))
		s.Equal([]string{"", "Dig"}, []string{s.press(ana, "E"), s.press(ana, "F")})
		s.Equal(1, s.live["register shared"], "the old content is given up with its last world")
	})
}

func TestAReloadWithAMistakeChangesNothing(t *testing.T) {
	simulate(t, func(s *stage) {
		s.playing()
		version, live, deeper := s.stats().ContentVersion, maps.Clone(s.live), strings.ReplaceAll(switched, "depth: 3", "depth: 4")
		err := s.rt.Reload(s.ctx, tree(strings.NewReplacer("[Shared, Fading]", "[Shared, Fadin]", "depth: 9", "depth: far").Replace(deeper)))
		s.ErrorContains(err, `game.yaml:5: unknown game feature "Fadin"; did you mean "Fading"?`)
		s.ErrorContains(err, "game.yaml:17:")

		s.on["register fading"] = fails
		s.ErrorIs(s.rt.Reload(s.ctx, tree(deeper)), errInjected)
		s.sleep(time.Second)
		s.Equal(live, s.live)
		s.Equal(version, s.stats().ContentVersion)
		s.Equal(3, ask[Sight](s, s.open("fresh", ""), Look{}).Depth)
	})
}

func TestASleepingWorldKeepsItsContentAndLetsGoOfItsAssets(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(switched)
		w := s.open("w", "", runtime.SleepAfter(time.Second))
		s.NoError(s.rt.Reload(s.ctx, tree(strings.ReplaceAll(switched, "depth: 3", "depth: 4"))))
		s.sleep(time.Minute)
		s.True(s.status(w).Asleep)
		s.Zero(s.stats().Assets)
		s.Equal(Sight{Experience: "Old", Depth: 3, Assets: "ab"}, ask[Sight](s, w, Look{}))
	})
}

func TestStoppingDuringAReloadUndoesBothVersions(t *testing.T) {
	simulate(t, func(s *stage) {
		s.playing()
		s.on["register fading"] = s.takes(time.Hour)
		rt := s.rt
		done := s.meanwhile(func() error { return rt.Reload(s.ctx, tree(switched)) })
		s.sleep(time.Second)
		s.Zero(s.timed(s.stop))
		s.ErrorIs(done(), runtime.ErrStopped)
		s.Empty(s.live)
	})
}

func TestASlowReloadDoesNotReplaceALaterOne(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(switched)
		s.on["register slow"] = s.takes(10 * time.Second)
		slow := s.meanwhile(func() error { return s.rt.Reload(s.ctx, tree(strings.Replace(switched, "id: fading", "id: slow", 1))) })
		s.sleep(time.Second)
		s.NoError(s.rt.Reload(s.ctx, tree(strings.Replace(switched, "id: fading", "id: quick", 1))))
		newest := s.stats().ContentVersion
		s.NoError(slow())
		s.Equal(newest, s.stats().ContentVersion)
	})
}
