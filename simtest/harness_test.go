package simtest_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	Mine struct {
		Ore         int
		Left, Right *int
		Order       []string
	}
	Dig struct{}
)

var (
	text = saveload.Schema[string]{Name: "text", Version: 1}
	slot = saveload.Slot{User: "ana", Name: "a"}
)

// mining returns a game whose one command runs dig.
func mining(dig func(*Mine)) runtime.Config {
	reg := world.NewRegistry()
	world.Component[Mine](reg, "Mine")
	world.Handle(reg, "Dig", func(m *Mine, _ *world.World, _ Dig) (int, error) {
		dig(m)
		return m.Ore, nil
	})
	return runtime.Config{Registry: reg, Content: fstest.MapFS{
		"assets/ores.csv": {},
		"mining.yaml":     {Data: []byte(`{kind: Experience, default: true, assets: [ores.csv], actions: [{type: AddComponents, world: [Mine]}]}`)},
	}}
}

func addOre(m *Mine) { m.Ore++ }

func open(s *simtest.Sim, server *simtest.Server) *runtime.World {
	w, err := server.Runtime().Open(s.Context(), "valley", "")
	require.NoError(s, err)
	return w
}

func dig(s *simtest.Sim, w *runtime.World, options ...runtime.AskOption) error {
	_, err := runtime.Ask[int](s.Context(), w, Dig{}, options...)
	return err
}

func digOnce(with func(*Mine)) func(*simtest.Sim) {
	return func(s *simtest.Sim) { _ = dig(s, open(s, s.Start(mining(with)))) }
}

func passes(t *testing.T, scenario func(*simtest.Sim), options ...simtest.Option) simtest.Report {
	t.Helper()
	report, err := simtest.Explore(scenario, append([]simtest.Option{simtest.Seeds(20)}, options...)...)
	require.NoError(t, err)
	require.Nil(t, report.Failure, "%v", report.Failure)
	return report
}

func breaks(t *testing.T, check string, scenario func(*simtest.Sim), options ...simtest.Option) *simtest.Failure {
	t.Helper()
	report, err := simtest.Explore(scenario, options...)
	require.NoError(t, err)
	require.NotNil(t, report.Failure)
	require.Contains(t, report.Failure.Check, check, "%v", report.Failure)
	return report.Failure
}
