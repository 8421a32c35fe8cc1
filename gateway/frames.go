package gateway

import (
	"encoding/binary"
	"math"
	"net"
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/world/patch"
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

// The first byte of a WebSocket frame that is a whole message, from section 5.2 of RFC 6455.
const (
	textFrame   = 0x81
	binaryFrame = 0x82
	closeFrame  = 0x88
)

// appendFrameHead appends all of a server's frame but the payload.
func appendFrameHead(out []byte, kind byte, payloadBytes int) []byte {
	const length16, length64 = 126, 127 // in the place of a length, these say that a longer one follows
	out = slices.Grow(out, payloadBytes+10)
	switch {
	case payloadBytes < length16:
		return append(out, kind, byte(payloadBytes))
	case payloadBytes <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, kind, length16), uint16(payloadBytes))
	default:
		return binary.BigEndian.AppendUint64(append(out, kind, length64), uint64(payloadBytes))
	}
}

func appendTextFrame(out, text []byte) []byte {
	return append(appendFrameHead(out, textFrame, len(text)), text...)
}

func appendPatchFrame(out []byte, p patch.Patch) []byte {
	return p.AppendTo(appendFrameHead(out, binaryFrame, p.Size()))
}

// frameWriter writes whole frames to a connection, one write at a time, and none after a close frame.
//
// The gateway frames its own messages, because the WebSocket library cannot write without waiting for the client, and would need
// a buffer for each connection to make one write of a message.
type frameWriter struct {
	conn      net.Conn
	immediate immediateWriter

	turn   sync.Mutex // is held from a frame's first byte to its last, which another goroutine may write
	closed bool       // a close frame has been written
}

func newFrameWriter(conn net.Conn) *frameWriter {
	w := &frameWriter{conn: conn}
	w.immediate.attach(conn)
	return w
}

// Write waits for the client.
func (w *frameWriter) Write(frames []byte) (int, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.closed {
		return 0, net.ErrClosed
	}
	w.closed = len(frames) > 0 && frames[0] == closeFrame
	return w.conn.Write(frames)
}

// tryWrite never waits. It returns nil if the connection has taken all of the frames. Otherwise the caller must call finish, which
// waits for the client, and must leave the frames unchanged until then.
func (w *frameWriter) tryWrite(frames []byte) (finish func() error) {
	if !w.turn.TryLock() {
		return func() error {
			_, err := w.Write(frames)
			return err
		}
	}
	if w.closed {
		w.turn.Unlock()
		return func() error { return net.ErrClosed }
	}
	rest := frames[w.immediate.write(frames):]
	if len(rest) == 0 {
		w.turn.Unlock()
		return nil
	}
	return func() error {
		defer w.turn.Unlock()
		_, err := w.conn.Write(rest)
		return err
	}
}
