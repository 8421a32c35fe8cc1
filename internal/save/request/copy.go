package request

import (
	"math/bits"
	"sync"
)

// Copies of these sizes are reused. Smaller ones are cheap to collect, and larger ones dear to keep.
const (
	leastReusedBits = 9
	mostReusedBits  = 22
	classesPerBit   = 4 // so that a copy is at most a quarter larger than its payload
)

var copies [(mostReusedBits - leastReusedBits) * classesPerBit]sync.Pool

// Copy holds a payload until it is sealed, or a record until it is stored. Those are most of what a save would allocate.
type Copy struct {
	Bytes []byte
	pool  *sync.Pool
}

// NewCopy returns a copy of payload, or nil if copies of its size are not reused.
func NewCopy(payload []byte) *Copy {
	c := EmptyCopy(len(payload))
	if c != nil {
		c.Bytes = append(c.Bytes, payload...)
	}
	return c
}

// EmptyCopy returns a copy with no bytes and with room for size, or nil if copies of that size are not reused.
func EmptyCopy(size int) *Copy {
	if size <= 1<<leastReusedBits || size > 1<<mostReusedBits {
		return nil
	}
	top := bits.Len(uint(size-1)) - 1
	step := 1 << top / classesPerBit
	steps := (size + step - 1) / step
	pool := &copies[(top-leastReusedBits)*classesPerBit+steps-classesPerBit-1]
	c, _ := pool.Get().(*Copy)
	if c == nil {
		c = &Copy{Bytes: make([]byte, 0, steps*step), pool: pool}
	}
	c.Bytes = c.Bytes[:0]
	return c
}

// Release gives the copy up. Nothing may read its bytes afterwards. It does nothing to a nil Copy.
func (c *Copy) Release() {
	if c != nil {
		c.pool.Put(c)
	}
}
