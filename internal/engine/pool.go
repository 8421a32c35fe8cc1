package engine

import "sync"

// maxIdleWorkers bounds the goroutines kept after a burst.
const maxIdleWorkers = 64

type runner interface{ run() }

type runFunc func()

func (f runFunc) run() { f() }

// pool runs work on reused goroutines, whose stacks have already grown.
//
// Invariant: while work is queued, a worker is on its way to it. So work that blocks for ever holds up nothing else,
// and a burst of short work needs few goroutines.
type pool struct {
	mu     sync.Mutex
	queue  fifo[runner]
	idle   []chan bool
	waking bool
	closed bool
}

func (p *pool) submit(r runner) {
	p.mu.Lock()
	p.queue.push(r)
	p.unlockAndWake()
}

func (p *pool) unlockAndWake() {
	if p.waking || p.queue.len() == 0 {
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
		for p.queue.len() > 0 {
			next := p.queue.pop()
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
