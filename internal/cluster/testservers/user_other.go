//go:build !linux

package testservers

import (
	"syscall"
	"testing"
)

// unprivileged changes nothing here, so the tests must not run as root.
func unprivileged(testing.TB, ...string) *syscall.SysProcAttr { return nil }
