package suggest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/text/suggest"
)

func TestOnlyTheClosestNamesAreOffered(t *testing.T) {
	known := []string{"T4", "T3", "T2", "T1", "MiningCores", "MiningCore", "B_Arena", "Dig"}
	for name, want := range map[string][]string{
		"minigcore": {"MiningCore"}, "Dgi": {"Dig"}, "arena": {"B_Arena"}, "T9": {"T1", "T2", "T3"}, "Wave": nil, "": nil,
	} {
		assert.Equal(t, want, suggest.Near(name, known), name)
	}
}

func TestAHintContinuesAnError(t *testing.T) {
	assert.Equal(t, `; did you mean "Dig" or "Dog"?`, suggest.Hint("Dug", []string{"Dog", "Dig"}))
	assert.Empty(t, suggest.Hint("Dug", []string{"Wave"}))
}
