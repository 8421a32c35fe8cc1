package gateway

import (
	goruntime "runtime"
	"sync"
)

const (
	// feedsPerSender is how many feeds must wait for each sender before another starts. They take a few milliseconds.
	feedsPerSender = 256
	// feedsPerBatch is how many a sender takes from the queue at a time.
	feedsPerBatch = 32
)

// senders write the patches of all connections. Waking a goroutine for each connection in each tick would cost as much as the
// writes do. There is at most one sender for each core, and none while no patch waits.
type senders struct {
	cores int

	mu      sync.Mutex
	queue   []*patchFeed // each feed at most once
	taken   int          // of the queue
	running int
}

// add never waits, since a world calls it.
func (s *senders) add(f *patchFeed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, f)
	if len(s.queue)-s.taken > s.running*feedsPerSender && s.running < s.cores {
		s.running++
		go s.run()
	}
}

func (s *senders) run() {
	var batch [feedsPerBatch]*patchFeed
	for {
		feeds, coresAreFull := s.take(batch[:])
		if len(feeds) == 0 {
			return
		}
		for _, f := range feeds {
			f.visit()
		}
		if coresAreFull {
			goruntime.Gosched() // ticks go first
		}
	}
}

// take moves the oldest feeds into a batch. If there are none, it retires the sender that calls it. It also reports whether
// the senders leave no core to other goroutines.
func (s *senders) take(batch []*patchFeed) (feeds []*patchFeed, coresAreFull bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := copy(batch, s.queue[s.taken:])
	s.taken += count
	if waiting := len(s.queue) - s.taken; waiting <= s.taken {
		copy(s.queue, s.queue[s.taken:])
		clear(s.queue[waiting:])
		s.queue, s.taken = s.queue[:waiting], 0
	}
	if count == 0 {
		s.running--
	}
	return batch[:count], s.running >= s.cores
}
