//go:build unix && !linux

package main

import "syscall"

// dieWithParent does nothing, since only Linux offers it.
func dieWithParent(syscall.Signal) *syscall.SysProcAttr { return new(syscall.SysProcAttr) }
