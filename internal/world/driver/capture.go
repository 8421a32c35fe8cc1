package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
)

// part is one component's state in a capture: bytes already, or a snapshot that Encode turns into bytes. The next
// capture may share it, since a world has one checkpoint in flight.
type part struct {
	kind     *ComponentType
	saved    Saved
	snapshot any
}

// placement says where a part belongs in a capture.
type placement struct {
	part *part
	into map[string]Saved
}

// Capture is a world at one instant. It shares nothing that the world will change, so another goroutine can encode it.
type Capture struct {
	Checkpoint Checkpoint
	Profiles   map[string]Profile // of the present players, private ones apart
	parts      []placement
}

// Captured shows a test a component that is being saved.
type Captured struct {
	World, Component string
	Value            any
}

// Capture takes the world's state. It is the only part of a checkpoint that holds the world up.
func (w *World) Capture() (c *Capture, outcome Outcome) {
	defer catchPanic(&outcome)
	c, outcome.Err = w.capture()
	if w.host.Observe != nil {
		w.host.Observe(Played{World: w})
	}
	return c, outcome
}

func (w *World) capture() (*Capture, error) {
	c := &Capture{Checkpoint: w.captureStored(), Profiles: map[string]Profile{}}
	var err error
	if c.Checkpoint.Components, err = c.take(w, &w.components); err != nil {
		return nil, err
	}
	for _, p := range w.seats {
		if err := c.takeSeat(p); err != nil {
			return nil, fmt.Errorf("player %q: %w", p.User(), err)
		}
	}
	w.dirty = false
	return c, nil
}

func (w *World) captureStored() Checkpoint {
	c, loaded := *w.stored, w.setup.Experience
	c.Experience, c.URL, c.Features = loaded.Choice.Experience, loaded.Choice.URL.String(), loaded.Overrides
	c.Random, _ = w.source.MarshalBinary() // it cannot fail
	c.Timers = w.timers.list()
	c.Replies = slices.Clone(c.Replies)
	c.Mail.Outbox, c.Mail.Received = slices.Clone(c.Mail.Outbox), maps.Clone(c.Mail.Received)
	c.Private = maps.Clone(c.Private)
	return c
}

func (c *Capture) takeSeat(p *Player) (err error) {
	seat := p.seat
	if seat.Pawn, err = c.take(p.world, &p.pawn); err != nil {
		return err
	}
	c.Checkpoint.Seats = append(c.Checkpoint.Seats, seat)
	if !p.present {
		return nil
	}
	profile := Profile{Remaps: p.remaps}
	if profile.Components, err = c.take(p.world, &p.profile); err != nil {
		return err
	}
	if !p.private {
		c.Profiles[p.User()] = profile
		return nil
	}
	if c.Checkpoint.Private == nil {
		c.Checkpoint.Private = map[string]Profile{}
	}
	c.Checkpoint.Private[p.User()] = profile
	return nil
}

func (c *Capture) take(w *World, s *set) (map[string]Saved, error) {
	if len(s.live)+len(s.dormant) == 0 {
		return nil, nil
	}
	states := make(map[string]Saved, len(s.live)+len(s.dormant))
	maps.Copy(states, s.dormant)
	for _, component := range s.live {
		if w.host.Observe != nil {
			w.host.Observe(Captured{World: w.host.Name, Component: component.kind.Name, Value: component.value})
		}
		p, err := component.capture()
		if err != nil {
			return nil, err
		}
		c.parts = append(c.parts, placement{part: p, into: states})
	}
	return states, nil
}

func (c *instance) capture() (p *part, err error) {
	hooks := &c.kind.Hooks
	if hooks.Changed != nil && !hooks.Changed(c.value) && c.encoded != nil {
		return c.encoded, nil
	}
	p, c.encoded = &part{kind: c.kind}, nil
	if hooks.Snapshot != nil {
		p.snapshot = hooks.Snapshot(c.value)
	} else if p.saved, err = c.kind.encode(c.value); err != nil {
		return nil, err
	}
	if hooks.Changed != nil {
		c.encoded = p
	}
	return p, nil
}

// Finish encodes the snapshots. It runs off the actor.
func (c *Capture) Finish() (err error) {
	for _, placed := range c.parts {
		p := placed.part
		if p.snapshot != nil {
			if p.saved, err = p.kind.encode(p.snapshot); err != nil {
				return err
			}
			p.snapshot = nil
		}
		placed.into[p.kind.Name] = p.saved
	}
	c.Checkpoint.Renumber()
	return nil
}

// Encode returns a profile as it is stored. Equal profiles give equal bytes.
func (p Profile) Encode() (_ []byte, err error) {
	if p.Components, err = flattenAll(p.Components); err != nil {
		return nil, err
	}
	if len(p.Components) == 0 {
		p.Components = nil
	}
	if len(p.Remaps) == 0 {
		p.Remaps = nil
	}
	return codec.Marshal(&p)
}
