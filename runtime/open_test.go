package runtime_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

func withMaps(c *runtime.Config) {
	c.Content = tree(testContent + `---
{kind: Experience, name: Dungeon}
---
{kind: Map, name: L_Cave, defaultExperience: Dungeon}
---
{kind: Map, name: L_Town, defaultExperience: Bare}
`)
}

func TestAWorldResumesOnItsOwnMap(t *testing.T) {
	for _, c := range []struct {
		url, want string
		rechoose  bool
	}{
		{url: "", want: "Dungeon L_Cave?Depth=3#Pit"},
		{url: "L_Town", want: "Dungeon L_Cave#Pit"},
		{url: "L_Town?Bots=2#Gate", want: "Dungeon L_Cave?Bots=2#Pit"},
		{url: "?Bots=2", want: "Dungeon L_Cave?Bots=2"},
		{url: "L_Cave#Mouth", want: "Dungeon L_Cave#Mouth"},
		{url: "L_Town", rechoose: true, want: "Bare L_Town"},
		{url: "Bare", rechoose: true, want: "Bare L_Cave?Experience=Bare"},
	} {
		inLab(t, func(l *lab) {
			rt := l.start(withMaps)
			w, err := rt.Open(l.ctx, "w", "L_Cave?Depth=3#Pit")
			require.NoError(l, err)
			require.NoError(l, w.Close(l.ctx))
			var options []runtime.WorldOption
			if c.rechoose {
				options = append(options, runtime.Rechoose())
			}
			w, err = rt.Open(l.ctx, "w", c.url, options...)
			require.NoError(l, err)
			require.NoError(l, w.Close(l.ctx))
			status := l.status(l.open(rt, "w"))
			assert.Equal(l, c.want, status.Experience+" "+status.URL, c.url)
			assert.Equal(l, !c.rechoose && strings.HasPrefix(c.url, "L_Town"), strings.Contains(l.log.String(), "resumes on its own map"), c.url)
		})
	}
}

func TestAnExperienceMayStandInPlaceOfTheMapAndAnUnknownNameIsWarnedOf(t *testing.T) {
	for url, want := range map[string]string{
		"Dungeon": "Dungeon", "Dungeon?Party=ana": "Dungeon", "dungeon#Pit": "Dungeon", "Dungeon?Experience=Bare": "Bare",
		"L_Town?Party=ana": "Bare", "?Party=ana": "Trading", "Nowhere?Party=ana": "Trading", "Dungeons?Party=ana": "Trading",
	} {
		inLab(t, func(l *lab) {
			rt := l.start(withMaps)
			opened, err := rt.Open(l.ctx, "opened", url)
			require.NoError(l, err)
			switched := l.open(rt, "switched")
			require.NoError(l, switched.Switch(l.ctx, url))
			for _, w := range []*runtime.World{opened, switched} {
				assert.Equal(l, want, l.status(w).Experience, url)
				assert.Equal(l, strings.Contains(url, "Party"), strings.Contains(l.status(w).URL, "?Party=ana"), url)
			}
			warnings := 0
			if want == "Trading" && url[0] != '?' {
				warnings = 2
			}
			assert.Equal(l, warnings, strings.Count(l.log.String(), "neither a map nor an experience"), url)
		})
	}
}

// Gate is an action that loads when the test lets it.
type Gate struct {
	world.NoPhases
	loaded    chan error
	activated *error
}

func (g *Gate) Load(context.Context, world.Assets) error { return <-g.loaded }
func (g *Gate) Activate(*world.World) error              { return *g.activated }

func TestOnLoadedWaitsForASwitchThatIsStillLoading(t *testing.T) {
	for _, c := range []struct {
		loaded, activated error
		want              string
	}{{want: "Gated"}, {loaded: errDisk, want: "Trading"}, {activated: errDisk, want: "Trading"}} {
		inLab(t, func(l *lab) {
			loaded := make(chan error)
			w := l.open(l.start(func(cfg *runtime.Config) {
				cfg.Content = tree(testContent + "---\n{kind: Experience, name: Gated, actions: [{type: Gate}, {type: AddComponents, world: [Vault]}]}")
				world.ActionType[Gate](cfg.Registry, "Gate", world.Construct(func(struct{}) (*Gate, error) {
					return &Gate{loaded: loaded, activated: &c.activated}, nil
				}))
			}), "w")
			note := func(priority world.Priority, text string) {
				l.in(w, func(v *Vault, w *world.World) {
					w.OnLoaded(priority, func() { v.Notes = append(v.Notes, text+" in "+w.Experience()) })
				})
			}
			switched := make(chan error)
			go func() { switched <- w.Switch(l.ctx, "Gated") }()
			synctest.Wait()
			note(world.Low, "low")
			note(world.High, "high")
			assert.Empty(l, l.view(w).Notes)
			loaded <- c.loaded
			assert.Equal(l, c.want == "Gated", <-switched == nil)
			note(world.High, "at once")
			assert.Equal(l, []string{"high in " + c.want, "low in " + c.want, "at once in " + c.want}, l.view(w).Notes)
		})
	}
}
