package engine

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRunsOfTimersFireInTheOrderOfAPlainQueue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var runs timerRuns
	var plain timerQueue
	var inRuns, inPlain [12]Timer
	for i := range inRuns {
		inRuns[i].message, inPlain[i].message = i, i
	}
	for range 20_000 {
		i, at := random.IntN(len(inRuns)), time.Duration(random.IntN(3))
		switch random.IntN(5) {
		case 0:
			runs.remove(&inRuns[i])
			plain.remove(&inPlain[i])
		case 1:
			got, want := runs.popDue(at), plain.popDue(at)
			require.Equal(t, want == nil, got == nil)
			if want != nil {
				require.Equal(t, want.message, got.message)
			}
		default:
			runs.set(&inRuns[i], at)
			plain.set(&inPlain[i], at)
		}
		require.Equal(t, len(plain.entries), runs.count)
	}
}
