package metrics

import (
	"sync"
	"sync/atomic"
	"time"
)

// Clock is one world's tick counters: its GameState writes them and anyone reads them.
type Clock struct {
	tick     atomic.Uint64
	lateness atomic.Int64  // of the last tick, in nanoseconds
	Late     atomic.Uint64 // ticks that began more than one period late
	Skipped  atomic.Uint64
	Stuck    atomic.Bool // written by the watchdog

	// The time is read under the lock, so that no reader counts a tick that EndCoast then leaves out.
	mu    sync.Mutex
	coast *Coast
}

// Coast is a stretch of ticks that do nothing but move the clock. Nobody runs them: their number follows from the time.
type Coast struct {
	Now           func() time.Duration
	First, Period time.Duration // when they are due
	Ticks         uint64
}

// Due returns when the tick is due that follows so many of the stretch.
func (c *Coast) Due(passed uint64) time.Duration { return c.First + time.Duration(passed)*c.Period }

func (c *Coast) passed() uint64 {
	since := c.Now() - c.First
	if since < 0 {
		return 0
	}
	return min(uint64(since/c.Period)+1, c.Ticks)
}

// SetTick publishes the number of the last tick, and how late it began.
func (c *Clock) SetTick(tick uint64, late time.Duration) {
	c.tick.Store(tick)
	c.lateness.Store(int64(late))
}

// Tick returns the number of the last tick, and how late it began.
func (c *Clock) Tick() (tick uint64, late time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.coast != nil {
		if passed := c.coast.passed(); passed > 0 {
			return c.tick.Load() + passed, 0
		}
	}
	return c.tick.Load(), time.Duration(c.lateness.Load())
}

// LastRun returns the number of the last tick without those of the present coast, which pass even while the world is stuck.
func (c *Clock) LastRun() uint64 { return c.tick.Load() }

// BeginCoast makes Tick count on by itself.
func (c *Clock) BeginCoast(coast *Coast) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.coast = coast
}

// EndCoast stops that, and returns how many ticks have passed.
func (c *Clock) EndCoast() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	passed := c.coast.passed()
	c.tick.Add(passed)
	c.coast = nil
	if passed > 0 {
		c.lateness.Store(0)
	}
	return passed
}
