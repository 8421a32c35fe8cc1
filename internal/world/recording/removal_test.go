package recording

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
)

func TestAnErasureFindsANameWhereverItStandsAsOne(t *testing.T) {
	long := strings.Repeat("x", 40)
	for _, test := range []struct {
		user  string
		value any
		found bool
	}{
		{"ana", map[string]int{"ana": 1}, true},
		{"Ana", []string{"bo", "ana"}, true},
		{long, []string{long}, true},
		{"ana", "guild:ana", true},
		{"ana", "ana/sword", true},
		{"ana", "thanks, ana!", true},
		{"ana", "banana", false},
		{"player-1", []string{"player-12", "guild:player-12"}, false},
	} {
		data, err := codec.Marshal(test.value)
		require.NoError(t, err)
		assert.Equal(t, test.found, names(data, test.user), "%q in %v", test.user, test.value)
	}
}
