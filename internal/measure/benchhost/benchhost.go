// Package benchhost describes the machine that a benchmark runs on, and what the process uses of it.
package benchhost

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
)

// Machine describes the processor, the system and the Go version.
func Machine() string {
	return fmt.Sprintf("%s, GOMAXPROCS %d, %s/%s, %s", Processor(), runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// Profile runs body, and writes its CPU profile to path unless that is empty.
func Profile(path string, body func() error) (err error) {
	if path == "" {
		return body()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return body()
}

// goMemory is what Go has taken from the system and not given back.
func goMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
