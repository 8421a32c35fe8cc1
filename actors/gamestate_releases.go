package actors

import (
	"errors"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/checkpointing"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// releaser gives up the claims that no checkpoint releases, and tries again for as long as the world is open.
type releaser struct {
	state    *gameState
	releases checkpointing.Releases[release]
	world    bool // the first try for the world's own claim is in flight
}

type release struct {
	key   saveload.Key
	epoch uint64
	again bool // nobody waits for this try
}

type (
	releasesDue  struct{}
	releaseEnded struct {
		release
		err error
	}
)

func (r *releaser) start(key saveload.Key, epoch uint64) {
	r.world = r.world || key.Space == saveload.SpaceWorlds
	r.send(release{key: key, epoch: epoch})
}

func (r *releaser) send(claim release) {
	r.releases.Start()
	r.state.SaveWorker.Tell(&messages.Commit{
		Changes: []messages.Change{{Key: claim.key, Kind: saveload.WriteTouch, Epoch: claim.epoch, Release: true}},
		Reply:   engine.Answer(r.state.c, func(_ messages.Committed, err error) any { return releaseEnded{claim, err} }),
	})
}

func (r *releaser) retry() {
	for _, claim := range r.releases.Retry() {
		claim.again = true
		r.send(claim)
	}
}

func (r *releaser) ended(m releaseEnded) {
	s := r.state
	if m.err != nil && !errors.Is(m.err, saveload.ErrFenced) {
		s.activity.ReleaseErr = m.err
		if delay := r.releases.Failed(m.release); delay > 0 {
			s.c.Log().Warn("a claim could not be released", "world", s.link.Name, "error", m.err)
			s.c.After(delay, releasesDue{})
		}
	} else if r.releases.Gone(); !r.releases.Left() {
		s.activity.ReleaseErr = nil
	}
	s.publish()
	switch {
	case m.again:
	case m.key.Space == saveload.SpaceWorlds:
		r.world = false
	default:
		s.players.roster.Released(m.key.User)
	}
}

// holdsUp reports whether a halt must wait. Only Close promises that the claims are gone. After any other ending, one that
// stays behind makes the next claimant ask, or wait.
func (r *releaser) holdsUp() bool {
	return r.world || r.releases.Left() && errors.Is(r.state.refusal, worlderr.ErrClosed)
}
