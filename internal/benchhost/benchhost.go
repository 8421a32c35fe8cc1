// Package benchhost describes the machine that a benchmark runs on, and what the process uses of it.
package benchhost

import (
	"fmt"
	"runtime"
	"runtime/metrics"
)

// Machine describes the processor, the system and the Go version.
func Machine() string {
	return fmt.Sprintf("%s, GOMAXPROCS %d, %s/%s, %s", Processor(), runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// goMemory is what Go has taken from the system and not given back.
func goMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
