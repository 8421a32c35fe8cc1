package engine

import (
	"sync/atomic"
	"time"
)

// loadWindow is the least time over which the gauge judges.
const loadWindow = 250 * time.Millisecond

// timerSlack is how late Go's timers ring on an idle machine. At the highest tick rates that is more than a period.
const timerSlack = 2 * time.Millisecond

// loadGauge says whether there are more ticks than the machine can run. That is so once more than a tenth of the due ticks
// have missed their period in two windows in a row, which a single pause of the process does not cause. It ends with the
// first window in which fewer have.
type loadGauge struct {
	windowBegan time.Duration
	due, missed int
	lastWasBad  bool
	overloaded  atomic.Bool // anyone may read it
}

// count notes a round of so many tickers, which begins late by some time.
func (g *loadGauge) count(now time.Duration, tickers int, late, period time.Duration) {
	periodsLate := int(max(0, late-timerSlack) / period)
	g.due, g.missed = g.due+tickers*(1+periodsLate), g.missed+tickers*periodsLate
	if now-g.windowBegan < loadWindow {
		return
	}
	bad := 10*g.missed > g.due
	g.overloaded.Store(bad && g.lastWasBad)
	g.windowBegan, g.due, g.missed, g.lastWasBad = now, 0, 0, bad
}

// reset is for when nothing ticks, so that no round would come to end the window.
func (g *loadGauge) reset() {
	g.due, g.missed, g.lastWasBad = 0, 0, false
	g.overloaded.Store(false)
}
