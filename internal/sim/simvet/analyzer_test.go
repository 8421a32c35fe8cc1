package simvet_test

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/greenroom/greenroom/internal/sim/simvet"
)

// The game is loaded as part of this module, so that it is checked against the real package world.
func TestTheAnalyserReportsWhatGameCodeMustAvoidAndNothingElse(t *testing.T) {
	analysistest.Run(t, "../../..", simvet.Analyzer, "./internal/sim/simvet/testdata/game")
}
