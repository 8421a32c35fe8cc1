package engine

// keptCapacity is the largest ring that an empty fifo holds on to.
const keptCapacity = 1024

// fifo is a ring that gives its memory back after a burst. Its capacity is a power of two.
type fifo[T any] struct {
	ring       []T
	head, size int32
}

func (f *fifo[T]) len() int { return int(f.size) }

func (f *fifo[T]) push(item T) {
	if f.len() == len(f.ring) {
		grown := make([]T, max(2, 2*f.size))
		copy(grown[copy(grown, f.ring[f.head:]):], f.ring[:f.head])
		f.ring, f.head = grown, 0
	}
	f.ring[(f.head+f.size)&int32(len(f.ring)-1)] = item
	f.size++
}

func (f *fifo[T]) pop() T {
	var zero T
	item := f.ring[f.head]
	f.ring[f.head] = zero
	f.head = (f.head + 1) & int32(len(f.ring)-1)
	f.size--
	if f.size == 0 && len(f.ring) > keptCapacity {
		*f = fifo[T]{}
	}
	return item
}
