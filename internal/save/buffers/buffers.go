// Package buffers reuses the memory of payloads and sealed records, which is most of what a save would allocate.
package buffers

import (
	"math/bits"
	"sync"

	"github.com/greenroom/greenroom/saveload"
)

// Buffers of these sizes are reused. Smaller ones are cheap to collect, and larger ones dear to keep.
const (
	leastReusedBits = 9
	mostReusedBits  = 22
	classesPerBit   = 4 // so that a buffer is at most a quarter larger than its payload
)

var pools [(mostReusedBits - leastReusedBits) * classesPerBit]sync.Pool

// Buffer holds a payload or a record until its save is stored.
type Buffer struct {
	Bytes []byte
	pool  *sync.Pool
}

// Copy returns a copy of payload, or nil if buffers of its size are not reused.
func Copy(payload []byte) *Buffer {
	c := Empty(len(payload))
	if c != nil {
		c.Bytes = append(c.Bytes, payload...)
	}
	return c
}

// Empty returns a buffer with no bytes and with room for size, or nil if buffers of that size are not reused.
func Empty(size int) *Buffer {
	if size <= 1<<leastReusedBits || size > 1<<mostReusedBits {
		return nil
	}
	top := bits.Len(uint(size-1)) - 1
	step := 1 << top / classesPerBit
	steps := (size + step - 1) / step
	pool := &pools[(top-leastReusedBits)*classesPerBit+steps-classesPerBit-1]
	c, _ := pool.Get().(*Buffer)
	if c == nil {
		c = &Buffer{Bytes: make([]byte, 0, steps*step), pool: pool}
	}
	c.Bytes = c.Bytes[:0]
	return c
}

// Release gives the buffer up, and does nothing to a nil one. Nothing may read its bytes afterwards. It overwrites the
// first of them, so that such a read goes wrong every time, and not only when the pool has handed the buffer out again.
func (c *Buffer) Release() {
	if c != nil {
		copy(c.Bytes, "released buffer")
		c.pool.Put(c)
	}
}

// CopyingStore is embedded by a store that keeps none of the records that it commits, so that they can be reused.
type CopyingStore struct{}

func (CopyingStore) copiesRecords() {}

// IsCopying reports whether a store embeds CopyingStore.
func IsCopying(store saveload.Store) bool {
	_, is := store.(interface{ copiesRecords() })
	return is
}
