package simtest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/simtest"
)

// lostUpdate has three clients do much that does not matter, and now and then add to a counter in two steps.
func lostUpdate(s *simtest.Sim) {
	counter, added := 0, 0
	for _, name := range []string{"ana", "bo", "cy"} {
		s.Go(name, func() {
			for range 20 {
				switch s.IntN(10) {
				case 0:
				case 9:
					seen := counter
					s.Sleep(0)
					counter, added = seen+1, added+1
					require.Equal(s, added, counter)
				default:
					s.Sleep(0)
				}
			}
		})
	}
}

func TestAFailureShrinksToItsCause(t *testing.T) {
	for seed := uint64(1); seed < 200; seed += 40 {
		f := breaks(t, "the assertion", lostUpdate, simtest.FirstSeed(seed))
		assert.LessOrEqual(t, len(f.Steps), 7, "%v", f)
		assert.Contains(t, f.String(), "shrunk from")
	}
}

func TestASeedAndAScheduleBothGiveTheFailureAgain(t *testing.T) {
	f := breaks(t, "the assertion", lostUpdate)
	assert.Equal(t, f.Steps, breaks(t, f.Check, lostUpdate, simtest.FirstSeed(f.Seed), simtest.Seeds(1)).Steps)

	var schedule bytes.Buffer
	require.NoError(t, f.WriteSchedule(&schedule))
	asWindowsSavesIt := "\uFEFF" + strings.ReplaceAll(schedule.String(), "\n", "\r\n")
	assert.Equal(t, f.Steps, breaks(t, f.Check, lostUpdate, simtest.Replay(fileOf(t, asWindowsSavesIt))).Steps)
}

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "schedule.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestPCTFindsAStarvedClientThatARandomWalkDoesNot(t *testing.T) {
	f := breaks(t, "the assertion", func(s *simtest.Sim) {
		ran := false
		s.Go("slow", func() { ran = true })
		for range 60 {
			s.Sleep(0)
		}
		require.True(s, ran)
	}, simtest.FirstSeed(2))
	assert.EqualValues(t, 1, f.Seed%2, "odd seeds use PCT")
}

func TestBadOptionsAndSchedulesAreRefused(t *testing.T) {
	for message, option := range map[string]simtest.Option{
		"must be at least 1": simtest.Seeds(0),
		"MaxSteps is -1":     simtest.MaxSteps(-1),
		"missing.json":       simtest.Replay("missing.json"),
		"is not a schedule":  simtest.Replay(fileOf(t, "<html>")),
		"has format 2":       simtest.Replay(fileOf(t, `{"format":2}`)),
		"has index -1":       simtest.Replay(fileOf(t, `{"format":1,"choices":[{"index":-1}]}`)),
		"has index 99999999": simtest.Replay(fileOf(t, `{"format":1,"choices":[{"index":99999999999}]}`)),
	} {
		_, err := simtest.Explore(lostUpdate, option)
		assert.ErrorContains(t, err, message)
	}
}

// fatalTest keeps what a test would have printed on failing.
type fatalTest struct {
	testing.TB
	output string
}

func (f *fatalTest) Name() string      { return "TestTrade/a+b" }
func (f *fatalTest) Fatal(args ...any) { f.Fatalf("%s", fmt.Sprint(args...)) }
func (f *fatalTest) Fatalf(format string, args ...any) {
	f.output = fmt.Sprintf(format, args...)
	goruntime.Goexit()
}

func outputOfRun(t *testing.T, scenario func(*simtest.Sim)) string {
	fake, done := &fatalTest{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		simtest.Run(fake, scenario)
	}()
	<-done
	return fake.output
}

func TestRunPrintsTheReplayCommandAndWritesTheFiles(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	t.Setenv("SIMTEST_OUT", folder)
	t.Setenv("SIMTEST_SEED", "77")
	t.Setenv("SIMTEST_SEEDS", "")
	output := outputOfRun(t, func(s *simtest.Sim) { s.Errorf("wrong") })
	assert.Regexp(t, `SIMTEST_SEED=77 go test -C '.*simtest' -run '\^TestTrade\$/\^a\\\+b\$'`, output)
	assert.FileExists(t, filepath.Join(folder, "TestTrade_a_b-77.html"))
	assert.FileExists(t, filepath.Join(folder, "TestTrade_a_b-77.json"))

	assert.Equal(t, 1, simtest.Run(t, func(*simtest.Sim) {}).Runs)
	t.Setenv("SIMTEST_SEEDS", "3")
	assert.Equal(t, 3, simtest.Run(t, func(*simtest.Sim) {}, simtest.Seeds(9)).Runs)
	t.Setenv("SIMTEST_SEEDS", "many")
	assert.Contains(t, outputOfRun(t, lostUpdate), `SIMTEST_SEEDS is "many"`)
}

func TestGameTextStaysText(t *testing.T) {
	const hostile = "</title><script>alert(1)</script>\x1b[2J"
	f := breaks(t, "script", func(s *simtest.Sim) {
		s.Go(hostile, func() {
			s.Logf("%s", hostile)
			s.Always(hostile, func() error { return fmt.Errorf("%s", hostile) })
		})
	})
	assert.NotContains(t, f.String(), "\x1b")
	var page strings.Builder
	require.NoError(t, f.WriteHTML(&page))
	assert.NotContains(t, page.String(), "<script")
	assert.Equal(t, 8, strings.Count(page.String(), "&lt;script&gt;"), "title, heading, message, at each level a lane and a note, and a step's link")
}
