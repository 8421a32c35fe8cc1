package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// These bound what waits for the store. Past them a recording gets a gap.
	maxWaitingSegments                  = 1024
	maxWaitingEntryBytes, maxAllWaiting = 16 << 20, 512 << 20
	maxWaitingKeyframes                 = 8

	firstArchiveRetry, maxArchiveRetry = 100 * time.Millisecond, 5 * time.Second
	// The recordings of closed worlds are looked over soon after a runtime has begun to record, and then regularly.
	firstExpiry, expiryEvery = time.Minute, time.Hour
)

// archivist stores what recorded worlds hand over, one job at a time for each world. No world waits for it.
type archivist struct {
	*env
	c       *engine.Context
	shelves map[string]*shelf
	bytes   int64  // that wait, on all shelves
	given   uint64 // how many segments it has accepted
	waiting int    // of those
	waiters []*archiveWaiter
	expiry  *engine.Timer
}

// shelf is one world's segments on their way to the store.
type shelf struct {
	world    string
	writer   *recording.Writer
	state    *engine.Ref
	queue    []*recording.Pending
	numbers  []uint64 // of the segments in the queue, among all that were accepted
	bytes    int64    // of the entries in the queue
	busy     bool     // a job runs, or one is planned after a failure
	failures int
	hasGap   bool // of which the world has not been told
}

type archiveWaiter struct {
	*messages.AwaitArchive
	upTo  uint64
	left  int
	timer *engine.Timer
}

type (
	shelfWritten struct {
		shelf *shelf
		done  int
		err   error
	}
	shelfRetry     struct{ shelf *shelf }
	archiveOverdue struct{ waiter *archiveWaiter }
	expiryDue      struct{}
	expiryEnded    struct{ err error }
)

func (a *archivist) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case engine.Started:
		a.c = c
	case messages.Archive:
		a.accept(m)
	case shelfWritten:
		a.written(m)
	case shelfRetry:
		a.write(m.shelf)
	case *messages.AwaitArchive:
		a.await(m)
	case archiveOverdue:
		m.waiter.Refuse(fmt.Errorf("storing the recordings %w after %v", worlderr.ErrTimeout, m.waiter.Within))
		a.waiters = slices.DeleteFunc(a.waiters, func(w *archiveWaiter) bool { return w == m.waiter })
	case expiryDue:
		a.expire()
	case expiryEnded:
		if m.err != nil && !errors.Is(m.err, engine.ErrStopped) {
			c.Log().Warn("old recordings could not be removed, which will be tried again", "error", m.err)
		}
		a.expiry.Reset(expiryEvery)
	case engine.Stopping:
		for _, waiter := range a.waiters {
			waiter.Refuse(engine.ErrStopped)
		}
	}
}

func (a *archivist) accept(m messages.Archive) {
	if a.shelves == nil {
		a.shelves, a.expiry = map[string]*shelf{}, a.c.After(firstExpiry, expiryDue{})
	}
	s := a.shelves[m.World]
	if s == nil {
		s = &shelf{world: m.World, writer: recording.NewWriter(m.World, a.Runtime.Saves.MaxPayloadBytes)}
		a.shelves[m.World] = s
	}
	s.state = m.State
	if !s.hasRoomFor(m.Segment) || a.bytes >= maxAllWaiting {
		if !s.hasGap {
			a.c.Log().Warn("a recording has fallen behind, and gets a gap", "world", s.world)
		}
		s.hasGap = true
		return
	}
	a.given, a.waiting = a.given+1, a.waiting+1
	s.queue, s.numbers = append(s.queue, m.Segment), append(s.numbers, a.given)
	a.count(s, m.Segment, 1)
	if !s.busy {
		a.write(s)
	}
}

func (s *shelf) hasRoomFor(segment *recording.Pending) bool {
	if !segment.Content.IsKeyframe() {
		return len(s.queue) < maxWaitingSegments && s.bytes < maxWaitingEntryBytes
	}
	keyframes := 0
	for _, waiting := range s.queue {
		if waiting.Content.IsKeyframe() {
			keyframes++
		}
	}
	return keyframes < maxWaitingKeyframes
}

func (a *archivist) count(s *shelf, segment *recording.Pending, sign int64) {
	a.bytes += sign * segment.Bytes
	if !segment.Content.IsKeyframe() {
		s.bytes += sign * segment.Bytes
	}
}

func (a *archivist) store() savecall.Recordings {
	return savecall.Recordings{Worlds: savecall.Worlds{Worker: savecall.Worker{Engine: a.c.Engine, Ref: a.SaveWorker}}}
}

func (a *archivist) write(s *shelf) {
	s.busy = true
	writer, queue, store, log, world := s.writer, slices.Clone(s.queue), a.store(), a.c.Log(), s.world
	reply := engine.Answer(a.c, func(done int, err error) any { return shelfWritten{s, done, err} })
	engine.Job("recording of "+world, reply, func() (int, error) {
		return writer.Write(context.Background(), store, queue, func(cause error) {
			log.Warn("a part of a recording is left out", "world", world, "error", cause)
		})
	})
}

func (a *archivist) written(m shelfWritten) {
	s, closed := m.shelf, false
	for i, segment := range s.queue[:m.done] {
		a.count(s, segment, -1)
		a.release(s.numbers[i])
		closed = segment.Closed
	}
	s.queue, s.numbers = slices.Delete(s.queue, 0, m.done), slices.Delete(s.numbers, 0, m.done)
	if m.err != nil {
		s.failures++
		if s.failures == 2 && !errors.Is(m.err, saveload.ErrStopped) { // once may only mean that an erasure got in between
			a.c.Log().Warn("a recording cannot be stored, which will be tried again", "world", s.world, "error", m.err)
		}
		a.c.After(life.BackOff(s.failures, firstArchiveRetry, maxArchiveRetry), shelfRetry{s})
		return
	}
	s.busy, s.failures = false, 0
	switch {
	case len(s.queue) > 0:
		a.write(s)
	case s.hasGap: // the end of the life may be among what was dropped
		s.state.Tell(messages.ArchiveGap{})
		delete(a.shelves, s.world)
	case closed:
		delete(a.shelves, s.world)
	}
}

func (a *archivist) await(m *messages.AwaitArchive) {
	if a.waiting == 0 {
		m.Reply.Resolve(struct{}{}, nil)
		return
	}
	waiter := &archiveWaiter{AwaitArchive: m, upTo: a.given, left: a.waiting}
	waiter.timer = a.c.After(m.Within, archiveOverdue{waiter})
	a.waiters = append(a.waiters, waiter)
}

// release answers those who waited for nothing but one segment.
func (a *archivist) release(number uint64) {
	a.waiting--
	a.waiters = slices.DeleteFunc(a.waiters, func(w *archiveWaiter) bool {
		if number <= w.upTo {
			w.left--
		}
		if w.left == 0 {
			w.timer.Stop()
			w.Reply.Resolve(struct{}{}, nil)
		}
		return w.left == 0
	})
}

func (a *archivist) expire() {
	store, now := a.store(), tape.TimeOf(a.c.Now())
	engine.Job("expiry of recordings", engine.Answer(a.c, func(_ struct{}, err error) any { return expiryEnded{err} }), func() (struct{}, error) {
		return struct{}{}, recording.Expire(context.Background(), store, now, func(world string) (bool, error) {
			head, err := store.Stat(context.Background(), driver.WorldKey(world))
			return head.Holder != "", err
		})
	})
}
