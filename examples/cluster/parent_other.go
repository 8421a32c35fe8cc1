//go:build unix && !linux

package main

import "syscall"

// dieWithParent has no means outside Linux.
func dieWithParent(syscall.Signal) *syscall.SysProcAttr { return new(syscall.SysProcAttr) }
