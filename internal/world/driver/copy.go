package driver

import (
	"maps"
	"slices"
)

// Copy returns the world's present state as the checkpoint of a fork: its players have private copies of their profiles, and it
// has no mail. Tables share their memory with the world until either side changes them. It leaves the world's changes for the
// next capture.
func (w *World) Copy() (*Checkpoint, Outcome) {
	c, outcome := w.freeze()
	if c != nil {
		c.Fork, c.Mail, c.Recorded = true, Mail{}, Recorded{}
	}
	return c, outcome
}

// freeze returns the world's state with no letters, and with the profile of each present player as a private one.
func (w *World) freeze() (c *Checkpoint, outcome Outcome) {
	defer catchPanic(&outcome)
	c = new(w.header())
	c.Timers, c.Replies = w.timers.list(), slices.Clone(w.replies.list)
	save := func(s *set) map[string]Saved {
		components := maps.Clone(s.dormant)
		for _, live := range s.live {
			saved, err := live.save()
			if err != nil {
				outcome.Err = err
			}
			setIn(&components, live.kind.Name, saved)
		}
		return components
	}
	c.Components = save(&w.components)
	for user, profile := range w.stored.Private {
		setIn(&c.Private, user, Profile{Components: maps.Clone(profile.Components), Remaps: profile.Remaps})
	}
	for _, p := range w.seats {
		seat := p.seat
		seat.Pawn = save(&p.pawn)
		c.Seats = append(c.Seats, seat)
		if p.present {
			setIn(&c.Private, p.User(), Profile{Components: save(&p.profile), Remaps: p.remaps})
		}
	}
	return c, outcome
}
