package simtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAViewersClockStandsStillDuringStalls(t *testing.T) {
	Run(t, func(s *Sim) {
		s.Sleep(time.Second)
		s.noteStall(10 * time.Second)
		s.Sleep(4 * time.Second)
		s.noteStall(time.Second)
		s.noteStall(8 * time.Second)
		assert.Equal(s, time.Second, s.unstalledTime())
		s.Sleep(20 * time.Second)
		assert.Equal(s, 13*time.Second, s.unstalledTime(), "stalls that overlap count once")
	}, Seeds(1))
}
