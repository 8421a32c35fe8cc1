package engine

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTickersOfACrowdJoinThoseThatBeganBeforeThem(t *testing.T) {
	const period, more = 50 * time.Millisecond, 10 * cohortSize
	var q tickQueue
	random := rand.New(rand.NewPCG(1, 2))
	var last *cohort
	changes := 0
	for i := range crowd + more {
		wanted := period + time.Duration(random.IntN(1000))*tickGrain
		first, ticker := q.align(wanted, period), new(Ticker)
		q.add(ticker, first, period)
		if i < crowd {
			require.Equal(t, wanted, first, "a few tickers begin when they want to")
		} else if ticker.cohort != last {
			changes++
		}
		require.LessOrEqual(t, (first - wanted).Abs(), period/2)
		last = ticker.cohort
	}
	assert.LessOrEqual(t, changes, 2*more/cohortSize, "how often a ticker is in another cohort than the one before it")
	assert.Greater(t, len(q.waiting), int(period/tickGrain)/2, "the cohorts are still spread over the period")
}
