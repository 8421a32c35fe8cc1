package engine

import (
	"math/rand/v2"
	"testing"
	"time"
	"unsafe"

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

func TestAFootprintCoversItsValuesAndDropsWhatDoesNotFit(t *testing.T) {
	memory := new([4096]byte)
	start := int(-uintptr(unsafe.Pointer(memory)) % cacheLine)
	line := uintptr(unsafe.Pointer(&memory[start]))
	var f Footprint
	f.Add(&memory[start+3], (*[8]byte)(memory[start+60:]), (*[2048]byte)(memory[start:]), (*[0]byte)(memory[start:]))
	assert.Equal(t, []uintptr{line + 1, line + 2, line + longestSpan, line + 1, 0}, f.spans[:5])
	for range 2 * len(f.spans) {
		f.Add(&memory[start+cacheLine])
	}
	assert.Equal(t, line+1, f.spans[0])
	assert.Equal(t, line+cacheLine+1, f.spans[len(f.spans)-1])
	prefetch(&f)
}
