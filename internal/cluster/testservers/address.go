package testservers

import (
	"math/rand/v2"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Systems choose ports from 32768 up when a program leaves the choice to them, so nobody gets one of these by chance.
const firstPort, portCount = 20000, 12768

// FreeAddress returns a loopback address that nothing listens on, and keeps other tests off it until this one ends. A server can
// therefore start on it late, or stop and start again.
func FreeAddress(t testing.TB) *net.TCPAddr {
	t.Helper()
	const attempts = 100
	for attempt := 1; ; attempt++ {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstPort + rand.IntN(portCount)}
		err := reserve(t, address)
		if err == nil {
			return address
		}
		require.Less(t, attempt, attempts, "no port is free: %v", err)
	}
}

// reserve holds the UDP port of the same number, which serves as a lock among processes and leaves the TCP port free.
func reserve(t testing.TB, address *net.TCPAddr) error {
	lock, err := net.ListenPacket("udp", address.String())
	if err != nil {
		return err
	}
	t.Cleanup(func() { assert.NoError(t, lock.Close()) })
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
