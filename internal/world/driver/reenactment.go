package driver

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// unrecordedWork is the first of the numbers for background work that a replay starts and the recording does not know.
const unrecordedWork = 1 << 62

// Reenactment is a world that is given recorded inputs, with the times and the verdicts that they had. It has no effect outside:
// nobody carries out its effects. Between inputs it can only be read.
type Reenactment struct {
	*World
	now time.Time
	own ownLetters
}

// Reenact returns a world in the state of a keyframe, which it takes over, with nothing active.
func Reenact(host Host, k *Keyframe, choice experience.Choice, at tape.Time) (r *Reenactment, err error) {
	r = &Reenactment{now: at.UTC(), own: ownLetters{last: k.Mail.Last}}
	host.Limits, host.Ephemeral, host.Now = k.Limits, k.Ephemeral, func() time.Time { return r.now }
	host.Limits.WorldBytes, host.Limits.Timers = math.MaxInt64, math.MaxInt // the recording says what they have refused
	for _, count := range k.Fatal {
		setIn(&host.fatal, count.ID, count.Lives)
	}
	err = engine.Catch(func() (err error) {
		r.World, err = New(&host, k.Checkpoint, choice)
		return err
	})
	return r, err
}

// Give runs an input under the circumstances of its entry. A tick that has no entry of its own gets one with only a time.
func (r *Reenactment) Give(e *tape.Entry, input Input) Outcome {
	w := r.World
	r.now, w.lastWork, w.sizeChecks = e.Time.UTC(), unrecordedWork, sizeChecks{}
	if e.Now != 0 {
		r.now, w.stored.Now = time.Unix(0, e.Now), e.Now
	}
	if e.Work != 0 {
		w.lastWork = e.Work - 1
	}
	if e.Refusals != nil {
		if err := decodeStored(e.Refusals, &w.sizeChecks.refusals); err != nil {
			return Outcome{Err: err}
		}
	}
	w.readOnly, w.clockRead, w.scratch = false, false, nil
	outcome := w.run(r.withoutUnsent(input))
	w.readOnly = true
	return outcome
}

// ReplyOf returns the reply in an outcome, in the form in which a recording holds it.
func ReplyOf(input Input, outcome Outcome) []byte {
	switch in := input.(type) {
	case *Request:
		return in.Type.recordReply(nil, outcome.Reply)
	case Press:
		if ran, _ := outcome.Reply.([]string); len(ran) > 0 {
			names, _ := codec.Marshal(&ran) // a list of names can be encoded
			return names
		}
	}
	return nil
}

// Align follows the load of a keyframe from the middle of a life. That has run Start and the other hooks of a resume, which the
// recorded world did not run there. So it takes back what they have done to the saved state. k is another copy of the keyframe.
func (r *Reenactment) Align(k *Keyframe) error {
	w := r.World
	if err := w.source.UnmarshalBinary(k.Random); err != nil {
		return err
	}
	w.stored.Mail, w.stored.LastTimer, w.stored.Now, w.stored.MaxPlayers = k.Mail, k.LastTimer, k.Now, k.MaxPlayers
	w.timers, w.work, w.outboxBytes = timers{}, nil, 0
	w.timers.restore(k.Checkpoint)
	w.restoreMail()
	for _, p := range slices.Clone(w.seats) {
		if i := slices.IndexFunc(k.Seats, func(seat Seat) bool { return seat.User == p.User() }); i >= 0 {
			p.seat.Expires = k.Seats[i].Expires // a resume takes a bot that has dropped for connected
		} else {
			p.present = false
			w.unseat(p) // it is a bot that a hook has added
		}
	}
	w.listPlayers()
	for _, presence := range k.Present {
		p := w.Player(presence.User)
		if p == nil {
			return fmt.Errorf("player %q cannot be seated", presence.User)
		}
		p.books, p.state = presence.Books, GameplayReady
		for _, c := range p.pawn.live {
			state, unready := presence.States[c.kind.Name]
			c.state = GameplayReady
			if unready {
				c.state, p.state = state, min(p.state, state)
			}
		}
	}
	return engine.Catch(func() error {
		return w.eachSavedComponent(k, func(_ Holder, c *instance, saved Saved) error {
			data, err := codec.MarshalWithoutRows(c.value)
			if _, _, _, changed := codec.ChangedField(saved.Data, data); err == nil && (changed || c.tablesChanged()) {
				return c.kind.decode(saved, c.value)
			}
			return err
		})
	})
}

// eachSavedComponent visits the live components of which a keyframe holds the same version.
func (w *World) eachSavedComponent(k *Keyframe, visit func(Holder, *instance, Saved) error) (err error) {
	each := func(holder Holder, components *set) {
		stored := k.ComponentsOf(holder)
		for _, c := range components.live {
			if _, saved, found := c.kind.savedIn(stored); err == nil && found && saved.Version == c.kind.Version {
				err = visit(holder, c, saved)
			}
		}
	}
	each(Holder{}, &w.components)
	for _, p := range w.players {
		each(Holder{ScopePlayer, p.User()}, &p.profile)
		each(Holder{ScopePawn, p.User()}, &p.pawn)
	}
	return err
}

// ChangedField is a field whose value in a replay is not that in a keyframe.
type ChangedField struct {
	Place
	Field              string
	Recorded, Replayed []byte
}

// Compare returns the fields in which the world differs from a keyframe: the first of each component.
func (r *Reenactment) Compare(k *Keyframe) (fields []ChangedField, err error) {
	err = engine.Catch(func() error {
		return r.eachSavedComponent(k, func(holder Holder, c *instance, saved Saved) error {
			recorded, err := saved.Flatten()
			if err != nil {
				return err
			}
			replayed, err := codec.Marshal(c.value)
			if name, was, is, changed := codec.ChangedField(recorded.Data, replayed); changed {
				fields = append(fields, ChangedField{Place{Holder: holder, Component: c.kind.Name}, name, was, is})
			}
			return err
		})
	})
	return fields, err
}
