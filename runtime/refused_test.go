package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// Doorman admits those who have three items.
type Doorman struct{}

func (*Doorman) Admit(p *world.Player) error {
	if p.User() == "hex" {
		panic("hexed")
	}
	if world.Get[Bag](p).Items < 3 {
		return errShort
	}
	return nil
}

type Unloadable struct{ world.NoPhases }

func (*Unloadable) Load(context.Context, world.Assets) error {
	time.Sleep(time.Second)
	return errDisk
}

func withClub(c *runtime.Config) {
	c.Content = tree(testContent + `---
{kind: Experience, name: Club, defaultPawnData: Trader, actions: [{type: AddComponents, world: [Vault, Doorman], player: [Bag]}]}
---
{kind: Experience, name: Ruin, actions: [{type: Unloadable}]}
`)
	world.Component[Doorman](c.Registry, "Doorman")
	world.ActionType[Unloadable](c.Registry, "Unloadable")
}

func TestAPlayerWhoseJoinFailsStaysWhereTheyWere(t *testing.T) {
	for name, c := range map[string]struct {
		user, url, pawn string
		want            error
	}{
		"Admit refuses":       {"ana", "Club", "", errShort},
		"Admit panics":        {"hex", "Club", "", runtime.ErrFailed},
		"an unknown pawn":     {"ana", "", "Ghost", saveload.ErrInvalid},
		"the load then fails": {"ana", "Ruin", "", errDisk},
	} {
		for _, idle := range []time.Duration{0, time.Minute} {
			t.Run(fmt.Sprint(name, " after ", idle), func(t *testing.T) {
				inLab(t, func(l *lab) {
					rt := l.start(withClub)
					home := l.open(rt, "home", runtime.SleepAfter(10*time.Second))
					p := l.join(home, c.user)
					ask[int](l, p, Take{Items: 3}, runtime.Durable())
					ask[int](l, p, Take{Items: -1})
					time.Sleep(idle)
					other, err := rt.OpenAsync(l.ctx, "other", c.url)
					require.NoError(l, err)
					if c.user == "hex" { // a panic during the first load would close the world, with another error
						require.NoError(l, other.Wait(l.ctx))
					}
					_, err = other.Join(l.ctx, c.user, runtime.WithPawn(c.pawn))
					assert.ErrorIs(l, err, c.want)
					assert.Equal(l, idle > 0, l.status(home).Asleep)
					assert.Equal(l, 2, ask[int](l, p, Take{}))
					assert.Equal(l, []string{"joined " + c.user}, l.view(home).Notes)
				})
			})
		}
	}
}

func TestAdmitSeesWhatAMovingPlayerHasNotSavedYet(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start(withClub)
		ask[int](l, l.join(l.open(rt, "home"), "ana"), Take{Items: 3})
		club, err := rt.Open(l.ctx, "club", "Club")
		require.NoError(l, err)
		assert.Equal(l, 3, ask[int](l, l.join(club, "ana"), Take{}))
	})
}

func TestAfterADeployIsRolledBackErrorsNameTheRightRecordOnce(t *testing.T) {
	type (
		OldBag   struct{}
		OldVault struct{ Items int }
	)
	oldBuild := func(c *runtime.Config) {
		c.Content = tree(`{kind: Experience, name: Trading, default: true, actions: [{type: AddComponents, world: [Vault], player: [Bag]}]}
---
{kind: Experience, name: Bare}`)
		c.Registry = world.NewRegistry()
		world.Component[OldVault](c.Registry, "Vault")
		world.PlayerComponent[OldBag](c.Registry, "Bag")
	}
	inLab(t, func(l *lab) {
		check := func(err error, begins, record string) {
			l.Helper()
			require.ErrorIs(l, err, saveload.ErrWrongSchema)
			l.Log(err)
			assert.True(l, strings.HasPrefix(err.Error(), begins), err.Error())
			assert.Equal(l, 1, strings.Count(err.Error(), record), err.Error())
			assert.ErrorContains(l, err, "if a later build saved it, run that build")
		}
		home := l.open(l.start(), "home")
		ana := l.join(home, "ana")
		ask[int](l, ana, Take{Items: 1}, runtime.Durable())
		old := l.start(oldBuild)
		_, err := l.open(old, "other").Join(l.ctx, "ana")
		check(err, "profile ana: component Bag", "ana")
		named, _ := errors.AsType[*saveload.Error](err)
		assert.Equal(l, saveload.SpaceProfiles, named.Key.Space)
		assert.Equal(l, 2, ask[int](l, ana, Take{Items: 1}, runtime.Durable()), "the profile was not taken from its holder")

		require.NoError(l, home.Close(l.ctx))
		_, err = old.Open(l.ctx, "home", "")
		check(err, "world home: ", "home")
		bare, err := old.Open(l.ctx, "bare", "Bare")
		require.NoError(l, err)
		l.join(bare, "ana")
		err = bare.Switch(l.ctx, "Trading")
		check(err, "world bare: ", "ana")
		assert.ErrorContains(l, err, "profile ana")
	})
}

func TestErasingWakesOnlyTheWorldsThatCanHoldTheUserAFewAtATime(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		var worlds []*runtime.World
		for i := range 12 {
			worlds = append(worlds, l.open(rt, fmt.Sprint("w", i), runtime.SleepAfter(time.Minute)))
		}
		for _, w := range worlds[:8] {
			require.NoError(l, l.join(w, "zoe").Leave(l.ctx))
			l.in(w, func(v *Vault, _ *world.World) { v.Notes = nil }) // as if it kept her under a number
		}
		ask[int](l, worlds[8], Note{"a gift for zoe"})
		l.join(worlds[9], "bob")
		time.Sleep(time.Hour)
		awake := func() (indexes []int) {
			for i, w := range worlds {
				if !l.status(w).Asleep {
					indexes = append(indexes, i)
				}
			}
			return indexes
		}
		require.NoError(l, saveload.Erase(l.ctx, rt.Saves(), "stranger"))
		assert.Empty(l, awake())

		l.store.onCheckpoint("w", taking(time.Second))
		erased := make(chan error)
		go func() { erased <- saveload.Erase(l.ctx, rt.Saves(), "zoe") }()
		time.Sleep(time.Second / 2)
		assert.Len(l, awake(), 4)
		require.NoError(l, <-erased)
		assert.Equal(l, []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, awake())
		assert.Empty(l, l.view(worlds[8]).Notes)
	})
}
