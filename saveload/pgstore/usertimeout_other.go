//go:build !linux

package pgstore

import "net"

// limitUnacknowledged does nothing where the system has no such limit, as in libpq.
func limitUnacknowledged(*net.Dialer, int) {}
