package driver

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/saveload"
)

// Send puts a command to another world in the outbox.
func (w *World) Send(to string, command any) error {
	w.mutate("send a command")
	if err := CheckName("world", to); err != nil {
		return err
	}
	if w.stored.Fork {
		return fmt.Errorf("%w: a fork cannot send to other worlds, since what it holds is a copy", saveload.ErrInvalid)
	}
	if waiting := len(w.stored.Mail.Outbox); waiting >= w.host.Limits.Outbox {
		return fmt.Errorf("%w: %d commands wait in the outbox", engine.ErrOverloaded, waiting)
	}
	packed, err := w.game.pack(command)
	if err != nil {
		return err
	}
	w.post(Letter{To: to, Command: packed})
	return nil
}

func (w *World) post(letter Letter) {
	mail := &w.stored.Mail
	mail.Last++
	letter.Origin, letter.Number = mail.Origin, mail.Last
	mail.Outbox = append(mail.Outbox, letter)
	w.stored.Exchanges++
}

// LastLetter returns the number of the newest letter that the world has posted.
func (w *World) LastLetter() uint64 { return w.stored.Mail.Last }

// Outbox returns the letters that no receiver has confirmed, oldest first.
func (w *World) Outbox() []Letter { return w.stored.Mail.Outbox }

// Delivered drops the letters to one world up to a number, which the receiver has made durable.
func (w *World) Delivered(to string, upTo uint64) {
	w.dirty = true
	w.stored.Mail.Outbox = slices.DeleteFunc(w.stored.Mail.Outbox, func(l Letter) bool { return l.To == to && l.Number <= upTo })
}

// Receive applies the letters that it has not seen. A sender always begins with its oldest unconfirmed letter, so the
// last number applied is all that needs remembering.
func (w *World) Receive(from string, letters []Letter) error {
	defer w.settle()
	mail := &w.stored.Mail
	for _, letter := range letters {
		if letter.Number <= mail.Received[letter.Origin] {
			continue
		}
		if err := w.open(from, letter); err != nil {
			return err
		}
		if mail.Received == nil {
			mail.Received = map[uint64]uint64{}
		}
		mail.Received[letter.Origin] = letter.Number
		w.stored.Exchanges++
		w.dirty = true
	}
	return nil
}

func (w *World) open(from string, letter Letter) error {
	t, command, err := w.game.unpack(letter.Command)
	if letter.Returned != nil {
		if err != nil {
			return err
		}
		return w.takeBack(from, t, command, w.game.Revive(*letter.Returned))
	}
	if err == nil {
		_, err = w.owner().Do(t, command)
	}
	if err != nil {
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
	component := w.owner().Find(t.Returned.Receiver)
	if component == nil {
		return fmt.Errorf("%w: a returned %s needs a %v, which %s does not add", ErrUnknownCommand, t.Name, t.Returned.Receiver, w.Experience())
	}
	t.Returned.Run(component, w, command, cause)
	return nil
}
