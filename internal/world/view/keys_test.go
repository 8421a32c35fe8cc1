package view_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/patch"
)

func finds[K comparable](t *testing.T, kept, asked K) {
	t.Helper()
	_, found, err := patch.Find[int](mirrorOf(t, kept, 1), "v", asked)
	require.NoError(t, err)
	assert.True(t, found, "%v", asked)
}

func TestARowIsFoundByAnyKeyThatATableTakesForItsOwn(t *testing.T) {
	type moment struct {
		At     time.Time
		Height [1]float32
	}
	at, minusZero := time.Date(2030, 1, 2, 3, 4, 5, 0, time.FixedZone("east", 3600)), math.Copysign(0, -1)
	finds(t, at.UTC(), at)
	finds(t, 0, minusZero)
	finds(t, math.NaN(), math.Copysign(math.NaN(), -1))
	finds(t, moment{At: at.UTC()}, moment{at, [1]float32{float32(minusZero)}})
}
