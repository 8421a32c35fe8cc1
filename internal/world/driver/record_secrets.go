package driver

import (
	"slices"

	"github.com/greenroom/greenroom/internal/world/tape"
)

// This file takes the secret fields out of the commands and replies that are at rest, before they are recorded. It never changes what
// the world holds. An entry gets the flag tape.HasSecrets for a command, and not for a kept reply, which game code never reads.

// unreadableProfile is recorded in place of a profile that cannot be decoded, and so cannot be searched for secrets. A replay
// refuses it, as the world has refused the real one.
const unreadableProfile = "unreadable"

// withoutSecrets leaves out all the arguments of a command if it cannot tell which are secret.
func (g *Game) withoutSecrets(packed Packed, e *tape.Entry) Packed {
	if !g.isSecret(packed) {
		return packed
	}
	e.Flags |= tape.HasSecrets
	t := g.storedCommand(packed.Name)
	bare := Packed{Name: packed.Name, Version: t.Version}
	if _, command, err := g.unpack(packed); err == nil {
		bare.Data, _ = t.recorded.Append(nil, command) // after an error it has none
	}
	return bare
}

// isSecret reports whether a command's type has secret fields.
func (g *Game) isSecret(packed Packed) bool {
	if !g.hasSecrets {
		return false
	}
	t := g.storedCommand(packed.Name)
	return t != nil && t.recorded.HasSecrets()
}

// replyWithoutSecrets drops a kept reply that cannot be read. The world could not have given that one again either.
func (g *Game) replyWithoutSecrets(command string, version int, reply []byte) (bareVersion int, bare []byte) {
	t := g.storedCommand(command)
	if t == nil || !t.recordedReply.HasSecrets() {
		return version, reply
	}
	if value, err := t.recallReply(Remembered{Version: version, Reply: reply}); err == nil {
		bare, _ = t.recordedReply.Append(nil, value) // after an error it has none
	}
	return t.Replies.Version, bare
}

func (g *Game) inboxWithoutSecrets(inbox Inbox, e *tape.Entry) Inbox {
	bare := Inbox{Origin: inbox.Origin, Last: inbox.Last, Entries: slices.Clone(inbox.Entries)} // a world reads no more of it
	for i := range bare.Entries {
		bare.Entries[i].Command = g.withoutSecrets(bare.Entries[i].Command, e)
	}
	return bare
}

func (g *Game) booksWithoutSecrets(books Books, e *tape.Entry) Books {
	books.Receipts, books.TurnedBack = slices.Clone(books.Receipts), slices.Clone(books.TurnedBack)
	for i := range books.Receipts {
		r := &books.Receipts[i]
		r.Version, r.Reply = g.replyWithoutSecrets(r.Command, r.Version, r.Reply)
	}
	for i := range books.TurnedBack {
		books.TurnedBack[i].Arrival = g.withoutSecrets(books.TurnedBack[i].Arrival, e)
	}
	books.Journey.Arrival = g.withoutSecrets(books.Journey.Arrival, e)
	return books
}

func (g *Game) entrantWithoutSecrets(entrant Entrant, e *tape.Entry) Entrant {
	entrant.Inbox = g.inboxWithoutSecrets(entrant.Inbox, e)
	if !g.hasSecrets || len(entrant.Profile) == 0 {
		return entrant
	}
	profile, err := ProfileFrom(entrant.Profile)
	if err == nil {
		profile.Books = g.booksWithoutSecrets(profile.Books, e)
		entrant.Profile, err = profile.Encode()
	}
	if err != nil {
		entrant.Profile = []byte(unreadableProfile)
	}
	return entrant
}

// dropSecrets is for a keyframe that has its own lists of timers, letters and replies. Its inboxes have no secrets to begin with.
func (k *Keyframe) dropSecrets(g *Game) {
	if !g.hasSecrets {
		return
	}
	unused := new(tape.Entry)
	for i := range k.Timers {
		k.Timers[i].Command = g.withoutSecrets(k.Timers[i].Command, unused)
	}
	for i := range k.Mail.Outbox {
		k.Mail.Outbox[i].Command = g.withoutSecrets(k.Mail.Outbox[i].Command, unused)
	}
	for i := range k.Replies {
		r := &k.Replies[i]
		r.Version, r.Reply = g.replyWithoutSecrets(r.Command, r.Version, r.Reply)
	}
	for i := range k.Present {
		k.Present[i].Books = g.booksWithoutSecrets(k.Present[i].Books, unused)
	}
}

// LacksSecrets reports whether a command that waits in the keyframe has lost secret fields.
func (k *Keyframe) LacksSecrets(g *Game) bool {
	return slices.ContainsFunc(k.Timers, func(t Timer) bool { return g.isSecret(t.Command) }) ||
		slices.ContainsFunc(k.Mail.Outbox, func(l Letter) bool { return g.isSecret(l.Command) }) ||
		slices.ContainsFunc(k.Present, func(p Presence) bool { return slices.ContainsFunc(p.Books.Waiting(p.Inbox), g.isSecret) })
}
