package engine

import (
	"context"
	"sync"
)

// Stream carries items from an actor to a reader without ever holding the actor up: past its limit it drops the
// oldest, and tells the reader how many.
type Stream[T any] struct {
	engine *Engine
	what   string
	limit  int

	mu      sync.Mutex
	items   fifo[T]
	missed  int
	end     error
	arrival *signal
}

// NewStream returns a stream that holds up to limit unread items.
func NewStream[T any](e *Engine, what string, limit int) *Stream[T] {
	return &Stream[T]{engine: e, what: what, limit: limit}
}

// Push adds an item, and reports whether the stream is still open.
func (s *Stream[T]) Push(item T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end != nil {
		return false
	}
	if s.items.len() == s.limit {
		s.items.pop()
		s.missed++
	}
	s.items.push(item)
	s.wake()
	return true
}

// Skip tells the reader of n items that were dropped on their way here. The unread ones are older, so they go too.
func (s *Stream[T]) Skip(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n > 0 && s.end == nil {
		s.missed += n + s.items.len()
		s.items = fifo[T]{}
	}
}

// End makes Next return err once the items are read. The first End counts.
func (s *Stream[T]) End(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end == nil {
		s.end = err
		s.wake()
	}
}

// Ended reports whether End was called.
func (s *Stream[T]) Ended() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end != nil
}

func (s *Stream[T]) wake() {
	if s.arrival != nil {
		s.arrival.raise()
		s.arrival = nil
	}
}

// Next waits for an item, and returns it with the number that were dropped just before it.
func (s *Stream[T]) Next(ctx context.Context) (item T, missed int, err error) {
	for {
		s.mu.Lock()
		if s.items.len() > 0 {
			item, missed, s.missed = s.items.pop(), s.missed, 0
			s.mu.Unlock()
			return item, missed, nil
		}
		if s.arrival == nil {
			s.arrival = new(signal)
		}
		arrival, end := s.arrival, s.end
		s.mu.Unlock()
		if end != nil {
			return item, 0, end
		}
		if err := s.engine.form.park(ctx, arrival, s.what); err != nil {
			return item, 0, err
		}
	}
}
