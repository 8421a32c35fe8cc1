package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheLatenessOfGosTimersIsNoOverload(t *testing.T) {
	// overloadedAt ticks at 1,000 Hz for two seconds, with so much time from each round to the next.
	overloadedAt := func(interval time.Duration) bool {
		var q tickQueue
		q.add(new(Ticker), time.Millisecond, time.Millisecond)
		for now := interval; now < 2*time.Second; now += interval {
			q.end(q.next(now))
		}
		return q.load.overloaded.Load()
	}
	assert.False(t, overloadedAt(1200*time.Microsecond), "an idle process wakes about this often")
	assert.True(t, overloadedAt(5*time.Millisecond))
}
