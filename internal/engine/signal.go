package engine

import (
	"context"
	"sync"
	"sync/atomic"
)

// signal is raised once and wakes any number of waiters.
type signal struct {
	raised  atomic.Bool
	mu      sync.Mutex
	waiters *waiter
}

// waiter is reused, since its channel would be a third of what a command allocates.
type waiter struct {
	wake           chan struct{} // has room for the one send, and is empty between uses
	previous, next *waiter
}

func (s *signal) raise() {
	s.mu.Lock()
	s.raiseAndUnlock()
}

func (s *signal) raiseAndUnlock() {
	w := s.waiters
	s.waiters = nil
	s.raised.Store(true)
	s.mu.Unlock()
	for w != nil {
		wake := w.wake
		w = w.next // once woken, it is someone else's
		wake <- struct{}{}
	}
}

func (s *signal) await(ctx context.Context, spare *sync.Pool) error {
	cancelled := ctx.Done()
	w, _ := spare.Get().(*waiter)
	if w == nil {
		w = &waiter{wake: make(chan struct{}, 1)}
	}
	var err error
	switch {
	case !s.join(w):
	case cancelled == nil:
		<-w.wake
	default:
		select {
		case <-w.wake:
		case <-cancelled:
			if err = ctx.Err(); !s.leave(w) {
				<-w.wake
			}
		}
	}
	w.previous, w.next = nil, nil
	spare.Put(w)
	return err
}

// join adds a waiter, unless the signal has been raised.
func (s *signal) join(w *waiter) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised.Load() {
		return false
	}
	w.next, s.waiters = s.waiters, w
	if w.next != nil {
		w.next.previous = w
	}
	return true
}

// leave removes a waiter, unless the signal has been raised and its wake is on the way.
func (s *signal) leave(w *waiter) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised.Load() {
		return false
	}
	if w.previous != nil {
		w.previous.next = w.next
	} else {
		s.waiters = w.next
	}
	if w.next != nil {
		w.next.previous = w.previous
	}
	return true
}
