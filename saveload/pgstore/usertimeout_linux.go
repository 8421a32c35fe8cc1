package pgstore

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnacknowledged makes a TCP connection fail once data that it has sent has gone unacknowledged for so long.
func limitUnacknowledged(dialer *net.Dialer, milliseconds int) {
	dialer.Control = func(network, _ string, socket syscall.RawConn) error {
		if network == "unix" {
			return nil
		}
		var setErr error
		err := socket.Control(func(fd uintptr) {
			setErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
		})
		return errors.Join(err, setErr)
	}
}
