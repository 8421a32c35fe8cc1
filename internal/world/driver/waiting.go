package driver

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/internal/world/tape"
)

// ReadInbox is the [Input] that brings a present player's inbox, whose new commands then run.
type ReadInbox struct {
	User  string
	Inbox Inbox
}

func (in ReadInbox) applyTo(w *World) Outcome {
	if p := w.Player(in.User); p != nil && !p.private {
		p.inbox, w.awaited = in.Inbox, append(w.awaited, p)
	}
	return Outcome{}
}

// Waiting returns the commands that have yet to run for a player.
func (b *Books) Waiting(inbox Inbox) (commands []Packed) {
	if b.Journey.Arrival.Name != "" {
		commands = append(commands, b.Journey.Arrival)
	}
	for _, back := range b.TurnedBack {
		commands = append(commands, back.Arrival)
	}
	for _, entry := range inbox.After(b.Inbox) {
		commands = append(commands, entry.Command)
	}
	return commands
}

// runWaiting runs the commands that wait for a player: arrivals that were turned back, and then the inbox. A command that this
// world cannot run waits for another experience or another world. The inbox stops at such a command, since it keeps its order.
func (p *Player) runWaiting() {
	w := p.world
	if !p.present || w.ending {
		return
	}
	for i := 0; i < len(p.books.TurnedBack); {
		if !p.takeBack(p.books.TurnedBack[i]) {
			i++
			continue
		}
		// A checkpoint in flight may share the list, so it is not changed in place.
		w.dirty, w.mustSave, p.books.TurnedBack = true, true, slices.Concat(p.books.TurnedBack[:i], p.books.TurnedBack[i+1:])
	}
	if len(p.books.TurnedBack) == 0 {
		p.books.TurnedBack = nil
	}
	for _, entry := range p.inbox.After(p.books.Inbox) {
		if !p.open(entry) {
			return
		}
		w.dirty, w.mustSave, p.books.Inbox = true, true, InboxPlace{p.inbox.Origin, entry.Number}
	}
}

// open runs a command of the inbox, or reports that it must wait.
func (p *Player) open(entry InboxEntry) (ran bool) {
	w := p.world
	t, command, err := w.game.unpack(entry.Command)
	var component *instance
	if err == nil {
		component, err = w.handlerOf(t, p.owner())
	}
	if err != nil {
		w.Log().Warn("a player's inbox waits for a world that can run its next command", "user", p.User(), "error", err)
		return false
	}
	note := w.noteCommand(tape.Inbox, p.User(), entry.From, entry.Command)
	err = w.guarded(commandID{Source: fromInbox, Series: p.inbox.Origin, Number: entry.Number}, func(refused bool) error {
		if refused {
			return errFatalCommand
		}
		_, err := p.owner().run(t, component, command)
		return err
	})
	switch {
	case note.ended(err) == nil:
	case entry.From == "":
		w.Log().Warn("a player's handler has refused a command from the host", "user", p.User(), "command", t.Name, "error", err)
	default:
		w.post(Letter{To: entry.From, Command: entry.Command, Returned: new(w.game.Describe(err))})
	}
	return true
}

// takeBack tells the game about an arrival that did not happen, or reports that this must wait.
func (p *Player) takeBack(back TurnedBack) (told bool) {
	w := p.world
	t, command, err := w.game.unpack(back.Arrival)
	if err == nil && t.TurnedBack == nil {
		w.Log().Warn("a journey has failed whose arrival has no OnTurnedBack", "user", p.User(), "command", t.Name, "error", back.Cause.Text)
		return true
	}
	var component any
	if err == nil {
		component = cmp.Or(p.owner().Find(t.TurnedBack.Receiver), w.owner().Find(t.TurnedBack.Receiver))
	}
	if component == nil {
		w.Log().Warn("a failed journey waits for a world that can run its OnTurnedBack", "user", p.User(), "command", back.Arrival.Name, "error", err)
		return false
	}
	_ = w.guarded(commandID{Source: fromJourney, Number: back.Ticket}, func(refused bool) error { // it returns only what this returns
		if refused {
			w.Log().Error("a failed journey is dropped, since its OnTurnedBack keeps panicking", "user", p.User(), "command", t.Name)
		} else {
			t.TurnedBack.Run(component, p, command, w.game.Revive(back.Cause))
		}
		return nil
	})
	return true
}
