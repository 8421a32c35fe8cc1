package simtest_test

import (
	"fmt"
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
	Farm   struct{ Age, Grain int }
	Basket struct{ Grain int }
	Reap   struct{ Grain int }
	Ship   struct{}
	Cargo  struct{ Grain int }
)

func (f *Farm) Tick(*world.World) { f.Age++ }

func farming() runtime.Config {
	reg := world.NewRegistry()
	world.Component[Farm](reg, "Farm")
	world.PlayerComponent[Basket](reg, "Basket")
	world.Handle(reg, "Reap", func(b *Basket, p *world.Player, c Reap) (int, error) {
		b.Grain += c.Grain
		world.After(p.World(), 3*time.Second, Ship{})
		return b.Grain, nil
	}, world.AlwaysGranted())
	world.Handle(reg, "Ship", func(_ *Farm, w *world.World, _ Ship) (int, error) { return 0, world.Send(w, "valley", Cargo{Grain: 4}) })
	world.Handle(reg, "Cargo", func(f *Farm, _ *world.World, c Cargo) (int, error) { f.Grain += c.Grain; return 0, nil })
	return runtime.Config{Registry: reg, Worlds: []runtime.WorldOption{runtime.TickRate(1), runtime.Autosave(0)}, Content: fstest.MapFS{
		"farm.yaml": {Data: []byte(`{kind: Experience, default: true, actions: [{type: AddComponents, world: [Farm], player: [Basket]}]}`)},
	}}
}

func aDayOnTheFarm(s *simtest.Sim) {
	server := s.Start(farming())
	w := open(s, server)
	ana, err := w.Join(s.Context(), "ana")
	require.NoError(s, err)
	_, err = runtime.Ask[int](s.Context(), ana, Reap{Grain: 2}, runtime.Durable())
	require.NoError(s, err)
	s.Sleep(3500 * time.Millisecond)
	s.Inject(simtest.StoreDown)
	soon, cancel := s.WithTimeout(s.Context(), time.Millisecond)
	defer cancel()
	_, _ = runtime.Ask[int](soon, w, Ship{}, runtime.Durable())
	server.Crash()
	s.Errorf("the end")
}

func TestAFailureIsToldInTheGamesWords(t *testing.T) {
	f := breaks(t, "the assertion", aDayOnTheFarm)
	rest := f.String()
	for _, words := range []string{
		"valley: is created",
		"valley: ana enters",
		`valley: ana gives Reap {"Grain":2}: ana's Basket.Grain 0 → 2; sets a timer for Ship`,
		`store: saves: ana's Basket`,
		"replies 2, as durable",
		"valley: Farm.Tick, 2 times: Farm.Age 0 → 2",
		`valley: a timer gives Ship: sends valley the letter Cargo {"Grain":4}`,
		`valley: a letter brings Cargo {"Grain":4}: Farm.Grain 0 → 4`,
		"store: saves valley: Farm.Grain 0 → 4",
		"fault: the store is down",
		"scenario: gives up waiting for a command's reply: context deadline exceeded",
		"fault: server A crashes",
	} {
		_, after, found := strings.Cut(rest, words)
		require.True(t, found, "%s, in its order, in\n%v", words, f)
		rest = after
	}
	assert.NotRegexp(t, "SaveWorker|checksum|left out", f.String())
	assert.Less(t, strings.Count(f.String(), "\n"), 30)
	assert.Contains(t, f.Full(), "SaveWorker gets Commit")
	assert.Contains(t, f.Full(), "· ana's Basket.Grain 0 → 2")
}

func TestAStoryThatIsCutSaysSo(t *testing.T) {
	chatter := func(s *simtest.Sim) {
		for i := range 300 {
			s.Logf("line %d.", i)
			if i == 150 {
				s.Inject(simtest.ServiceFails)
				_ = s.Call(s.Context(), "the bank", 0)
			}
		}
		s.FailNow()
	}
	told := breaks(t, "the assertion", chatter).String()
	assert.Regexp(t, `line 19\.\n +… 131 lines are left out here; SIMTEST_TRACE=full prints all\n.*calls the bank.*\n.*the call to the bank fails\n +… 139 lines.*\n.*line 290\.`, told)
	assert.Contains(t, told, "line 299.")
	assert.NotContains(t, outputOfRun(t, chatter), "line 100.")
	t.Setenv("SIMTEST_TRACE", "full")
	assert.Contains(t, outputOfRun(t, chatter), "line 100.")
	t.Setenv("SIMTEST_TRACE", "all")
	assert.Contains(t, outputOfRun(t, chatter), `SIMTEST_TRACE is "all"`)
}

func TestThePageHasBothLevelsAndALaneForEachActor(t *testing.T) {
	f := breaks(t, "the assertion", func(s *simtest.Sim) {
		s.Go("twin", func() {})
		s.Go("twin", func() {})
		aDayOnTheFarm(s)
	})
	var page strings.Builder
	require.NoError(t, f.WriteHTML(&page))
	game, full, found := strings.Cut(page.String(), `<main id="full-rows"`)
	require.True(t, found)
	assert.Contains(t, game, fmt.Sprintf("simtest.FirstSeed(%d)", f.Seed))
	assert.Contains(t, game, `class="step fault">server A crashes`)
	assert.NotContains(t, game, "SaveWorker")
	assert.Contains(t, full, `class="step fault">`)
	assert.Contains(t, full, "twin (2)</div>")
	assert.Contains(t, full, "<small>server A</small>SaveWorker</div>")
}
