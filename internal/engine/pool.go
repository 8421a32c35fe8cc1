package engine

import "sync"

// maxIdleWorkers bounds the goroutines kept after a burst.
const maxIdleWorkers = 64

// urgentStreak is how much urgent work runs in a row while routine work waits.
const urgentStreak = 8

// urgency orders work on a busy machine. Ticks come after both kinds: see tickRunners.
type urgency uint8

const (
	urgent  urgency = iota // saves, stops, status, and whatever ends work that has begun
	routine                // new commands, joins and opens
)

type runner interface{ run() }

type runFunc func()

func (f runFunc) run() { f() }

// pool runs work on reused goroutines, whose stacks have already grown.
//
// Invariant: while work is queued, a worker is on its way to it. So work that blocks for ever holds up nothing else,
// and a burst of short work needs few goroutines.
type pool struct {
	mu     sync.Mutex
	queues [routine + 1]fifo[runner]
	streak int // of urgent work, while routine work has waited
	idle   []chan bool
	waking bool
	closed bool
}

func (p *pool) submit(r runner, u urgency) {
	p.mu.Lock()
	p.queues[u].push(r)
	p.unlockAndWake()
}

func (p *pool) queued() int { return p.queues[urgent].len() + p.queues[routine].len() }

func (p *pool) pop() runner {
	switch {
	case p.queues[routine].len() == 0:
		return p.queues[urgent].pop()
	case p.queues[urgent].len() > 0 && p.streak < urgentStreak:
		p.streak++
		return p.queues[urgent].pop()
	}
	p.streak = 0
	return p.queues[routine].pop()
}

func (p *pool) unlockAndWake() {
	if p.waking || p.queued() == 0 {
		p.mu.Unlock()
		return
	}
	p.waking = true
	last := len(p.idle) - 1
	if last < 0 {
		p.mu.Unlock()
		go p.work()
		return
	}
	wake := p.idle[last]
	p.idle = p.idle[:last]
	p.mu.Unlock()
	wake <- true
}

func (p *pool) work() {
	wake := make(chan bool, 1)
	for awake := true; awake; awake = <-wake {
		p.mu.Lock()
		p.waking = false
		for p.queued() > 0 {
			next := p.pop()
			p.unlockAndWake()
			next.run()
			p.mu.Lock()
		}
		if p.closed || len(p.idle) >= maxIdleWorkers {
			p.mu.Unlock()
			return
		}
		p.idle = append(p.idle, wake)
		p.mu.Unlock()
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, wake := range p.idle {
		close(wake)
	}
	p.idle = nil
}
