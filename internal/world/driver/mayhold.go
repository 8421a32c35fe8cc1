package driver

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/world/chain"
)

// errMentioned ends a search early.
var errMentioned = errors.New("the world mentions the user")

// MayHold reports whether forgetting a user could change a stored world. It searches batch by batch, so it also finds a name
// that a later batch has removed.
func (g *Game) MayHold(ctx context.Context, s *chain.Snapshot, user string) (bool, error) {
	c, err := ReadHeader(s)
	if err != nil {
		return true, err
	}
	// Only a Forget method can remove a user who never came, but was named in a command or a letter.
	hasHook := g.hasForgetHook()
	if hasHook && (c.Visitors.mayInclude(user) || mentions(s.Header, user)) {
		return true, nil
	}
	if s.Format1 != nil {
		return c.hasRowOf(user), nil
	}
	var own assembly
	err = s.Batches(ctx, func(b chain.Batch) error {
		if hasHook && (mentions(b.Put, user) || mentions(b.Deleted, user)) {
			return errMentioned
		}
		return own.applyRowsOf(user, b)
	})
	switch {
	case errors.Is(err, errMentioned):
		return true, nil
	case err != nil:
		return true, err
	}
	own.fill(c)
	return c.hasRowOf(user), nil
}

func (g *Game) hasForgetHook() bool {
	for _, t := range g.components {
		if t.Hooks.Forget != nil {
			return true
		}
	}
	return false
}

func mentions(stored []byte, user string) bool {
	return bytes.Contains(stored, []byte(user)) || bytes.Contains(stored, []byte(strings.ToLower(user)))
}

// hasRowOf reports whether the checkpoint has a user's seat, private profile or remembered reply.
func (c *Checkpoint) hasRowOf(user string) bool {
	_, private := c.Private[user]
	return private || slices.ContainsFunc(c.Seats, func(s Seat) bool { return s.User == user }) ||
		slices.ContainsFunc(c.Replies, func(r Remembered) bool { return r.User == user })
}

// applyRowsOf is apply, but keeps only the rows that hasRowOf looks for.
func (a *assembly) applyRowsOf(user string, b chain.Batch) error {
	if b.Collection != seatsCollection && b.Collection != privateCollection && b.Collection != repliesCollection {
		return nil
	}
	err := a.apply(b)
	maps.DeleteFunc(a.seats, func(_ string, s Seat) bool { return s.User != user })
	maps.DeleteFunc(a.private, func(_ string, p PrivateRow) bool { return p.User != user })
	maps.DeleteFunc(a.replies, func(_ uint64, r Remembered) bool { return r.User != user })
	return err
}
