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

// Copy holds a payload from the call that captured it until it is sealed. It is half of all that a save allocates.
type Copy struct {
	Bytes []byte
	pool  *sync.Pool
}

// NewCopy returns a copy of payload, or nil if copies of its size are not reused.
func NewCopy(payload []byte) *Copy {
	if len(payload) <= 1<<leastReusedBits || len(payload) > 1<<mostReusedBits {
		return nil
	}
	top := bits.Len(uint(len(payload)-1)) - 1
	step := 1 << top / classesPerBit
	steps := (len(payload) + step - 1) / step
	pool := &copies[(top-leastReusedBits)*classesPerBit+steps-classesPerBit-1]
	c, _ := pool.Get().(*Copy)
	if c == nil {
		c = &Copy{Bytes: make([]byte, 0, steps*step), pool: pool}
	}
	c.Bytes = append(c.Bytes[:0], payload...)
	return c
}

// Release gives the copy up. Nothing may read its bytes afterwards. It does nothing to a nil Copy.
func (c *Copy) Release() {
	if c != nil {
		c.pool.Put(c)
	}
}
