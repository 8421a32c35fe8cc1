package runtime_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

type (
	Curse      struct{}
	CurseLater struct{}
	LightFuse  struct{}
	Wave       struct{}
	Fly        struct{}
)

// withKeys adds commands that panic, and keys that stand for two commands each.
func withKeys(c *runtime.Config) {
	c.Content = tree(`
{kind: Experience, name: Keyed, default: true, defaultPawnData: Witch, actions: [
  {type: AddComponents, world: [Vault], player: [Bag]}, {type: AddInputMapping, context: Keys}]}
---
{kind: PawnData, name: Witch, components: [Body], abilities: [Take, Curse, CurseLater, LightFuse, Wave], inputConfig: {IA_Wave: Wave, IA_Curse: Curse, IA_Fly: Fly}}
---
{kind: InputMappingContext, name: Keys, mappings: [
  {key: C, action: IA_Wave}, {key: C, action: IA_Curse}, {key: F, action: IA_Wave}, {key: F, action: IA_Fly}, {key: G, action: IA_Fly}]}
`)
	world.Handle(c.Registry, "Wave", func(v *Vault, _ *world.Player, _ Wave) (int, error) { v.Items++; return 0, nil })
	world.Handle(c.Registry, "Fly", func(*Vault, *world.Player, Fly) (int, error) { return 0, nil })
	world.Handle(c.Registry, "Curse", func(*Vault, *world.Player, Curse) (int, error) { panic("cursed") })
	world.Handle(c.Registry, "LightFuse", func(_ *Vault, p *world.Player, _ LightFuse) (int, error) {
		world.After(p.World(), 0, Parcel{Items: 66})
		return 0, nil
	})
	world.Handle(c.Registry, "CurseLater", func(_ *Vault, p *world.Player, _ CurseLater) (int, error) {
		return world.Later(p.World(), func(context.Context) (int, error) { return 0, nil }, func(int, error) (int, error) { panic("cursed") })
	})
}

func TestAPlayerWhoRepeatsAPanicIsBarredAndTheWorldGoesOn(t *testing.T) {
	for name, misdeed := range map[string]func(*lab, *runtime.Player) error{
		"a command": func(l *lab, p *runtime.Player) error { _, err := runtime.Ask[int](l.ctx, p, Curse{}); return err },
		"its work":  func(l *lab, p *runtime.Player) error { _, err := runtime.Ask[int](l.ctx, p, CurseLater{}); return err },
		"its timer": func(l *lab, p *runtime.Player) error {
			_, err := runtime.Ask[int](l.ctx, p, LightFuse{})
			if err == nil {
				_, err = p.World().Step(l.ctx, 1)
			}
			return err
		},
		"a key":  func(l *lab, p *runtime.Player) error { _, err := p.Press(l.ctx, "C"); return err },
		"a join": func(l *lab, p *runtime.Player) error { _, err := p.World().Join(l.ctx, "jinx"); return err },
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				w := l.open(l.start(withKeys), "w", runtime.Stepped)
				eve, ana := l.join(w, "eve"), l.join(w, "ana")
				for range 2 {
					require.ErrorIs(l, misdeed(l, eve), runtime.ErrOutcomeUnknown)
				}
				for range 20 {
					err := misdeed(l, eve)
					require.ErrorIs(l, err, runtime.ErrBarred)
					require.ErrorIs(l, err, runtime.ErrNotRun)
					require.NotErrorIs(l, err, runtime.ErrFailed)
				}
				assert.Equal(l, 2, l.status(w).Restarts)
				assert.Equal(l, 1, ask[int](l, ana, Take{Items: 1}))
				assert.Equal(l, 1, ask[int](l, eve, Take{Items: 1}), "her other commands work")
				_, err := eve.Press(l.ctx, "F")
				assert.ErrorIs(l, err, runtime.ErrNotGranted, "and so does the key's other command")

				time.Sleep(time.Minute)
				assert.ErrorIs(l, misdeed(l, eve), runtime.ErrOutcomeUnknown)
				assert.ErrorContains(l, misdeed(l, eve), "tried again in 2m0s")
			})
		})
	}
}

func TestManyPlayersPanicsNeitherFailAWorldNorDrawItsPausesOut(t *testing.T) {
	inLab(t, func(l *lab) {
		w, began := l.open(l.start(withKeys), "w", runtime.Stepped), time.Now()
		for i := range 20 {
			_, err := runtime.Ask[int](l.ctx, l.join(w, fmt.Sprint("user", i)), Curse{})
			require.ErrorIs(l, err, runtime.ErrOutcomeUnknown)
		}
		l.view(w)
		assert.Equal(l, 20*50*time.Millisecond, time.Since(began))
	})
}

func TestPressSaysNotRunOnlyIfNothingRan(t *testing.T) {
	inLab(t, func(l *lab) {
		w := l.open(l.start(withKeys), "w")
		ana := l.join(w, "ana")
		ran, err := ana.Press(l.ctx, "F")
		assert.Equal(l, []string{"Wave"}, ran)
		assert.ErrorIs(l, err, runtime.ErrNotGranted)
		assert.NotErrorIs(l, err, runtime.ErrNotRun)
		assert.Equal(l, vaultItems+1, l.view(w).Items)
		_, err = ana.Press(l.ctx, "G")
		assert.ErrorIs(l, err, runtime.ErrNotRun)
	})
}

func TestAStoredTimerThatKeepsPanickingWaitsForTheNextOpening(t *testing.T) {
	inLab(t, func(l *lab) {
		rt, runs, mended := l.start(), 0, false
		w := l.open(rt, "w", runtime.TickRate(10))
		failsItsThirdRun := l.script(func(v *Vault, _ *world.World) (int, error) {
			if v.Items++; v.Items == vaultItems+3 && !mended {
				runs++
				panic("boom")
			}
			return 0, nil
		})
		l.in(w, func(_ *Vault, w *world.World) {
			world.Every(w, time.Second, failsItsThirdRun)
			world.After(w, 5*time.Second, Note{"rang"})
			for range 3 { // with the one above, more than Limits.Restarts would allow
				world.After(w, 4*time.Second, Parcel{Items: 66})
			}
		})
		l.save(w)
		time.Sleep(time.Hour)
		assert.Equal(l, vaultItems+2, l.view(w).Items)
		assert.Equal(l, []string{"rang"}, l.view(w).Notes)
		assert.Equal(l, 3, runs, "once in the life that set it, and twice from the checkpoint")
		assert.Contains(l, l.log.String(), "a timer keeps panicking")

		require.NoError(l, w.Close(l.ctx))
		mended = true
		w = l.open(rt, "w", runtime.TickRate(10))
		time.Sleep(time.Minute)
		assert.Greater(l, l.view(w).Items, vaultItems+30)
	})
}
