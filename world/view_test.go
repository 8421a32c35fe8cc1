package world_test

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/world"
)

type (
	showcase struct{ Rows world.Table[int, int] }
	family   struct{ Children []family }
	halfKey  struct {
		X int
		Y int `json:"-"`
	}
)

func showAs[S any](r *world.Registry) {
	world.ShowComponent(r, "v", func(*showcase) (shown S) { return shown })
}

func TestMistakesInViewsAreReported(t *testing.T) {
	grouped := world.Grouped(func(string, *world.Player) int { return 0 }, func(*world.Player) []int { return nil })
	for want, register := range map[string]func(*world.Registry){
		".Anything cannot be shown: it is of the kind interface": showAs[struct{ Anything any }],
		"a table needs a view of its own":                        showAs[showcase],
		"holds itself":                                           showAs[family],
		"its elements hold nothing":                              showAs[[]struct{}],
		"cannot be a key":                                        showAs[map[halfKey]int],
		"it embeds a pointer":                                    showAs[struct{ *halfKey }],
		"would hide its other fields": showAs[struct {
			time.Time
			Other int
		}],
		"registered twice":           func(r *world.Registry) { showAs[int](r); showAs[bool](r) },
		"not a registered component": func(r *world.Registry) { world.ShowComponent(r, "v", func(*family) int { return 0 }) },
		"one result of Grouped at most": func(r *world.Registry) {
			world.ShowPlayers(r, "v", func(*world.Player) (int, bool) { return 0, true }, grouped, grouped)
		},
	} {
		r := world.NewRegistry()
		world.Component[showcase](r, "Showcase")
		register(r)
		err := r.Check(fstest.MapFS{})
		assert.ErrorContains(t, err, `view "v": `)
		assert.ErrorContains(t, err, want)
	}
}
