package world_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

const featured = `
- kind: Experience
  name: X
  default: true
  actions:
    - {type: AddComponents, world: Mine, player: Purse}
    - {type: AddInputMapping, context: Keys}
- {kind: Experience, name: Y, gameFeatures: Duels}
- {kind: InputMappingContext, name: Keys, mappings: [{key: E, action: IA_Dig}]}
- {kind: InputMappingContext, name: DuelKeys, mappings: [{key: Q, action: IA_Wave}]}
- {kind: GameFeature, name: Core, initialState: Installed, actions: [{type: Probe, id: core}]}
- kind: GameFeature
  name: Duels
  dependsOn: Core
  assets: a.txt
  actions:
    - {type: Probe, id: duels}
    - {type: AddComponents, world: [Mine, Ring], player: Purse, pawn: Body}
    - {type: AddInputMapping, context: DuelKeys}
    - {type: AddInputBinding, bindings: {IA_Wave: Wave}}
    - {type: AddAbilities, abilities: Wave}
`

func TestFeaturesStartInTheirInitialStates(t *testing.T) {
	definitions := "- {kind: Experience, name: X, default: true}\n"
	for _, state := range []string{"Active", "Installed", "Loaded", "Registered"} {
		definitions += fmt.Sprintf("- {kind: GameFeature, name: F%[1]s, initialState: %[1]s, actions: [{type: Probe, id: %[1]s}]}\n", state)
	}
	simulate(t, func(s *stage) {
		s.start(definitions)
		s.ElementsMatch([]string{"register Active", "load Active", "register Loaded", "load Loaded", "register Registered"}, s.calls)
		s.Equal("FActive Loaded 0, FInstalled Installed 0, FLoaded Loaded 0, FRegistered Registered 0", s.features())
		s.calls = nil
		w := s.open("w", "")
		s.Equal("FActive Active 1, FInstalled Installed 0, FLoaded Loaded 0, FRegistered Registered 0", s.features())
		s.NoError(w.Close(s.ctx))
		s.expect("activate Active, deactivate Active")

		s.stop()
		s.on["load Loaded"] = fails
		_, err := runtime.Start(s.ctx, s.config(definitions))
		s.ErrorIs(err, errInjected)
		s.ErrorContains(err, "game feature FLoaded")
	})
}

func TestADependencyWithoutActivateIsOnlyRegistered(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(featured, func(cfg *runtime.Config) {
			cfg.Content.(fstest.MapFS)["Plugins/Shop/Shop.uplugin"] = &fstest.MapFile{Data: []byte(
				`{"BuiltInAutoRegister": False, "Plugins": [{"Name": "Duels", "Enabled": true}, {"Name": "Niagara", "Enabled": true},]}`)}
		})
		s.NoError(s.open("w", "").SetFeature(s.ctx, "shop", true))
		s.Equal("Core Registered 0, Duels Registered 0, Shop Active 1", s.features())
	})
}

func TestAFeatureLoadsOnceAndIsCountedAcrossWorlds(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(featured)
		s.expect("register core, register duels")
		first := s.open("1", "Y")
		s.dropAssets()
		s.expect("load core, load duels", "activate core, activate duels, start Mine, start Ring")
		second := s.open("2", "Y")
		s.expect("activate core, activate duels, start Mine, start Ring")
		s.Equal("Core Active 2, Duels Active 2", s.features())
		s.Equal([]string{"Core", "Duels"}, s.status(second).Features)

		s.NoError(first.Close(s.ctx))
		s.expect("stop Ring, stop Mine, deactivate duels, deactivate core")
		s.Equal("Core Active 1, Duels Active 1", s.features())
		s.NoError(second.Close(s.ctx))
		s.dropAssets()
		s.expect("stop Ring, stop Mine, deactivate duels, deactivate core", "unload duels, unload core")
		s.stop()
		s.expect("unregister duels, unregister core")
	})
}

func TestAThousandTogglesEndWhereTheyBegan(t *testing.T) {
	simulateSeed(t, 0, func(s *stage) {
		s.start(featured)
		w := s.open("w", "")
		ana := s.join(w, "ana")
		live, features := maps.Clone(s.live), s.features()
		s.calls = nil
		for range 1000 {
			s.NoError(w.SetFeature(s.ctx, "Duels", true))
			s.Equal("Wave", s.press(ana, "Q"))
			s.NoError(w.SetFeature(s.ctx, "Duels", false))
			s.Empty(s.press(ana, "Q"))
		}
		s.Equal(live, s.live)
		s.Equal(features, s.features())
		s.Zero(s.stats().Assets)
		s.Equal(1000, s.count("start Body of ana"))
		s.Zero(s.count("stop Mine")+s.count("stop Purse of ana"), "the experience adds these too")
		_, err := runtime.Ask[bool](s.ctx, ana, Wave{})
		s.ErrorIs(err, runtime.ErrNotGranted)
	})
}

func TestTogglesRespectDependencies(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(featured)
		w := s.open("w", "")
		s.NoError(w.SetFeature(s.ctx, "Core", false))
		s.NoError(w.SetFeature(s.ctx, "Duels", true))
		s.ErrorContains(w.SetFeature(s.ctx, "Core", false), "game feature Duels needs Core")
		s.ErrorContains(w.SetFeature(s.ctx, "Duel", false), `did you mean "Duels"?`)
		s.Equal([]string{"Core", "Duels"}, s.status(w).Features)
		s.NoError(w.SetFeature(s.ctx, "Duels", false))
		s.Empty(s.status(w).Features)
	})
}

func TestAToggleIsSavedUntilASwitchToAURL(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(featured)
		s.NoError(s.open("w", "").SetFeature(s.ctx, "Duels", true))
		s.start(featured)
		w := s.open("w", "")
		s.NoError(w.Switch(s.ctx, ""))
		s.Equal([]string{"Core", "Duels"}, s.status(w).Features)
		s.NoError(w.Switch(s.ctx, "X"))
		s.Empty(s.status(w).Features)
	})
}

func TestAToggleThatFailsChangesNothing(t *testing.T) {
	for _, call := range []string{"read a.txt", "load duels", "activate duels", "start Ring", "start Body of ana"} {
		simulate(t, func(s *stage) {
			s.start(featured)
			w := s.open("w", "")
			ana := s.join(w, "ana")
			live := maps.Clone(s.live)
			s.on[call] = fails
			s.ErrorIs(w.SetFeature(s.ctx, "Duels", true), errInjected)
			s.Equal(live, s.live)
			s.Empty(s.press(ana, "Q"))
			s.Empty(s.status(w).Features)
			s.Equal(runtime.Progress{State: runtime.Loaded}, s.status(w).Progress)
		})
	}
}

func TestAFeatureIsNotLoadedAgainWhileAnAbandonedAttemptRuns(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(featured)
		w := s.open("w", "")
		s.on["load duels"] = s.hangs
		s.ErrorIs(w.SetFeature(s.ctx, "Duels", true), runtime.ErrTimeout)
		clear(s.on)
		s.ErrorIs(w.SetFeature(s.ctx, "Duels", true), runtime.ErrTimeout)
		s.Equal(1, s.count("load duels"))

		s.NoError(w.Pause(s.ctx))
		s.sleep(3 * time.Hour)
		s.Equal(1, s.count("unload duels"))
		s.NoError(w.SetFeature(s.ctx, "Duels", true))
	})
}

func TestAResumeSwitchesOnAFeatureThatNewContentNeeds(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(strings.Replace(featured, "dependsOn: Core", "dependsOn: []", 1))
		w := s.open("w", "")
		s.NoError(errors.Join(w.SetFeature(s.ctx, "Core", true), w.SetFeature(s.ctx, "Core", false), w.SetFeature(s.ctx, "Duels", true)))
		s.start(featured)
		s.Equal([]string{"Core", "Duels"}, s.status(s.open("w", "")).Features)
		s.Contains(s.log.String(), "are on again")
	})
}
