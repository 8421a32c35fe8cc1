package testservers

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// peerRelay carries what the members of an etcd cluster say to each other, and can cut one of them off.
type peerRelay struct {
	isolated atomic.Pointer[string] // that member's URL
}

// listen returns a URL that leads to a member's address.
func (r *peerRelay) listen(t testing.TB, address string) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go r.serve(conn, address)
		}
	}()
	return "http://" + listener.Addr().String()
}

// serve tells a connection's two ends from its first request, whose headers name the URLs of both.
func (r *peerRelay) serve(near net.Conn, address string) {
	defer func() { _ = near.Close() }()
	request := make([]byte, 4<<10)
	n, err := near.Read(request)
	if err != nil {
		return
	}
	request = request[:n]
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	cut := func() bool {
		url := r.isolated.Load()
		return url != nil && bytes.Contains(request, []byte((*url)[len("http://"):]+"\r\n"))
	}
	go carry(far, near, nil, cut)
	carry(near, far, request, cut)
}

// carry writes first and then all that it reads, until either connection ends or cut holds.
func carry(from, to net.Conn, first []byte, cut func() bool) {
	defer func() { _, _ = from.Close(), to.Close() }()
	buffer := make([]byte, 32<<10)
	for data := first; !cut(); {
		if _, err := to.Write(data); err != nil {
			return
		}
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		data = buffer[:n]
	}
}
