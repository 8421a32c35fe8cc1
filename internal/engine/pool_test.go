package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUrgentWorkGoesFirstAndStarvesNoRoutineWork(t *testing.T) {
	var p pool
	var order strings.Builder
	for range 3 {
		p.queues[routine].push(runFunc(func() { order.WriteString("r") }))
	}
	for range urgentStreak + 2 {
		p.queues[urgent].push(runFunc(func() { order.WriteString("U") }))
	}
	for p.queued() > 0 {
		p.pop().run()
	}
	assert.Equal(t, strings.Repeat("U", urgentStreak)+"rUUrr", order.String())
}
