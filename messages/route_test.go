package messages

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
)

// namesIn returns the first group of each match in the files.
func namesIn(t *testing.T, glob, pattern string) (names []string) {
	files, err := filepath.Glob(glob)
	require.NoError(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	require.NotEmpty(t, names, pattern)
	return names
}

func TestEveryRequestHasOneRow(t *testing.T) {
	var rows []string
	for _, r := range Routes {
		rows = append(rows, r.Name)
		assert.Same(t, r, RouteOf(r.New()))
		assert.Same(t, r, RouteNamed(r.Name))
		assert.NotEmpty(t, r.WaitsFor, r.Name)
	}
	assert.ElementsMatch(t, namesIn(t, "requests.go", `type (\w+) struct ?\{[^}]*\bAsk\[`), rows, "the requests of requests.go (A), and Routes (B)")
	assert.Subset(t, rows, namesIn(t, "../runtime/*.go", `(?:ask|tell)World\(.*&messages\.(\w+)\{`), "a handle sends a request that has no row")
}

func TestABusyWorldAdmitsOnlyTheUrgentRequests(t *testing.T) {
	world := &World{Permits: engine.NewPermits(1)}
	waiting := new(Step)
	_, err := waiting.Expect(nil, world, RouteOf(waiting), "")
	require.NoError(t, err)
	_, err = new(Step).Expect(nil, world, RouteOf(waiting), "")
	require.ErrorIs(t, err, engine.ErrOverloaded)
	for _, urgent := range []Request{new(Leave), new(Drop), new(Forget), new(Save), new(Inspect)} {
		assert.NoError(t, urgent.Forward(nil, world, RouteOf(urgent), func(any, error) {}), "%T", urgent)
	}
	waiting.Answer(uint64(1), nil)
	assert.Zero(t, world.Permits.Used())
}
