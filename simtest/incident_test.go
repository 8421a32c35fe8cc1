package simtest_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/simtest"
)

// exportTrade records a world in which eve, who has a sword from an earlier life, forges another and trades one away.
func exportTrade(t *testing.T, rules testarmory.Rules, runFirst time.Duration, trade any) (path string) {
	path = filepath.Join(t.TempDir(), "trade.incident")
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		time.Sleep(26 * 365 * 24 * time.Hour)
		rt, err := runtime.Start(ctx, runtime.Config{Content: testarmory.Content, Registry: testarmory.Registry(rules), Store: memstore.New()})
		require.NoError(t, err)
		w, err := rt.Open(ctx, "town", "", runtime.Record(time.Hour))
		require.NoError(t, err)
		eve, eveErr := w.Join(ctx, "eve")
		_, boErr := w.Join(ctx, "bo")
		_, forgeErr := runtime.Ask[int](ctx, eve, testarmory.Forge{})
		require.NoError(t, errors.Join(eveErr, boErr, forgeErr))
		time.Sleep(runFirst)
		from := time.Now()
		for _, command := range []any{testarmory.Forge{}, trade} {
			_, err := runtime.Ask[any](ctx, eve, command)
			require.NoError(t, err)
			time.Sleep(time.Second)
		}
		require.NoError(t, rt.Stop(ctx))
		file, err := os.Create(path)
		require.NoError(t, err)
		require.NoError(t, errors.Join(rt.History().Export(ctx, file, "town", from, time.Time{}), file.Close()))
	})
	return path
}

func swordsAreConserved(rules testarmory.Rules, path string, faults simtest.Fault) func(*simtest.Sim) {
	return func(s *simtest.Sim) {
		incident := s.StartFrom(runtime.Config{Content: testarmory.Content, Registry: testarmory.Registry(rules)}, path)
		s.AlwaysStored("swords are conserved", func() error {
			eve, bo := simtest.StoredProfile[testarmory.Bag](s, "eve"), simtest.StoredProfile[testarmory.Bag](s, "bo")
			if bo.Swords == 1 && eve.Swords == 1 {
				s.Reached("traded")
			}
			if simtest.StoredWorld[testarmory.Smithy](s, incident.World).Forged.Len() != eve.Swords+bo.Swords {
				return errors.New("a sword is lost")
			}
			return nil
		})
		s.Faults(faults)
		incident.Play()
	}
}

func TestASimulationPlaysAnIncidentFromItsCheckpoint(t *testing.T) {
	for _, runFirst := range []time.Duration{0, 6 * time.Minute} { // from a new world, and from the middle of a life
		path := exportTrade(t, testarmory.Rules{}, runFirst, testarmory.Trade{To: "bo"})
		calm := simtest.Run(t, swordsAreConserved(testarmory.Rules{}, path, simtest.NoFaults), simtest.Seeds(3), armoryContracts)
		assert.Equal(t, 3, calm.Reached["traded"])
		simtest.Run(t, swordsAreConserved(testarmory.Rules{}, path, simtest.AllFaults), simtest.Seeds(30), armoryContracts)
	}
}

func TestAnIncidentRunsAtItsOwnTimeAndDeliversItsOwnLettersOnce(t *testing.T) {
	path := exportTrade(t, testarmory.Rules{}, 0, testarmory.Mail{To: "bo"})
	simtest.Run(t, func(s *simtest.Sim) {
		incident := s.StartFrom(runtime.Config{Content: testarmory.Content, Registry: testarmory.Registry(testarmory.Rules{})}, path)
		incident.Play()
		s.Sleep(time.Minute)
		assert.Equal(s, 1, simtest.StoredProfile[testarmory.Bag](s, "bo").Swords)
		assert.Equal(s, 2025, simtest.StoredWorld[testarmory.Smithy](s, incident.World).Last.Year())
	}, simtest.Seeds(5), armoryContracts)
}

func TestALetterThatHadRunBeforeAnIncidentDoesNotRunAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "takeover.incident")
	cfg := runtime.Config{Content: testarmory.Content, Registry: testarmory.Registry(testarmory.Rules{})}
	synctest.Test(t, func(t *testing.T) {
		ctx, shared := t.Context(), cfg
		shared.Store = memstore.New()
		start := func(options ...runtime.WorldOption) (*runtime.Runtime, *runtime.Player) {
			rt, err := runtime.Start(ctx, shared)
			require.NoError(t, err)
			w, err := rt.Open(ctx, "town", "", options...)
			require.NoError(t, err)
			bo, err := w.Join(ctx, "bo")
			require.NoError(t, err)
			return rt, bo
		}
		first, bo := start(runtime.Autosave(0))
		_, forgeErr := runtime.Ask[any](ctx, bo, testarmory.Forge{})
		_, mailErr := runtime.Ask[any](ctx, bo, testarmory.Mail{To: "bo"})
		require.NoError(t, errors.Join(forgeErr, mailErr))
		time.Sleep(time.Second)
		stored, err := first.StoredDetails(ctx, "town", 0, runtime.DetailsQuery{})
		require.NoError(t, err)
		require.Equal(t, 1, stored.Outbox.Total, "the gift has run, and its confirmation is not saved")
		second, _ := start(runtime.Record(time.Hour))
		require.Error(t, first.Stop(ctx))
		require.NoError(t, second.Stop(ctx))
		file, err := os.Create(path)
		require.NoError(t, err)
		require.NoError(t, errors.Join(second.History().Export(ctx, file, "town", time.Time{}, time.Time{}), file.Close()))
	})
	simtest.Run(t, func(s *simtest.Sim) {
		s.StartFrom(cfg, path).Play()
		s.Sleep(time.Minute)
		assert.Equal(s, 1, simtest.StoredProfile[testarmory.Bag](s, "bo").Swords)
	}, simtest.Seeds(3), armoryContracts)
}

func TestFaultsFindABugThatTheIncidentDidNotShow(t *testing.T) {
	rules := testarmory.Rules{LosesSwords: true}
	path := exportTrade(t, rules, 0, testarmory.Trade{To: "bo"})
	simtest.Run(t, swordsAreConserved(rules, path, simtest.NoFaults), simtest.Seeds(3), armoryContracts)
	report, err := simtest.Explore(swordsAreConserved(rules, path, simtest.Crash), simtest.Seeds(500), armoryContracts)
	require.NoError(t, err)
	require.NotNil(t, report.Failure, "after a crash bo is absent")
	assert.Equal(t, "swords are conserved", report.Failure.Check)
}

func TestAnIncidentThatCannotBeReadFailsTheRun(t *testing.T) {
	report, err := simtest.Explore(swordsAreConserved(testarmory.Rules{}, "missing.incident", simtest.NoFaults), simtest.Seeds(1))
	require.NoError(t, err)
	assert.Contains(t, report.Failure.Message, "missing.incident")
}

// The smithy counts its starts on purpose, so a resume changes it.
var armoryContracts = simtest.Skip(simtest.ResumesAlike)
