package driver

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/world/worlderr"
)

// A letter is parked when its receiver is missing or has given up, and no attempt to deliver it can have landed. A parked
// letter is never sent, nor is any behind it to the same receiver. So the sender can take it back on its own, in one of its
// checkpoints. Once the receiver is there, the letter is posted anew, and goes only when that is durable. A stored letter never
// changes, so parking posts it anew too.

type (
	// Park parks the letters to a receiver whose numbers are above After, and takes back those that were parked by Overdue.
	Park struct {
		To           string
		After        uint64
		Now, Overdue time.Time
		Reason       string
	}
	// Unpark says that a receiver is there.
	Unpark struct{ To string }
)

func (in Park) applyTo(w *World) Outcome {
	var behindParked bool
	parked := w.takeLetters(func(l Letter) bool {
		behindParked = behindParked || l.Address() == in.To && l.Parked != 0
		return l.Address() == in.To && l.Returned == nil && l.Parked == 0 && (behindParked || l.Number > in.After)
	})
	for _, l := range parked {
		l.Parked = max(1, in.Now.UnixNano())
		w.post(l)
	}
	overdue := w.takeLetters(func(l Letter) bool { return l.Address() == in.To && l.Parked != 0 && l.Parked <= in.Overdue.UnixNano() })
	for _, l := range overdue {
		text := fmt.Sprintf("%v: world %q %s", worlderr.ErrUndelivered, in.To, in.Reason)
		w.post(Letter{To: w.host.Name, Command: l.Command, Returned: &Failure{Name: undeliveredName, Text: text}})
	}
	return Outcome{}
}

func (in Unpark) applyTo(w *World) Outcome {
	var behindParked bool
	letters := w.takeLetters(func(l Letter) bool {
		behindParked = behindParked || l.Address() == in.To && l.Parked != 0
		return behindParked && l.Address() == in.To
	})
	for _, l := range letters {
		l.Parked = 0
		w.post(l)
	}
	return Outcome{}
}

// takeLetters asks about each letter of the outbox in order, and removes and returns those that are wanted.
func (w *World) takeLetters(wanted func(Letter) bool) (taken []Letter) {
	w.dropLetters(func(l Letter) bool {
		if !wanted(l) {
			return false
		}
		taken = append(taken, l)
		return true
	})
	return taken
}

// outboxShare counts the letters that stand in the way of one to an address, which are all but those parked for other receivers.
func (w *World) outboxShare(to string) (letters int, bytes int64) {
	for _, l := range w.stored.Mail.Outbox {
		if l.Parked == 0 || l.Address() == to {
			letters, bytes = letters+1, bytes+l.bytes()
		}
	}
	return letters, bytes
}

// hasSpareRoom keeps the letters that are parked for other receivers from filling the outbox, up to twice its limit.
func (w *World) hasSpareRoom(to string) bool {
	letters, _ := w.outboxShare(to)
	return letters < w.host.Limits.Outbox && len(w.stored.Mail.Outbox) < 2*w.host.Limits.Outbox
}

// hasSpareBytes is hasSpareRoom for the limit in bytes. An ephemeral world has none, since its outbox must fit in one record.
func (w *World) hasSpareBytes(letter Letter) bool {
	_, bytes := w.outboxShare(letter.Address())
	left := w.host.Limits.OutboxBytes - letter.bytes()
	return !w.host.Ephemeral && bytes <= left && w.outboxBytes-w.host.Limits.OutboxBytes <= left
}
