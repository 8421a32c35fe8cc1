package engine

import "sync/atomic"

// Cell is where one owner publishes immutable values for anyone to read without asking it.
type Cell[T any] struct{ value atomic.Pointer[T] }

// Set publishes a value.
func (c *Cell[T]) Set(value T) { c.value.Store(&value) }

// Get returns the last value published, or the zero value.
func (c *Cell[T]) Get() (value T) {
	if last := c.value.Load(); last != nil {
		return *last
	}
	return value
}
