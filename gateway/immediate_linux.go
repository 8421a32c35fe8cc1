package gateway

import (
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// immediateWriter writes as much as a TCP socket takes at once. It writes nothing to any other connection, such as one with TLS.
// It is for one goroutine at a time, and must not be copied.
type immediateWriter struct {
	socket syscall.RawConn
	send   func(fd uintptr) bool // is sendData, made once so that a write allocates nothing

	data []byte
	sent int
}

func (w *immediateWriter) attach(conn net.Conn) {
	// A type that wraps a TCPConn may have its SyscallConn too, but its own Write must not be bypassed.
	if tcp, plain := conn.(*net.TCPConn); plain {
		w.socket, _ = tcp.SyscallConn() // it fails only for a nil connection
		w.send = w.sendData
	}
}

// write returns how many bytes the socket has taken. An error counts as none, and the ordinary write of the rest reports it.
func (w *immediateWriter) write(data []byte) int {
	if w.socket == nil {
		return 0
	}
	w.data, w.sent = data, 0
	_ = w.socket.Write(w.send)
	w.data = nil
	return w.sent
}

// sendData does not tell Go's scheduler of the system call, which cannot block. The scheduler would wake its monitor thread in
// every tick, and might hand the core to another thread.
func (w *immediateWriter) sendData(fd uintptr) (done bool) {
	sent, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd,
		uintptr(unsafe.Pointer(unsafe.SliceData(w.data))), uintptr(len(w.data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno == 0 {
		w.sent = int(sent)
	}
	return true
}
