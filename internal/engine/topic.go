package engine

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Topic passes items from any number of actors to any number of streams.
type Topic[T any] struct {
	watched atomic.Bool

	mu      sync.Mutex
	streams []*Stream[T]
	end     error
}

// Add makes a stream receive all that is published from now on.
func (t *Topic[T]) Add(s *Stream[T]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.end != nil {
		s.End(t.end)
		return
	}
	t.streams = append(slices.DeleteFunc(t.streams, (*Stream[T]).Ended), s)
	t.watched.Store(true)
}

// Publish never blocks, and costs nothing while nobody listens.
func (t *Topic[T]) Publish(item T) {
	if !t.watched.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.streams = slices.DeleteFunc(t.streams, func(s *Stream[T]) bool { return !s.Push(item) })
	t.watched.Store(len(t.streams) > 0)
}

// End ends every stream, present and future.
func (t *Topic[T]) End(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.streams {
		s.End(err)
	}
	t.streams, t.end = nil, err
}
