package bench

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAResetOfTheTallyLeavesTheTimelineRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &run{Config: Config{Duration: 20 * time.Second}, subject: &subject{scratch: t.TempDir()}}
		ops := newTally("", true)
		finish := r.sample(time.Now(), []*tally{ops})
		ops.add(nil, 1, 1, 1)
		time.Sleep(1500 * time.Millisecond)
		ops.reset()
		ops.add(nil, 1)
		time.Sleep(time.Second)
		timelines, _ := finish()
		assert.Equal(t, []float64{3, 1}, []float64{timelines[0][0].PerSecond, timelines[0][1].PerSecond})
	})
}
