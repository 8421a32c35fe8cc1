package actors

import (
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// listEvery is how often a node of a cluster looks for the entries that other nodes have written.
	listEvery = 5 * time.Second
	// listRetry follows a listing that has failed.
	listRetry = time.Second
)

// alarmClock keeps the stored index of alarms, and opens the worlds whose entries are due.
type alarmClock struct {
	*env
	c        *engine.Context
	state    alarmClockState
	schedule alarmindex.Schedule
	jobs     keyedJobs[alarmindex.Number, *messages.IndexAlarm]
	timer    *engine.Timer
}

type alarmClockState uint8

const (
	alarmsNotStarted alarmClockState = iota // it only changes the index
	alarmsRunning
	alarmsStopped // it only changes the index, for good
)

type (
	listDue       struct{}
	bucketsListed struct {
		listings []saveload.Listing
		err      error
	}
	bucketDue  struct{}
	bucketSeen struct {
		number alarmindex.Number
		look   alarmindex.Look
		err    error
	}
	worldRung struct {
		call alarmindex.Call
		err  error
	}
)

func (a *alarmClock) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		a.c, a.timer = c, c.NewTimer(bucketDue{})
	case messages.StartAlarms:
		if a.state == alarmsNotStarted {
			a.state = alarmsRunning
			a.list()
		}
	case messages.StopAlarms:
		a.state = alarmsStopped
	case listDue:
		a.list()
	case bucketsListed:
		a.listed(m)
	case *messages.IndexAlarm:
		a.update(alarmindex.NumberOf(m.World), m)
	case bucketSeen:
		a.seen(m)
	case worldRung:
		a.rung(m)
	case engine.Stopping:
		a.state = alarmsStopped
		a.jobs.abandon()
	}
	if a.state == alarmsRunning {
		a.proceed()
	}
}

func (a *alarmClock) now() driver.Instant { return driver.InstantOf(a.c.Now()) }

func (a *alarmClock) ringer() ringer {
	return ringer{env: a.env, store: savecall.Worker{Engine: a.c.Engine, Ref: a.SaveWorker}}
}

func (a *alarmClock) proceed() {
	for _, call := range a.schedule.ToRing() {
		ringer := a.ringer()
		reply := engine.Answer(a.c, func(_ struct{}, err error) any { return worldRung{call, err} })
		askingJob("alarms of "+call.World, reply, func() (struct{}, error) { return struct{}{}, ringer.ring(call) })
	}
	buckets, next := a.schedule.ToRead(a.now())
	for _, number := range buckets {
		a.update(number)
	}
	setWallTimer(a.c, a.timer, next)
}

// setWallTimer makes a timer fire at a wall-clock time, or on the way to a distant one. Timers count elapsed time, so that is
// how a clock that has been set, or a machine that has slept, is noticed.
func setWallTimer(c *engine.Context, timer *engine.Timer, at driver.Instant) {
	if at == driver.Never {
		timer.Stop()
		return
	}
	left := at.Time().Sub(c.Now())
	timer.Reset(max(0, min(left, max(time.Minute, left/2))))
}

func (a *alarmClock) list() {
	if a.state == alarmsRunning {
		reply := engine.Answer(a.c, func(listings []saveload.Listing, err error) any { return bucketsListed{listings, err} })
		query := saveload.Query{Prefix: alarmindex.KeyPrefix, Limit: alarmindex.Buckets}
		a.SaveWorker.Tell(&messages.List{Space: saveload.SpaceWorlds, Query: query, Reply: reply})
	}
}

func (a *alarmClock) listed(m bucketsListed) {
	for _, listing := range m.listings {
		a.schedule.Expect(alarmindex.FromListing(listing))
	}
	switch {
	case a.state != alarmsRunning:
	case m.err != nil:
		a.c.Log().Warn("the index of alarms could not be listed, and will be tried again", "error", m.err)
		a.c.After(listRetry, listDue{})
	case a.Peers.Get() != nil:
		a.c.After(listEvery, listDue{})
	}
}

// update changes a bucket, or with no requests only reads it.
func (a *alarmClock) update(number alarmindex.Number, requests ...*messages.IndexAlarm) {
	if batch, start := a.jobs.add(number, requests...); start {
		a.startUpdate(number, batch)
	}
}

func (a *alarmClock) startUpdate(number alarmindex.Number, batch []*messages.IndexAlarm) {
	ringer := a.ringer()
	reply := engine.Answer(a.c, func(look alarmindex.Look, err error) any { return bucketSeen{number, look, err} })
	engine.Job("index of alarms", reply, func() (alarmindex.Look, error) { return ringer.update(number, batch) })
}

func (a *alarmClock) seen(m bucketSeen) {
	done, next := a.jobs.ended(m.number)
	if m.err == nil {
		a.schedule.Seen(m.number, m.look, a.now())
	} else {
		a.schedule.Unread(m.number, a.now())
	}
	if m.err != nil && len(done) == 0 && a.state == alarmsRunning {
		a.c.Log().Warn("a part of the index of alarms could not be read, and will be tried again", "error", m.err)
	}
	for _, request := range done {
		request.Reply.Resolve(struct{}{}, m.err)
	}
	if len(next) > 0 {
		a.startUpdate(m.number, next)
	}
}

func (a *alarmClock) rung(m worldRung) {
	a.schedule.Rung(m.call.World, a.now())
	if m.err != nil && m.call.Failures > 0 && a.state == alarmsRunning {
		a.c.Log().Error("a world cannot be opened for its alarms, and will be tried again", "world", m.call.World, "tries", m.call.Failures+1, "error", m.err)
	}
}
