package simtest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/simtest"
)

func scheduleOf(t *testing.T, f *simtest.Failure) string {
	var text bytes.Buffer
	require.NoError(t, f.WriteSchedule(&text))
	return text.String()
}

func TestShrinkingTakesWholeActionsAway(t *testing.T) {
	scenario := func(s *simtest.Sim) {
		held := 0
		s.Play(30,
			simtest.Action{Name: "look", Do: func() { s.Logf("at %d and %d", s.IntN(9), s.IntN(9)) }},
			simtest.Action{Name: "take", Do: func() { held = s.IntN(5) }},
			simtest.Action{Name: "give", Do: func() { require.False(s, held == 4 && s.IntN(3) == 2) }})
	}
	for seed := uint64(1); seed < 100; seed += 20 {
		told := breaks(t, "the assertion", scenario, simtest.FirstSeed(seed)).String()
		assert.Regexp(t, `steps:\n.*: take\n.*: give\n$`, told)
	}
}

func TestShrinkingLeavesNoNeedlessFault(t *testing.T) {
	// One lost reply or crash is enough to make a retry without a key dig twice.
	scenario := func(s *simtest.Sim) {
		host := s.Session("", "valley", s.Start(mining(addOre)))
		s.Faults(simtest.AllFaults)
		for range 5 {
			if _, err := simtest.Retry[int](host, Dig{}, runtime.Durable()); err != nil {
				return
			}
		}
		require.Equal(s, 5, simtest.StoredWorld[Mine](s, "valley").Ore)
	}
	for seed := uint64(1); seed < 80; seed += 60 {
		f := breaks(t, "the assertion", scenario, simtest.FirstSeed(seed))
		var file struct{ Choices []struct{ Kind string } }
		require.NoError(t, json.Unmarshal([]byte(scheduleOf(t, f)), &file))
		faults := 0
		for _, choice := range file.Choices {
			if choice.Kind != "order" {
				faults++
			}
		}
		assert.Equal(t, 1, faults, "%v", f)
	}
}

func expect(s *simtest.Sim, holds bool, what string) {
	if !holds {
		s.Errorf("%s", what)
	}
}

func TestShrinkingKeepsToOneBug(t *testing.T) {
	// A seed all but always meets the deep bug, and the plainest choice meets the shallow one.
	for name, scenario := range map[string]func(*simtest.Sim){
		"behind a helper": func(s *simtest.Sim) {
			expect(s, s.IntN(1000) != 0, "shallow")
			s.Sleep(0)
			expect(s, false, "deep")
		},
		"within an invariant": func(s *simtest.Sim) {
			complaint := "shallow"
			if s.IntN(1000) != 0 {
				complaint = "deep"
			}
			s.Always("all is well", func() error { return fmt.Errorf("%s by 3", complaint) })
		},
	} {
		f := breaks(t, "", scenario)
		assert.Contains(t, f.Message, "deep", name)
		assert.Equal(t, name == "behind a helper", strings.Contains(f.String(), "called from shrink_test.go:"), "%v", f)
	}
}

func TestAScheduleThatNoLongerFitsSaysSo(t *testing.T) {
	type edit int
	const (
		unchanged edit = iota
		mended
		extraDraw
		otherRange
		noFaults
	)
	scenario := func(e edit) func(*simtest.Sim) {
		return func(s *simtest.Sim) {
			if e != noFaults {
				s.Faults(simtest.ServiceFails)
			}
			if e == extraDraw {
				s.IntN(5)
			}
			values := 5
			if e == otherRange {
				values = 3
			}
			chosen := s.IntN(values)
			failed := s.Call(s.Context(), "payments", 0) != nil
			require.False(s, chosen == 4 && failed && e != mended)
		}
	}
	written := scheduleOf(t, breaks(t, "the assertion", scenario(unchanged)))
	schedule := simtest.Replay(fileOf(t, written))
	breaks(t, "the assertion", scenario(unchanged), schedule)
	assert.NotContains(t, passes(t, scenario(mended), schedule).String(), "WARNING")
	for e, words := range map[edit]string{
		extraDraw:  "after 1 draws, scenario draws one of 5 values at call site 2, and it used to draw one of 17",
		otherRange: "after 0 draws, scenario draws one of 3 values",
		noFaults:   "the fault ServiceFails never gets its chance number 1 in scenario",
	} {
		assert.Contains(t, breaks(t, "the schedule still fits", scenario(e), schedule).Message, words)
	}

	withoutShapes := simtest.Replay(fileOf(t, strings.Replace(written, `"draws"`, `"unknown"`, 1)))
	assert.Contains(t, passes(t, scenario(noFaults), withoutShapes).String(), "WARNING: the run has passed, but")
}
