package simtest

import (
	"fmt"
	"time"
)

// watched does an explorer's work on a goroutine of its own, which is left behind if it blocks for good. It returns nil if
// the work has returned.
func (x *explorer) watched(work func()) *Failure {
	const (
		round      = 250 * time.Millisecond
		maxBlocked = 4   // rounds
		maxRunning = 120 // rounds
	)
	if x.threads {
		work() // such a run has a timeout of its own
		return nil
	}
	done := make(chan bool, 1)
	go func() {
		returned := false
		defer func() { done <- returned }()
		defer x.system.Adopt()()
		withBallast(work)
		returned = true
	}()
	ticker := time.NewTicker(round)
	defer ticker.Stop()
	var steps uint64
	for rounds, blocked := 0, 0; ; rounds++ {
		select {
		case returned := <-done:
			if returned {
				return nil
			}
			return &Failure{Seed: x.seed.Load(), Check: checkSetUp, Message: "a goroutine exited, as it does in t.Fatal: pass the Sim to assertions, not the test"}
		case <-ticker.C:
		}
		if now := x.system.Watch.Steps(); now != steps {
			steps, rounds, blocked = now, 0, 0
			continue
		}
		state, stack := x.system.Watch.Stack()
		if blocks(state) {
			blocked++
		}
		if blocked >= maxBlocked || rounds >= maxRunning {
			x.abandoned.Store(true)
			message := fmt.Sprintf("a step has not ended after %v; it is in state %q:\n%s", time.Duration(rounds)*round, state, stack)
			return &Failure{Seed: x.seed.Load(), Check: checkBlocks, Message: message}
		}
	}
}

// blocks tells a goroutine that waits for something from one that a busy machine keeps waiting.
func blocks(state string) bool {
	switch state {
	case "chan receive", "chan send", "chan receive (nil chan)", "chan send (nil chan)", "select", "select (no cases)", "sleep",
		"IO wait", "sync.Mutex.Lock", "sync.RWMutex.Lock", "sync.RWMutex.RLock", "sync.WaitGroup.Wait", "sync.Cond.Wait":
		return true
	}
	return false
}
