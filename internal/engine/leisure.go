package engine

import (
	"runtime"
	"sync"
	"time"
)

// longestLeisureTurn is how long an actor that is busy or stuck may hold up those who wait behind it.
const longestLeisureTurn = time.Millisecond

// LeisureTurn is the message that gives an actor a turn after everything else. The actor must call End.
type LeisureTurn struct {
	actor *Ref
	ended chan struct{}
}

// End lets the next actor have its turn.
func (t *LeisureTurn) End() { close(t.ended) }

// leisureQueue is the actors of one engine that wait for such a turn. It exists only while it has ushers.
type leisureQueue struct {
	waiting fifo[*LeisureTurn]
	ushers  int
}

var (
	leisureMu     sync.Mutex
	leisureQueues = map[*realForm]*leisureQueue{}
)

// AskForLeisure has the actor sent one [LeisureTurn]. That is for work that wakes many goroutines, such as answering a world's
// readers. If that were done in a tick, later ticks would wait behind those goroutines.
//
// Actors get these turns in the order in which they asked, one for each core at a time, and whatever a turn has woken runs
// before the next. So a machine that cannot keep up gives every actor fewer of them. In a simulation no goroutines compete, and
// the message is sent at once.
func (c *Context) AskForLeisure() {
	turn := &LeisureTurn{actor: c.self, ended: make(chan struct{})}
	form, onThreads := c.form.(*realForm)
	if !onThreads {
		c.self.Tell(turn)
		return
	}
	leisureMu.Lock()
	defer leisureMu.Unlock()
	queue := leisureQueues[form]
	if queue == nil {
		queue = new(leisureQueue)
		leisureQueues[form] = queue
	}
	queue.waiting.push(turn)
	if queue.ushers < form.ticks.cores {
		queue.ushers++
		form.pool.submit(runFunc(form.usher), routine)
	}
}

func (f *realForm) usher() {
	for turn := f.nextLeisureTurn(); turn != nil; turn = f.nextLeisureTurn() {
		turn.actor.TellRoutine(turn)
		patience := time.NewTimer(longestLeisureTurn)
		select {
		case <-turn.ended:
		case <-patience.C:
		}
		patience.Stop()
		runtime.Gosched()
	}
}

// nextLeisureTurn retires the usher that calls it if nobody waits.
func (f *realForm) nextLeisureTurn() *LeisureTurn {
	leisureMu.Lock()
	defer leisureMu.Unlock()
	queue := leisureQueues[f]
	if queue.waiting.len() > 0 {
		return queue.waiting.pop()
	}
	queue.ushers--
	if queue.ushers == 0 {
		delete(leisureQueues, f)
	}
	return nil
}
