package engine

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWaiterThatGivesUpNeitherLosesNorLeavesAWake(t *testing.T) {
	var spare sync.Pool
	for range 3000 {
		s := new(signal)
		impatient, giveUp := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(s.raise)
		running.Go(giveUp)
		for _, ctx := range []context.Context{impatient, t.Context(), impatient, context.Background(), impatient} {
			running.Go(func() {
				if err := s.await(ctx, &spare); err == nil {
					assert.True(t, s.raised.Load(), "woken too soon")
				} else {
					assert.Equal(t, impatient, ctx)
				}
			})
		}
		running.Wait()
	}
}
