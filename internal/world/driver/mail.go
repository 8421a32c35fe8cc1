package driver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// Send puts a command to another world in the outbox. Unless it is urgent, it waits there for the next checkpoint that
// something else asks for.
func (w *World) Send(to string, command any, urgent bool) error {
	w.mutate("send a command")
	if err := CheckName("world", to); err != nil {
		return err
	}
	packed, err := w.pack(command)
	if err != nil {
		return err
	}
	return w.send(Letter{To: to, Command: packed}, urgent)
}

// SendToPlayer puts a command to a user's inbox in the outbox.
func (w *World) SendToPlayer(user string, command any) error {
	w.mutate("send a command")
	if err := CheckName("user", user); err != nil {
		return err
	}
	packed, err := w.game.PackForPlayer(command, &w.host.Limits)
	if err != nil {
		return err
	}
	return w.send(Letter{To: user, ToPlayer: true, Command: packed}, true)
}

func (w *World) send(letter Letter, urgent bool) error {
	if w.stored.Fork {
		return fmt.Errorf("%w: a fork cannot send to other worlds or to players, since what it holds is a copy", saveload.ErrInvalid)
	}
	if waiting := len(w.stored.Mail.Outbox); waiting >= w.host.Limits.Outbox && !w.hasSpareRoom(letter.Address()) {
		return fmt.Errorf("%w: %d commands wait in the outbox", engine.ErrOverloaded, waiting)
	}
	if limit := w.host.Limits.OutboxBytes; w.outboxBytes+letter.bytes() > limit && !w.hasSpareBytes(letter) {
		return fmt.Errorf("%w: %d bytes wait in the outbox, %s takes %d, and Limits.OutboxBytes is %d", engine.ErrOverloaded, w.outboxBytes, letter.Command.Name, letter.bytes(), limit)
	}
	lastUrgent := w.urgentLetter
	w.post(letter)
	if letter.ToPlayer {
		w.noteCommand(tape.Sent, letter.To, "", letter.Command)
	} else {
		w.noteCommand(tape.Sent, "", letter.To, letter.Command)
	}
	if !urgent {
		w.urgentLetter = lastUrgent
	}
	return nil
}

// playerMark begins the address of a player. It does not occur in UTF-8, so no world's name has it.
const playerMark = "\xff"

// Address tells a letter's receiver from all others. That of a world is its name.
func (l Letter) Address() string {
	if l.ToPlayer {
		return playerMark + l.To
	}
	return l.To
}

// ShowAddress names a receiver for people.
func ShowAddress(address string) string {
	if user, isPlayer := strings.CutPrefix(address, playerMark); isPlayer {
		return fmt.Sprintf("player %q", user)
	}
	return fmt.Sprintf("world %q", address)
}

func (l Letter) bytes() int64 { return rowOverhead + int64(len(l.To)) + l.Command.bytes() }

// dropLetters takes letters out of the outbox.
func (w *World) dropLetters(drop func(Letter) bool) {
	w.stored.Mail.Outbox = slices.DeleteFunc(w.stored.Mail.Outbox, func(l Letter) bool {
		if !drop(l) {
			return false
		}
		w.outboxBytes, w.dirty = w.outboxBytes-l.bytes(), true
		return true
	})
}

func (w *World) restoreMail() {
	for _, letter := range w.stored.Mail.Outbox {
		w.outboxBytes += letter.bytes()
	}
	w.receivedChanges.bytes = rowOverhead * int64(len(w.stored.Mail.Received))
}

// noteReceived remembers the last number that has been applied from an origin.
func (w *World) noteReceived(origin, number uint64) {
	if _, known := w.stored.Mail.Received[origin]; known {
		w.receivedChanges.removed(origin, rowOverhead)
	}
	w.receivedChanges.added(origin, rowOverhead)
	setIn(&w.stored.Mail.Received, origin, number)
}

func (w *World) post(letter Letter) {
	mail := &w.stored.Mail
	mail.Last++
	letter.Origin, letter.Number = mail.Origin, mail.Last
	mail.Outbox = append(mail.Outbox, letter)
	w.urgentLetter, w.outboxBytes = letter.Number, w.outboxBytes+letter.bytes()
	w.stored.Exchanges++
}

// LastLetter returns the number of the newest letter that the world has posted.
func (w *World) LastLetter() uint64 { return w.stored.Mail.Last }

// Outbox returns the letters that no receiver has confirmed, oldest first.
func (w *World) Outbox() []Letter { return w.stored.Mail.Outbox }

func (w *World) delivered(in Delivered) {
	for _, l := range w.takeLetters(func(l Letter) bool { return l.Number <= in.UpTo && l.Address() == in.To }) {
		if slices.Contains(in.Refused, l.Number) {
			w.post(Letter{To: w.host.Name, Command: l.Command, Returned: new(w.game.Describe(InboxFull(l.To)))})
		}
	}
}

// vanished drops the letters that were on their way back to a world that has been deleted since. A later one may
// answer a world that has only just been created.
func (w *World) vanished(in Vanished) {
	w.dropLetters(func(l Letter) bool {
		gone := l.Address() == in.To && l.Returned != nil && l.Number <= in.UpTo
		if gone {
			w.Log().Warn("a refused command has no world to return to", "to", in.To, "command", l.Command.Name)
		}
		return gone
	})
}

// receive applies the letters that it has not seen. A sender always begins with its oldest unconfirmed letter, so the
// last number applied is all that needs remembering.
func (w *World) receive(from string, letters []Letter) error {
	mail := &w.stored.Mail
	for _, letter := range letters {
		if letter.Number <= mail.Received[letter.Origin] {
			continue
		}
		if err := w.openGuarded(from, letter); err != nil {
			return err
		}
		w.noteReceived(letter.Origin, letter.Number)
		w.stored.Exchanges++
		w.dirty = true
	}
	return nil
}

func (w *World) openGuarded(from string, letter Letter) error {
	id := commandID{Source: fromLetter, Series: letter.Origin, Number: letter.Number}
	return w.guarded(id, func(refused bool) error { return w.open(from, letter, refused) })
}

func (w *World) open(from string, letter Letter, refused bool) error {
	var t *CommandType
	var command any
	err := errFatalCommand
	if !refused {
		t, command, err = w.game.unpack(letter.Command)
	}
	if letter.Returned != nil {
		if err == nil {
			cause := w.noteCommand(tape.Returned, "", from, letter.Command).ended(w.game.Revive(*letter.Returned))
			err = w.takeBack(from, t, command, cause)
		}
		if err == nil || from == w.host.Name {
			return err
		}
		// It waits in this world's own outbox, so that the other world's later letters are not held up behind it.
		w.Log().Error("a returned command cannot be taken back now, and waits in the outbox", "to", from, "command", letter.Command.Name, "error", err)
		w.post(Letter{To: w.host.Name, Command: letter.Command, Returned: letter.Returned})
		return nil
	}
	note := w.noteCommand(tape.Letter, "", from, letter.Command)
	if err == nil {
		err = w.mayGrow(t)
	}
	if err == nil {
		before := w.extent()
		_, err = w.owner().Do(t, command)
		w.noteGrowth(t, before)
	}
	if note.ended(err) != nil {
		failure := w.game.Describe(err)
		// Past the outbox's limit too: what the letter carries must get home.
		w.post(Letter{To: from, Command: letter.Command, Returned: &failure})
	}
	return nil
}

func (w *World) takeBack(from string, t *CommandType, command any, cause error) error {
	if t.Returned == nil {
		w.Log().Warn("another world refused a command that has no OnReturn", "to", from, "command", t.Name, "error", cause)
		return nil
	}
	component := w.components.find(t.Returned.Receiver)
	if component == nil {
		return fmt.Errorf("%w: a returned %s needs a %v, which %s does not add", worlderr.ErrUnknownCommand, t.Name, t.Returned.Receiver, w.Experience())
	}
	w.within(component, nil, func() { t.Returned.Run(component.value, w, command, cause) })
	return nil
}

// UrgentLetter returns the number of the newest letter that should not wait for the next autosave.
func (w *World) UrgentLetter() uint64 { return w.urgentLetter }
