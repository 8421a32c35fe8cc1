package gateway

import (
	goruntime "runtime"
	"sync"
)

// feedsPerSender is how many feeds a sender visits before it lets other goroutines run, such as those of ticks. It is also how
// many must wait for each sender before another starts. They take a millisecond or two.
const feedsPerSender = 256

// senders write the patches of all connections. Waking a goroutine for each connection in each tick would cost as much as the
// writes do. There is at most one sender for each core, and none while no patch waits.
type senders struct {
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
	if len(s.queue)-s.taken > s.running*feedsPerSender && s.running < goruntime.GOMAXPROCS(0) {
		s.running++
		go s.run()
	}
}

func (s *senders) run() {
	var batch [feedsPerSender / 8]*patchFeed
	for visited := 0; ; {
		feeds := s.take(batch[:])
		if len(feeds) == 0 {
			return
		}
		for _, f := range feeds {
			f.visit()
		}
		visited += len(feeds)
		if visited >= feedsPerSender {
			visited = 0
			goruntime.Gosched()
		}
	}
}

// take moves the oldest feeds into a batch. If there are none, it retires the sender that calls it.
func (s *senders) take(batch []*patchFeed) []*patchFeed {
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
	return batch[:count]
}
