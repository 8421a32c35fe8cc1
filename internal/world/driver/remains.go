package driver

import (
	"maps"
	"slices"

	"github.com/greenroom/greenroom/saveload"
)

// The schema and version of the remains of an ephemeral world: its Mail, which is stored under the world's own key for as long
// as it is needed to deliver each letter exactly once.
const (
	RemainsSchema  = "greenroom.remains"
	RemainsVersion = 1
)

// DecodeRemains reads the remains of an ephemeral world.
func DecodeRemains(info saveload.Info, payload []byte) (mail Mail, err error) {
	err = decodeVersioned(info, RemainsSchema, RemainsVersion, payload, &mail)
	return mail, err
}

// Ephemeral reports whether nothing of the world is stored but its mail.
func (w *World) Ephemeral() bool { return w.host.Ephemeral }

// ForEphemeral returns the limits of a world whose outbox must fit in one record.
func (l Limits) ForEphemeral() Limits {
	l.OutboxBytes = min(l.OutboxBytes, l.entryBytes()/2)
	return l
}

// CaptureEphemeral is Capture for a world of which only the profiles and the mail are stored.
func (w *World) CaptureEphemeral() (c *Capture, outcome Outcome) {
	defer catchPanic(&outcome)
	mail := w.stored.Mail
	mail.Outbox, mail.Received = slices.Clone(mail.Outbox), maps.Clone(mail.Received)
	c = &Capture{Checkpoint: Checkpoint{Tick: w.stored.Tick, Mail: mail}, NextAlarm: Never}
	outcome.Err = c.takeProfiles(w)
	if outcome.Err == nil {
		w.dirty, w.clockMoved = false, false
	}
	if w.host.Observe != nil {
		w.host.Observe(Played{World: w})
	}
	return c, outcome
}
