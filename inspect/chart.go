package inspect

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	chartWindow = time.Minute
	// minSampleGap bounds the samples however many people look, and is short enough to keep each of one page's refreshes.
	minSampleGap = 900 * time.Millisecond

	chartWidth, chartHeight = 600, 100 // the viewBox in worlds.html
)

// sample is the runtime's running totals of committed saves at one instant.
type sample struct {
	at    time.Time
	saves uint64
	took  time.Duration
	// waiting counts the saves that have been accepted and not answered.
	waiting int
}

// samples are taken by requests, so that an inspector that nobody looks at costs nothing.
type samples struct {
	mu   sync.Mutex
	kept []sample
}

// add returns the samples of the last chartWindow, oldest first.
func (s *samples) add(next sample) []sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Totals that go back were read by a request that another has overtaken.
	if n := len(s.kept); n == 0 || next.at.Sub(s.kept[n-1].at) >= minSampleGap && next.saves >= s.kept[n-1].saves {
		s.kept = append(s.kept, next)
	}
	s.kept = slices.DeleteFunc(s.kept, func(old sample) bool { return next.at.Sub(old.at) > chartWindow })
	return slices.Clone(s.kept)
}

// stalledFor returns for how long saves have been waiting without any being committed, as far as the samples show.
func stalledFor(kept []sample) time.Duration {
	var stalled time.Duration
	newest := kept[len(kept)-1]
	for _, s := range slices.Backward(kept) {
		if s.waiting == 0 || s.saves != newest.saves {
			break
		}
		stalled = newest.at.Sub(s.at)
	}
	return stalled
}

// chart is a bar for each span between two samples.
type chart struct {
	Title, Latest, Top string
	Path               string
}

func chartsOf(kept []sample) []chart {
	return []chart{
		draw("Saves a second", "", kept, func(from, to sample) float64 {
			return float64(to.saves-from.saves) / to.at.Sub(from.at).Seconds()
		}),
		draw("Mean save latency", " ms", kept, func(from, to sample) float64 {
			if to.saves == from.saves {
				return math.NaN()
			}
			return (to.took - from.took).Seconds() * 1000 / float64(to.saves-from.saves)
		}),
	}
}

// draw leaves a span out if its measure is NaN.
func draw(title, unit string, kept []sample, measure func(from, to sample) float64) chart {
	c := chart{Title: title, Latest: "–"}
	values, top := make([]float64, len(kept)), 1.0
	for i := 1; i < len(kept); i++ {
		values[i] = measure(kept[i-1], kept[i])
		if values[i] > top {
			top = roundUp(values[i])
		}
	}
	x := func(s sample) float64 {
		return chartWidth * (1 - kept[len(kept)-1].at.Sub(s.at).Seconds()/chartWindow.Seconds())
	}
	var path strings.Builder
	for i := 1; i < len(kept); i++ {
		c.Latest = "–"
		if !math.IsNaN(values[i]) {
			c.Latest = fmt.Sprintf("%.1f%s", values[i], unit)
			fmt.Fprintf(&path, "M%.1f %dV%.1fH%.1fV%[2]dZ", x(kept[i-1])+2, chartHeight, chartHeight*(1-values[i]/top), x(kept[i]))
		}
	}
	c.Top, c.Path = count(int64(top))+unit, path.String()
	return c
}

// roundUp returns the next of 1, 2, 5, 10, 20 and so on.
func roundUp(value float64) float64 {
	power := math.Pow10(int(math.Log10(value)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= value {
			return factor * power
		}
	}
	return 10 * power
}
