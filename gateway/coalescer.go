package gateway

import (
	"cmp"
	"net"
	"sync"
)

// maxReusedBytes keeps the buffers of large snapshots out of the pool.
const maxReusedBytes = 256 << 10

// buffers are shared, since a connection needs one only while it writes.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func takeBuffer() *[]byte { return buffers.Get().(*[]byte) }

func returnBuffer(buffer *[]byte) {
	if cap(*buffer) <= maxReusedBytes {
		*buffer = (*buffer)[:0]
		buffers.Put(buffer)
	}
}

// coalescer turns the pieces in which the WebSocket library writes a message into one write. The library would do that with a
// buffer for each connection, which is idle nearly always, and is still too small for some messages.
type coalescer struct {
	conn net.Conn
	turn sync.Mutex // lets one call of together run at a time

	mu      sync.Mutex // keeps the order with the control frames, which the library writes when it likes
	pending *[]byte    // nil outside together
}

func (c *coalescer) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == nil {
		return c.conn.Write(data)
	}
	*c.pending = append(*c.pending, data...)
	return len(data), nil
}

// together holds back what is written while write runs, and then sends it.
func (c *coalescer) together(write func() error) error {
	c.turn.Lock()
	defer c.turn.Unlock()
	buffer := takeBuffer()
	defer returnBuffer(buffer)
	c.mu.Lock()
	c.pending = buffer
	c.mu.Unlock()

	err := write()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = nil
	if len(*buffer) == 0 {
		return err
	}
	_, sendErr := c.conn.Write(*buffer)
	return cmp.Or(err, sendErr)
}
