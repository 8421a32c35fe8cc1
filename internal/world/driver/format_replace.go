package driver

import "github.com/greenroom/greenroom/internal/world/tape"

// This file prepares a checkpoint to take the place of later ones. A receiver takes a letter for a repeat if it has seen that
// number from that origin, so the numbers that the later checkpoints have used must not be used again.

// EntangledWith reports whether the world has changed together with a profile or another world between the checkpoint and a later one.
func (c *Checkpoint) EntangledWith(later *Checkpoint) bool {
	return c.Exchanges != later.Exchanges || c.Mail.Origin != later.Mail.Origin
}

// Supersede is for a rollback. The checkpoint takes over the mail of the newest one. If that cannot be read, newest is nil, and
// the mail gets the fresh origin.
func (c *Checkpoint) Supersede(newest *Checkpoint, freshOrigin func() uint64, now tape.Time) {
	switch {
	case newest == nil:
		c.detach(freshOrigin())
	case c.EntangledWith(newest):
		c.Mail, c.Exchanges = newest.Mail, newest.Exchanges+1
	default:
		c.Mail = newest.Mail // a delivery is no exchange, so the older outbox may hold letters that have gone since
	}
	if c.Recorded.Keep > 0 || newest != nil && newest.Recorded.Keep > 0 {
		c.Recorded.RolledBack = now
	}
}

// WithOrigin changes the stored header of a world that comes from a file, and so may be a copy of any other.
func WithOrigin(header []byte, freshOrigin uint64) ([]byte, error) {
	c, err := decodeHeader(header)
	if err != nil {
		return nil, err
	}
	c.detach(freshOrigin)
	return c.Header()
}

func (c *Checkpoint) detach(origin uint64) {
	c.Mail.Origin = origin
	c.Exchanges++
}
