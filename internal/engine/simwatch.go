package engine

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
)

// Watch lets another goroutine find a simulation that is stuck in one step. It needs System.Adopt.
type Watch struct {
	steps     atomic.Uint64
	scheduler atomic.Uint64
	running   atomic.Pointer[coroutine]
}

// Steps counts the steps that the system has begun.
func (w *Watch) Steps() uint64 { return w.steps.Load() }

// Stack returns the state, such as "chan receive", and the stack of the goroutine that has the present step.
func (w *Watch) Stack() (state, stack string) {
	id := w.scheduler.Load()
	if c := w.running.Load(); c != nil {
		id = c.goroutine.Load()
	}
	dump := make([]byte, 1<<20)
	size := runtime.Stack(dump, true)
	for ; size == len(dump); size = runtime.Stack(dump, true) {
		dump = make([]byte, 2*len(dump))
	}
	return findStack(strings.Split(string(dump[:size]), "\n\n"), fmt.Sprint(id))
}

// findStack follows a goroutine that waits in runApart to the one that it waits for.
func findStack(stacks []string, id string) (state, stack string) {
	for _, candidate := range stacks {
		other, rest, _ := strings.Cut(strings.TrimPrefix(candidate, "goroutine "), " [")
		if strings.Contains(candidate, ".runApart in goroutine "+id+"\n") {
			return findStack(stacks, other)
		}
		if other == id {
			state, stack = rest[:strings.IndexAny(rest, ",]")], candidate
		}
	}
	return state, stack
}

func goroutineID() (id uint64) {
	var header [64]byte
	_, _ = fmt.Sscanf(string(header[:runtime.Stack(header[:], false)]), "goroutine %d", &id) // 0 finds no stack
	return id
}
