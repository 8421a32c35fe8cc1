//go:build !linux

package gateway

import "net"

// immediateWriter writes nothing on this system, so each patch is written by a goroutine that may wait.
type immediateWriter struct{}

func (*immediateWriter) attach(net.Conn)  {}
func (*immediateWriter) write([]byte) int { return 0 }
