package world_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

const controlled = `
- {kind: ActionSet, name: Base, actions: [{type: AddComponents, world: Mine, player: Purse}]}
- kind: Experience
  name: X
  default: true
  actionSets: Base
  defaultPawnData: Digger
  actions:
    - {type: AddInputMapping, contexts: [Work, {context: Fixed, registerWithSettings: false}]}
    - {type: AddInputBinding, bindings: {IA_Wave: Wave, IA_Salute: Wave}}
- {kind: Experience, name: Bare, actionSets: Base}
- {kind: GameFeature, name: Manners, actions: [{type: AddAbilities, abilities: Wave}]}
- {kind: GameFeature, name: Chat, actions: [{type: AddInputMapping, context: Chat, priority: 1}]}
- {kind: InputMappingContext, name: Work, mappings: [{key: E, action: IA_Dig}, {key: R, action: IA_Dig, name: Alt}]}
- {kind: InputMappingContext, name: Fixed, mappings: [{key: S, action: IA_Salute}]}
- {kind: InputMappingContext, name: Chat, mappings: [{key: E, action: IA_Wave}, {key: R, action: IA_Wave, name: Nod, consume: false}]}
- {kind: PawnData, name: Digger, components: [Body, Pick], abilities: Dig, inputConfig: {IA_Dig: Dig}}
- {kind: PawnData, name: Ghost, default: true}
- {kind: PawnData, name: Idler, inputConfig: {IA_Dig: Dig}}
`

func TestACommandThatIsNotGrantedIsRefused(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(controlled)
		w := s.open("w", "")
		ana, bo := s.join(w, "ana"), s.join(w, "bo", runtime.WithPawn("Idler"))
		s.Equal([]string{"Dig", ""}, []string{s.press(ana, "e"), s.press(ana, "Z")})
		_, pressed := bo.Press(s.ctx, "E")
		_, asked := runtime.Ask[int](s.ctx, bo, Dig{})
		_, saluted := ana.Press(s.ctx, "S")
		for _, err := range []error{pressed, asked, saluted} {
			s.ErrorIs(err, runtime.ErrNotGranted)
			s.ErrorIs(err, runtime.ErrNotRun)
		}
		s.Equal(1, ask[Sight](s, w, Look{}).Ore)
		s.NoError(w.SetFeature(s.ctx, "Manners", true))
		s.Equal("Wave", s.press(bo, "S"))
	})
}

func TestAHigherContextHidesTheKeysThatItConsumes(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(controlled)
		w := s.open("w", "")
		ana := s.join(w, "ana")
		s.NoError(errors.Join(w.SetFeature(s.ctx, "Manners", true), w.SetFeature(s.ctx, "Chat", true)))
		s.Equal([]string{"Wave", "Wave Dig"}, []string{s.press(ana, "E"), s.press(ana, "R")})
		s.NoError(ana.Remap(s.ctx, "IA_Wave", "T"))
		s.Equal([]string{"Dig", "Wave"}, []string{s.press(ana, "E"), s.press(ana, "T")})
	})
}

func TestARemapFollowsItsPlayerAndOutlivesItsContext(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(controlled)
		w := s.open("first", "")
		ana, bo := s.join(w, "ana"), s.join(w, "bo")
		s.NoError(ana.Remap(s.ctx, "ia_dig", "F"))
		s.Equal([]string{"", "Dig", "Dig", "Dig"}, []string{s.press(ana, "E"), s.press(ana, "F"), s.press(ana, "R"), s.press(bo, "E")})
		s.join(s.open("second", "Bare"), "ana")

		s.start(controlled)
		ana = s.join(s.open("third", ""), "ana")
		s.Equal("Dig", s.press(ana, "F"))
		s.NoError(ana.Remap(s.ctx, "IA_Dig", ""))
		s.Equal([]string{"Dig", ""}, []string{s.press(ana, "E"), s.press(ana, "F")})
	})
}

func TestOnlyChangedMappingsAreSaved(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(controlled)
		s.NoError(s.join(s.open("w", ""), "ana").Remap(s.ctx, "IA_Dig", "E"))
		s.start(strings.Replace(controlled, "key: E, action: IA_Dig", "key: G, action: IA_Dig", 1))
		s.Equal("Dig", s.press(s.join(s.open("w", ""), "ana"), "G"))
	})
}

func TestRegisteredContextsCanBeRemappedBeforeTheyAreLive(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(controlled)
		ana := s.join(s.open("w", ""), "ana")
		s.NoError(ana.Remap(s.ctx, "Nod", "N"))
		s.ErrorIs(ana.Remap(s.ctx, "IA_Salute", "N"), saveload.ErrInvalid)
		s.ErrorIs(ana.Remap(s.ctx, "Nod", "\xff"), saveload.ErrInvalid)
		s.ErrorContains(ana.Remap(s.ctx, "IA_Dug", "N"), `did you mean "IA_Dig"?`)
		keys, err := ana.Keys(s.ctx)
		s.NoError(err)
		s.Equal(map[string]string{"IA_Dig": "E", "Alt": "R", "IA_Wave": "E", "Nod": "N"}, keys)
		s.Empty(s.press(ana, "N"))
	})
}

func TestPawnDataIsThePlayersThenTheExperiencesThenTheGlobalOne(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(controlled)
		w := s.open("w", "")
		ana, bo := s.join(w, "ana"), s.join(w, "bo", runtime.WithPawn("idler"))
		pawns := func() []string { return []string{ask[Self](s, ana, Me{}).PawnData, ask[Self](s, bo, Me{}).PawnData} }
		s.Equal([]string{"Digger", "Idler"}, pawns())
		s.NoError(w.Switch(s.ctx, "Bare"))
		s.Equal([]string{"Ghost", "Idler"}, pawns())
		s.Equal(1, s.count("stop Pick of ana"))
		_, err := w.Join(s.ctx, "cy", runtime.WithPawn("Diger"))
		s.ErrorContains(err, `did you mean "Digger"?`)
		s.ErrorIs(err, saveload.ErrInvalid)
	})
}

func TestNoComponentInitializesBeforeAllHaveTheirData(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(controlled)
		w := s.open("w", "", runtime.Stepped)
		s.holds = map[string]world.InitState{"Pick": world.DataAvailable}
		ana := s.join(w, "ana")
		for _, step := range []struct{ pick, body world.InitState }{
			{world.Spawned, world.DataAvailable}, {world.DataAvailable, world.GameplayReady}, {world.DataInitialized, world.GameplayReady},
		} {
			s.Equal(Self{PawnData: "Digger", State: step.pick, Pick: step.pick, Body: step.body}, ask[Self](s, ana, Me{}))
			_, err := ana.Press(s.ctx, "E")
			s.ErrorIs(err, runtime.ErrNotReady)
			s.holds["Pick"]++
			_, err = w.Step(s.ctx, 1)
			s.NoError(err)
		}
		s.Equal("Dig", s.press(ana, "E"))
	})
}

func TestANameOrAKeyIsTheSameInEitherUnicodeForm(t *testing.T) {
	simulate(t, func(s *stage) {
		s.start(strings.Replace(controlled, "name: Alt", "name: Cre\u0300me", 1))
		ana := s.join(s.open("w", ""), "ana")
		s.NoError(ana.Remap(s.ctx, "CR\u00c8ME", "e\u0301"))
		s.Equal([]string{"", "Dig"}, []string{s.press(ana, "R"), s.press(ana, "\u00c9")})
	})
}
