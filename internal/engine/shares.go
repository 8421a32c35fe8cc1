package engine

import "sync"

// Shares bounds how many of some permits each holder may have, so that none can take them all.
type Shares struct {
	limit int

	mu   sync.Mutex
	held map[string]int
}

// NewShares returns shares of limit permits each.
func NewShares(limit int) *Shares { return &Shares{limit: limit} }

// Limit returns how many permits one holder may have.
func (s *Shares) Limit() int { return s.limit }

// Acquire counts one more permit for a holder, unless it has its full share. It never waits.
func (s *Shares) Acquire(holder string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[holder] >= s.limit {
		return false
	}
	if s.held == nil {
		s.held = map[string]int{}
	}
	s.held[holder]++
	return true
}

// Release counts one less.
func (s *Shares) Release(holder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.held[holder]; held > 1 {
		s.held[holder] = held - 1
	} else {
		delete(s.held, holder)
	}
}
