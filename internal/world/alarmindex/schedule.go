package alarmindex

import (
	"cmp"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
)

const (
	// ringingAtOnce bounds the worlds that are being opened for their alarms, so that a crowd of them starves no running world.
	ringingAtOnce = 32
	// maxQueued is how many due worlds may wait for their turn before no more buckets are read.
	maxQueued     = 1024
	readingAtOnce = 4

	firstRetry, maxRetry = time.Second, 10 * time.Minute
)

// state is where a world that is due stands.
type state uint8

const (
	queued     state = iota // it waits for its turn
	ringing                 // it is being opened and told
	answered                // as ringing, and its entry has changed since
	backingOff              // its entry was still the same after its ring
)

// Call is one try at a world that is due.
type Call struct {
	Entry
	Failures int            // of the tries before it
	Since    driver.Instant // when the first was made
}

type call struct {
	Call
	state   state
	retryAt driver.Instant
}

// Schedule decides which buckets are read and which worlds are rung, as far as one node knows.
type Schedule struct {
	due     map[Number]driver.Instant // when to read each bucket
	reading map[Number]bool
	calls   map[Number]map[string]*call
	queue   []*call
	ringing int
}

// Expect says that a bucket must be read no later than a time.
func (s *Schedule) Expect(n Number, due driver.Instant) {
	if s.due == nil {
		s.due, s.reading, s.calls = map[Number]driver.Instant{}, map[Number]bool{}, map[Number]map[string]*call{}
	}
	if known, found := s.due[n]; due != driver.Never && (!found || due < known) {
		s.due[n] = due
	}
}

// ToRead returns the buckets to read now, and when to ask again if nothing else happens first.
func (s *Schedule) ToRead(now driver.Instant) (buckets []Number, next driver.Instant) {
	next = driver.Never
	if len(s.queue) >= maxQueued {
		return nil, next
	}
	for n, due := range s.due {
		if due > now {
			next = min(next, due)
		} else if !s.reading[n] {
			buckets = append(buckets, n)
		}
	}
	slices.SortFunc(buckets, func(a, b Number) int { return cmp.Or(cmp.Compare(s.due[a], s.due[b]), cmp.Compare(a, b)) })
	buckets = buckets[:min(len(buckets), readingAtOnce-len(s.reading))]
	for _, n := range buckets {
		s.reading[n] = true
	}
	return buckets, next
}

// Unread says that a bucket could not be read or written.
func (s *Schedule) Unread(n Number, now driver.Instant) {
	delete(s.reading, n)
	delete(s.due, n)
	s.Expect(n, now+driver.Instant(firstRetry))
}

// Seen says what a bucket holds, of the worlds that are this node's to open.
func (s *Schedule) Seen(n Number, look Look, now driver.Instant) {
	delete(s.reading, n)
	delete(s.due, n)
	s.Expect(n, look.Next)
	calls := s.calls[n]
	for world, c := range calls {
		switch {
		case slices.Contains(look.Due, c.Entry):
		case c.state == ringing:
			c.state = answered
		case c.state == backingOff:
			delete(calls, world)
		}
	}
	for _, entry := range look.Due {
		switch c := calls[entry.World]; {
		case c == nil:
			if calls == nil {
				calls = map[string]*call{}
				s.calls[n] = calls
			}
			calls[entry.World] = &call{Call: Call{Entry: entry, Since: now}}
			s.queue = append(s.queue, calls[entry.World])
		case c.state == backingOff && c.retryAt <= now:
			c.state, s.queue = queued, append(s.queue, c)
		case c.state == backingOff:
			s.Expect(n, c.retryAt)
		case c.Entry != entry:
			c.Entry = entry // the try that is under way may not cover it
			if c.state == answered {
				c.state = ringing
			}
		}
	}
}

// ToRing returns the worlds to ring now.
func (s *Schedule) ToRing() (calls []Call) {
	for ; len(s.queue) > 0 && s.ringing < ringingAtOnce; s.queue = s.queue[1:] {
		s.queue[0].state = ringing
		s.ringing++
		calls = append(calls, s.queue[0].Call)
	}
	return calls
}

// Rung says that a try has ended, however it went. A world whose entry is still due is tried again after a pause.
func (s *Schedule) Rung(world string, now driver.Instant) {
	n := NumberOf(world)
	c := s.calls[n][world]
	s.ringing--
	if c.state == answered {
		delete(s.calls[n], world)
		return
	}
	c.Failures++
	c.state, c.retryAt = backingOff, now+driver.Instant(life.BackOff(c.Failures, firstRetry, maxRetry))
	s.Expect(n, c.retryAt)
}
