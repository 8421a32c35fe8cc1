package benchhost

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var modelName = regexp.MustCompile(`(?m)^model name\s*: (.+)$`)

// Processor names the processor and counts its cores.
func Processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := modelName.FindSubmatch(info); match != nil {
		return fmt.Sprintf("%s, %d cores", match[1], runtime.NumCPU())
	}
	return fmt.Sprintf("%d cores", runtime.NumCPU())
}

// FileSystem names the file system that holds a folder.
func FileSystem(dir string) string {
	dir, _ = filepath.Abs(dir)
	dir, _ = filepath.EvalSymlinks(dir)
	mounts, _ := os.ReadFile("/proc/self/mounts")
	kind, longest := "unknown", 0
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		point := strings.TrimSuffix(strings.ReplaceAll(fields[1], `\040`, " "), "/") + "/"
		if len(point) >= longest && strings.HasPrefix(dir+"/", point) {
			kind, longest = fields[2], len(point)
		}
	}
	if kind == "tmpfs" || kind == "ramfs" {
		return kind + " (in memory: nothing reaches a disk)"
	}
	return kind
}

// Memory returns the resident bytes of the process.
func Memory() int64 {
	text, _ := os.ReadFile("/proc/self/statm")
	var size, resident int64
	if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
		return goMemory()
	}
	return resident * int64(os.Getpagesize())
}

// CPU returns the processor time that the process has used, or 0 if that is unknown.
func CPU() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Evict asks the system to drop a file from its cache.
func Evict(path string) {
	if file, err := os.Open(path); err == nil {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
		_ = file.Close()
	}
}

// Settle writes out what is pending on a folder's file system, so that one run does not pay for the last.
func Settle(dir string) {
	if file, err := os.Open(dir); err == nil {
		_ = unix.Syncfs(int(file.Fd()))
		_ = file.Close()
	}
}
