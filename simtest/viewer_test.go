package simtest_test

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

var pondContent = fstest.MapFS{"pond.yaml": {Data: []byte(`
{kind: Experience, name: Fishing, default: true, actions: [{type: AddComponents, world: [Pond], player: [Angler]}]}
`)}}

type (
	pond   struct{ Fish world.Table[int, fish] }
	fish   struct{ Pool, Weight int }
	angler struct{ Pool, Caught int }
	cast   struct{ Fish, NextPool int }
)

func (p *pond) Tick(w *world.World) {
	if w.Tick()%2 == 0 {
		p.Fish.Set(w.Rand().IntN(12), fish{w.Rand().IntN(3), w.Rand().IntN(3)})
	}
}

func pondRegistry(show func(int, fish) (int, bool)) *world.Registry {
	r := world.NewRegistry()
	world.Component[pond](r, "Pond")
	world.PlayerComponent[angler](r, "Angler")
	world.Handle(r, "Cast", func(state *pond, p *world.Player, c cast) (struct{}, error) {
		state.Fish.Delete(c.Fish)
		a := world.Get[angler](p)
		a.Pool, a.Caught = c.NextPool, a.Caught+1
		return struct{}{}, nil
	}, world.AlwaysGranted())
	world.ShowTable(r, "fish", func(p *pond) *world.Table[int, fish] { return &p.Fish }, show,
		world.Grouped(func(_ int, f fish) int { return f.Pool }, func(p *world.Player) []int { return []int{world.Get[angler](p).Pool} }))
	world.ShowComponent(r, "caught", func(a *angler) int { return a.Caught })
	world.ShowPlayers(r, "anglers", func(p *world.Player) (bool, bool) { return p.Connected(), true })
	return r
}

func weigh(_ int, f fish) (int, bool) { return f.Weight, f.Weight > 0 }

func fishing(registry *world.Registry, nodes int, faults simtest.Fault) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		var servers []*simtest.Server
		for range nodes {
			cfg := runtime.Config{Content: pondContent, Registry: registry, Worlds: []runtime.WorldOption{runtime.Autosave(time.Second), runtime.TickRate(10)}}
			if nodes > 1 {
				cfg.Cluster = cluster.New(cluster.Config{})
			}
			servers = append(servers, s.Start(cfg))
		}
		options := [][]runtime.WorldOption{nil, {runtime.ShowOnlyDurable()}, {runtime.SleepAfter(300 * time.Millisecond)}, {runtime.Paused()}}[s.IntN(4)]
		s.Faults(faults)
		for i := range 3 {
			s.Connect(simtest.Viewer{
				User: fmt.Sprint("angler", i), World: "pond", Options: options, Servers: servers, Actions: 50,
				Act: func(p *runtime.Player, _ *runtime.Mirror) {
					_, _ = runtime.Ask[struct{}](s.Context(), p, cast{s.IntN(12), s.IntN(3)})
				},
			})
		}
		if nodes > 1 {
			s.Sleep(time.Second)
			_ = servers[s.IntN(nodes)].Stop(s.Context()) // its world moves
		}
		s.Wait()
	}
}

func TestClientsKeepTheirMirrorsUnderFaults(t *testing.T) {
	for nodes, seeds := range map[int]int{1: 30, 2: 10} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			report := simtest.Run(t, fishing(pondRegistry(weigh), nodes, simtest.AllFaults|simtest.ClusterFaults), simtest.Seeds(seeds))
			assert.Positive(t, report.Reached["a client's mirror was checked"])
			assert.Positive(t, report.Reached["a client connected again"])
		})
	}
}

func TestAViewThatDependsOnMoreThanItsRowIsCaught(t *testing.T) {
	report, err := simtest.Explore(func(s *simtest.Sim) {
		fishing(pondRegistry(func(_ int, f fish) (int, bool) { return f.Weight + int(s.Elapsed()/time.Second), true }), 1, 0)(s)
	}, simtest.Seeds(10))
	require.NoError(t, err)
	require.NotNil(t, report.Failure)
	assert.Equal(t, "each mirror equals what its player may see", report.Failure.Check)
	assert.Regexp(t, `angler\d at tick \d+: fish\[\d+\] has another value`, report.Failure.Message)
}
