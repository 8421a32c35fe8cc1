package main

import "syscall"

// dieWithParent ends a child even if this program is killed.
func dieWithParent(signal syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: signal}
}
