package checkpointing

import (
	"time"

	"github.com/greenroom/greenroom/internal/world/life"
)

// Releases follows the claims that a world gives up outside its checkpoints, until each is gone. A C names a claim.
type Releases[C any] struct {
	inFlight int
	failed   []C // wait for Retry
	rounds   int // of retries, in a row
}

// Start says that a release has been sent.
func (r *Releases[C]) Start() { r.inFlight++ }

// Gone says that a release has worked, or that someone else has the claim.
func (r *Releases[C]) Gone() {
	r.inFlight--
	if !r.Left() {
		r.rounds = 0
	}
}

// Failed says that a claim may still be held. It returns when to call Retry, or 0 if that is already planned.
func (r *Releases[C]) Failed(claim C) time.Duration {
	r.inFlight--
	r.failed = append(r.failed, claim)
	if len(r.failed) > 1 {
		return 0
	}
	r.rounds++
	return life.BackOff(r.rounds, firstRetry, maxRetry)
}

// Retry returns the claims to release again.
func (r *Releases[C]) Retry() (claims []C) {
	claims, r.failed = r.failed, nil
	return claims
}

// Left reports whether any claim may still be held.
func (r *Releases[C]) Left() bool { return r.inFlight+len(r.failed) > 0 }
