package pgstore_test

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
)

// relay passes connections on to the server. It counts round trips, measures messages, and can cut a connection off at its
// answer or make it go silent.
type relay struct {
	url        string
	roundTrips atomic.Int32
	asked      atomic.Bool
	dropAnswer atomic.Bool
	// Connections are numbered from 1, and those up to silentUpTo swallow what they are sent.
	accepted, silentUpTo atomic.Int32

	mu      sync.Mutex
	largest int
	open    []net.Conn
}

func startRelay(t *testing.T, server *testservers.Postgres) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &relay{url: server.URLAt(listener.Addr())}
	var accepting, passing sync.WaitGroup
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		accepting.Wait()
		for _, conn := range r.open {
			_ = conn.Close()
		}
		passing.Wait()
	})
	accepting.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", server.Address.String()); assert.NoError(t, err) {
				number := r.accepted.Add(1)
				r.open = append(r.open, client, upstream)
				passing.Go(func() { r.pass(number, client, upstream, 0, func() bool { r.asked.Store(true); return true }) })
				passing.Go(func() { r.pass(number, upstream, client, 1, r.answer) })
			}
		}
	})
	return r
}

func (r *relay) silenceOpenConnections() { r.silentUpTo.Store(r.accepted.Load()) }

func (r *relay) largestMessage() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.largest
}

func (r *relay) answer() bool {
	if r.asked.Swap(false) {
		r.roundTrips.Add(1)
	}
	return !r.dropAnswer.Swap(false)
}

// pass forwards one direction of a connection. A message is a byte for its type, a length that counts itself, and a body. Only
// a client's first has no type.
func (r *relay) pass(number int32, from, to net.Conn, typeBytes int, allow func() bool) {
	forward := writerFunc(func(p []byte) (int, error) {
		switch {
		case number <= r.silentUpTo.Load():
			return len(p), nil
		case !allow():
			return 0, net.ErrClosed
		}
		return to.Write(p)
	})
	messages := bufio.NewReaderSize(io.TeeReader(from, forward), 64<<10)
	for ; ; typeBytes = 1 {
		header, err := messages.Peek(typeBytes + 4)
		if err != nil {
			break
		}
		size := typeBytes + int(binary.BigEndian.Uint32(header[typeBytes:]))
		r.mu.Lock()
		r.largest = max(r.largest, size)
		r.mu.Unlock()
		if _, err := messages.Discard(size); err != nil {
			break
		}
	}
	if number > r.silentUpTo.Load() {
		_, _ = from.Close(), to.Close()
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
