//go:build !linux

package benchhost

import (
	"fmt"
	"runtime"
	"time"
)

// Processor counts the cores.
func Processor() string { return fmt.Sprintf("%d cores", runtime.NumCPU()) }

// FileSystem is known only on Linux.
func FileSystem(string) string { return "unknown" }

// Memory returns the bytes that Go holds.
func Memory() int64 { return goMemory() }

// CPU is known only on Linux, and is 0 here.
func CPU() time.Duration { return 0 }

// Evict works only on Linux.
func Evict(string) {}

// Settle works only on Linux.
func Settle(string) {}
