package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAClientThatStartsAfterTheEndMakesOneOperation(t *testing.T) {
	for _, rate := range []float64{0, 1000} {
		s := &schedule{start: time.Now().Add(-time.Second), duration: 10 * time.Millisecond, rate: rate}
		_, first := s.wait(t.Context(), s.joinedAt())
		assert.True(t, first)
		_, second := s.wait(t.Context(), time.Since(s.start))
		assert.False(t, second)
	}
}
