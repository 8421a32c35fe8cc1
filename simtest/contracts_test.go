package simtest_test

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

type (
	Poke struct{}
	Peek struct{}
	Ring struct{}
)

// gameOf returns a game with the one world component T, whose command Poke and query Peek run the given functions.
func gameOf[T any](poke, peek func(*T, *world.World) (int, error), options ...world.ComponentOption) runtime.Config {
	reg := world.NewRegistry()
	world.Component[T](reg, "Shop", options...)
	world.Handle(reg, "Poke", func(c *T, w *world.World, _ Poke) (int, error) { return poke(c, w) })
	world.Handle(reg, "Ring", func(*T, *world.World, Ring) (int, error) { return 0, nil })
	if peek != nil {
		world.Query(reg, "Peek", func(c *T, w *world.World, _ Peek) (int, error) { return peek(c, w) })
	}
	return runtime.Config{Registry: reg, Content: fstest.MapFS{
		"shop.yaml": {Data: []byte(`{kind: Experience, default: true, actions: [{type: AddComponents, world: [Shop]}]}`)},
	}}
}

// visit has two clients poke and peek, and asserts nothing.
func visit(cfg runtime.Config) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		w := open(s, s.Start(cfg))
		for _, name := range []string{"ana", "bo"} {
			s.Go(name, func() {
				s.Play(3,
					simtest.Action{Name: "poke", Do: func() { _, _ = runtime.Ask[int](s.Context(), w, Poke{}) }},
					simtest.Action{Name: "poke durably", Do: func() { _, _ = runtime.Ask[int](s.Context(), w, Poke{}, runtime.Durable()) }},
					simtest.Action{Name: "peek", Do: func() { _, _ = runtime.Ask[int](s.Context(), w, Peek{}) }})
			})
		}
	}
}

type (
	liar    struct{ Sold int }
	dropper struct{ Sold, Till int }
	sharer  struct{ Stock map[string]int }
	keeper  struct {
		Shelves world.Table[int, struct{ Stock int }]
		kept    *struct{ Stock int }
	}
	plainShop struct{ Sold int }
	forgetful struct {
		Sold   int
		serial int
	}
	alarmed struct{}
)

func (*liar) Changed() bool           { return false }
func (d *dropper) Snapshot() *dropper { return &dropper{Sold: d.Sold} }
func (s *sharer) Init(*world.World)   { s.Stock = map[string]int{} }
func (s *sharer) Snapshot() *sharer   { return new(*s) }
func (k *keeper) Init(*world.World)   { k.Shelves.Set(7, struct{ Stock int }{}) }
func (k *keeper) Start(*world.World) error {
	k.kept = k.Shelves.Edit(7)
	return nil
}

func (*alarmed) Start(w *world.World) error {
	world.After(w, time.Minute, Ring{})
	return nil
}

func sell(p *plainShop, _ *world.World) (int, error) { p.Sold++; return p.Sold, nil }

func TestABrokenContractIsNamedWithItsFieldAndItsCall(t *testing.T) {
	for name, c := range map[string]struct {
		contract simtest.Contract
		game     runtime.Config
		check    string
		says     []string
	}{
		"Changed lies": {
			simtest.StoredIsLive, gameOf(func(l *liar, _ *world.World) (int, error) { l.Sold++; return 0, nil }, nil),
			"holds the live state", []string{"Shop.Sold is 1 in the world, and 0 in the store", "last changed by the handler of Poke", "Shop.Changed must"},
		},
		"Snapshot drops a field": {
			simtest.StoredIsLive, gameOf(func(d *dropper, _ *world.World) (int, error) { d.Sold++; d.Till += 5; return 0, nil }, nil),
			"holds the live state", []string{"Shop.Till is 5 in the world, and 0 in the store", "Shop.Snapshot must"},
		},
		"Snapshot shares a map": {
			simtest.StoredIsLive, gameOf(func(s *sharer, _ *world.World) (int, error) { s.Stock["axe"]++; return 0, nil }, nil),
			"holds the live state", []string{"Shop.Stock[axe] is ", "last changed by the handler of Poke", "share no map"},
		},
		"a row is changed behind its table's back": {
			simtest.StoredIsLive, gameOf(func(k *keeper, _ *world.World) (int, error) { k.kept.Stock++; return 0, nil }, nil),
			"holds the live state", []string{"Shop.Shelves[7].Stock is 0 in the last checkpoint, and 1 now", "last changed by the handler of Poke"},
		},
		"a query writes": {
			simtest.QueriesOnlyRead, gameOf(func(*plainShop, *world.World) (int, error) { return 0, nil }, sell),
			"a query changes nothing", []string{"the query Peek", "Shop.Sold is 0 before the call, and 1 after it"},
		},
		"state is unexported": {
			simtest.ResumesAlike, gameOf(func(f *forgetful, _ *world.World) (int, error) { f.serial++; f.Sold = f.serial; return 0, nil }, nil),
			"a resumed world", []string{"in the handler of Poke", "Shop.Sold is 2 when unbroken, and 1 when resumed", "Shop.serial was 1, and is 0"},
		},
		"Start sets a timer": {
			simtest.ResumesAlike, gameOf(func(*alarmed, *world.World) (int, error) { return 0, nil }, nil),
			"a resumed world", []string{"a second timer for Ring"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := breaks(t, c.check, visit(c.game))
			for _, words := range c.says {
				assert.Contains(t, f.Message, words)
			}
			assert.Less(t, strings.Count(f.String(), "\n"), 25, "%v", f)
			breaks(t, c.check, visit(c.game), simtest.FirstSeed(f.Seed), simtest.Seeds(1))
			passes(t, visit(c.game), simtest.Skip(c.contract), simtest.FirstSeed(f.Seed), simtest.Seeds(2))
		})
	}
}

func TestAHandlerThatChangesStateAndFailsIsReportedOnRequest(t *testing.T) {
	scenario := visit(gameOf(func(p *plainShop, w *world.World) (int, error) {
		p.Sold++
		world.After(w, time.Hour, Ring{})
		return 0, errors.New("sold out")
	}, nil))
	passes(t, scenario)
	f := breaks(t, "a handler that fails", scenario, simtest.Check(simtest.ErrorsChangeNothing))
	assert.Contains(t, f.Message, "the handler of Poke has changed the state and then failed: sold out\n"+
		"Shop.Sold is 0 before the call, and 1 after it\nit has set a timer for Ring")
	passes(t, visit(gameOf(sell, nil)), simtest.Check(simtest.ErrorsChangeNothing))
}

// The games below keep their contracts, in ways that a careless check would not allow.
type (
	// flagged clears a saved flag in Changed.
	flagged struct {
		Stock map[string]int
		Dirty bool
	}
	// cached fills a cache when it is first needed, and rebuilds a total in Start.
	cached struct {
		Sales  []int
		total  int
		prices map[int]int
	}
	// rearming replaces its timer in Start, and counts its starts.
	rearming struct {
		Timer  world.Timer
		Starts int
		pokes  int
	}
	// transient says that it means to lose a field.
	transient struct {
		Pokes int `save:"-"`
	}
)

func (f *flagged) Init(*world.World)  { f.Stock = map[string]int{} }
func (f *flagged) Snapshot() *flagged { return &flagged{Stock: maps.Clone(f.Stock)} }
func (f *flagged) Changed() bool {
	was := f.Dirty
	f.Dirty = false
	return was
}

func (c *cached) Start(*world.World) error {
	for _, sale := range c.Sales {
		c.total += sale
	}
	return nil
}

func (r *rearming) Start(w *world.World) error {
	w.Cancel(r.Timer)
	r.Timer, r.Starts = world.Every(w, time.Minute, Ring{}), r.Starts+1
	return nil
}

func TestAGameThatKeepsItsContractsPasses(t *testing.T) {
	price := func(c *cached, _ *world.World) (int, error) {
		if c.prices == nil {
			c.prices = map[int]int{0: 5}
		}
		return c.prices[0] + c.total, nil
	}
	for name, game := range map[string]runtime.Config{
		"flagged": gameOf(func(f *flagged, _ *world.World) (int, error) { f.Stock["axe"]++; f.Dirty = true; return 0, nil }, nil),
		"cached": gameOf(func(c *cached, w *world.World) (int, error) {
			sale, _ := price(c, w)
			sale += w.Rand().IntN(100)
			c.Sales, c.total = append(c.Sales, sale), c.total+sale
			return c.total, nil
		}, price),
		"rearming":  gameOf(func(r *rearming, _ *world.World) (int, error) { r.pokes++; return r.Starts, nil }, nil),
		"transient": gameOf(func(c *transient, _ *world.World) (int, error) { c.Pokes++; return c.Pokes, nil }, nil),
	} {
		t.Run(name, func(t *testing.T) { passes(t, visit(game)) })
	}
}

func TestARareWalkOverAMapIsCaughtWithinTheDefaultSeeds(t *testing.T) {
	// One seed in four walks a map of two entries.
	scenario := func(s *simtest.Sim) {
		w := open(s, s.Start(gameOf(func(p *plainShop, w *world.World) (int, error) {
			for delay := range map[time.Duration]bool{time.Hour: true, time.Minute: true} {
				p.Sold = int(delay.Minutes())
			}
			return 0, nil
		}, nil)))
		if s.IntN(4) == 3 {
			_, _ = runtime.Ask[int](s.Context(), w, Poke{})
		}
	}
	f := breaks(t, "deterministic", scenario, simtest.FirstSeed(1000))
	assert.Regexp(t, `in the handler of Poke in world valley:\nShop.Sold is (1|60) in one run, and (1|60) in another`, f.Message)
}

func TestADifferenceThatOnlyTheResumedRunShowsIsFollowedUp(t *testing.T) {
	// Of the first three runs of a seed, only the second is unlike the others. That is the one with resumes.
	runs := 0
	breaks(t, "deterministic", func(s *simtest.Sim) {
		runs++
		w := open(s, s.Start(gameOf(func(p *plainShop, _ *world.World) (int, error) {
			p.Sold = runs % 2
			return 0, nil
		}, nil)))
		_, err := w.Save(s.Context())
		require.NoError(s, err)
		_, err = runtime.Ask[int](s.Context(), w, Poke{})
		require.NoError(s, err)
	}, simtest.Seeds(2))
}
