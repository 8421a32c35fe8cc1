package bench

import (
	"errors"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/greenroom/greenroom/saveload"
)

const longestLatency = 2 * maxDuration

// tally collects the outcomes of one kind of operation, from any goroutine.
type tally struct {
	variant string
	writes  bool // its operations are what the store's transactions are counted for

	mu                                    sync.Mutex
	histogram                             *hdrhistogram.Histogram
	acknowledged, refused, failed, missed uint64
	firstFailure                          error
	ever                                  uint64 // acknowledged, also before a reset
}

func newTally(variant string, writes bool) *tally {
	return &tally{variant: variant, writes: writes, histogram: hdrhistogram.New(1, int64(longestLatency), 3)}
}

func (t *tally) add(err error, latencies ...time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err == nil:
		t.acknowledged += uint64(len(latencies))
		t.ever += uint64(len(latencies))
		for _, latency := range latencies {
			t.record(latency, 1)
		}
	case errors.Is(err, saveload.ErrSaveInFlight) || errors.Is(err, saveload.ErrOverloaded):
		t.refused++
	default:
		t.failed++
		if t.firstFailure == nil {
			t.firstFailure = err
		}
	}
}

// miss counts operations that never began, and that were due evenly over the last waited.
func (t *tally) miss(count uint64, waited time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.missed += count
	for steps := min(count, 1000); steps > 0; steps-- {
		share := count / steps
		t.record(waited, share)
		waited, count = waited-waited/time.Duration(steps), count-share
	}
}

func (t *tally) record(latency time.Duration, times uint64) {
	_ = t.histogram.RecordValues(int64(min(max(latency, 0), longestLatency)), int64(times)) // it is within the range
}

func (t *tally) count() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.acknowledged
}

// countEver never goes down, so the difference of two calls is right even with a reset between them.
func (t *tally) countEver() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ever
}

func (t *tally) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.histogram.Reset()
	t.acknowledged, t.refused, t.failed, t.missed, t.firstFailure = 0, 0, 0, 0, nil
}

func (t *tally) latency() Latency {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := func(percentile float64) time.Duration {
		return time.Duration(t.histogram.ValueAtPercentile(percentile))
	}
	return Latency{at(50), at(75), at(90), at(99), at(99.9), at(99.99), time.Duration(t.histogram.Max())}
}

func (t *tally) fill(r *Result) {
	r.Latency = t.latency()
	t.mu.Lock()
	defer t.mu.Unlock()
	r.Variant, r.Err = t.variant, t.firstFailure
	r.Acknowledged, r.Refused, r.Failed, r.Missed = t.acknowledged, t.refused, t.failed, t.missed
	r.Requested = r.Acknowledged + r.Refused + r.Failed
	r.PerSecond = float64(r.Acknowledged) / max(r.Elapsed, 1).Seconds()
}

// notes keeps one client's latencies for a moment, so that fast operations do not queue for the tally's lock.
type notes struct {
	tally     *tally
	latencies []time.Duration
	flushed   time.Duration
}

func (n *notes) add(err error, began, ended time.Duration) {
	const mostLatencies, longest = 128, time.Millisecond
	if err != nil {
		n.tally.add(err)
		return
	}
	n.latencies = append(n.latencies, ended-began)
	if len(n.latencies) == mostLatencies || ended-n.flushed > longest {
		n.flush()
		n.flushed = ended
	}
}

func (n *notes) flush() {
	n.tally.add(nil, n.latencies...)
	n.latencies = n.latencies[:0]
}
