package driver

import (
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// ChangedLetter is a letter that the recorded world has sent, and the replayed one has not.
type ChangedLetter struct {
	Address  string
	Recorded Packed
	// Replayed is the letter that has gone to the same receiver in its place. It has no name if there is none.
	Replayed Packed
}

// ownLetters keeps a replay true to the letters that it sends to players. Such a letter leaves as an effect, and comes back in a
// recorded inbox. But another build, or a run with fewer inputs, may send other letters. Then the recorded letter is struck from the
// inbox, and the one that the replay has sent is delivered as soon as its player is present.
type ownLetters struct {
	last       uint64              // the number of the newest letter that has been compared
	unsent     map[string][]Packed // by user: recorded, not sent by the replay, and not yet seen in an inbox
	seen       map[uint64]uint64   // by the origin of an inbox: its newest entry so far
	struck     map[InboxPlace]bool
	unrecorded []Letter // sent by the replay alone, and not yet delivered
}

// CompareLetters follows each input. It holds the letters that the input has sent against its recorded notes, and returns the first
// that differs. It is also called for an input that is left out.
func (r *Reenactment) CompareLetters(notes []tape.Entry) (first *ChangedLetter) {
	own, outbox := &r.own, r.stored.Mail.Outbox
	var sent []Letter
	for i := len(outbox) - 1; i >= 0 && outbox[i].Number > own.last; i-- {
		if outbox[i].Returned == nil {
			sent = append(sent, outbox[i])
		}
	}
	slices.Reverse(sent)
	own.last = r.stored.Mail.Last
	for i := range notes {
		if notes[i].Kind != tape.Sent {
			continue
		}
		recorded := LetterOf(&notes[i])
		same := slices.IndexFunc(sent, func(l Letter) bool {
			return l.Address() == recorded.Address() && r.game.SameCommand(recorded.Command, l.Command)
		})
		if same >= 0 {
			sent = slices.Delete(sent, same, same+1)
			continue
		}
		if recorded.ToPlayer {
			setIn(&own.unsent, recorded.To, append(own.unsent[recorded.To], recorded.Command))
		}
		if first == nil {
			first = &ChangedLetter{Address: recorded.Address(), Recorded: recorded.Command}
		}
	}
	for _, letter := range sent {
		if first != nil && first.Replayed.Name == "" && first.Address == letter.Address() {
			first.Replayed = r.game.withoutSecrets(letter.Command, new(tape.Entry))
		}
		if letter.ToPlayer {
			own.unrecorded = append(own.unrecorded, letter)
		}
	}
	return first
}

// LetterOf returns the letter that a note of the kind tape.Sent stands for, or the one that a note of the kind tape.Inbox has run.
func LetterOf(note *tape.Entry) Letter {
	command := Packed{Name: note.Name, Version: int(note.Version), Data: note.Data}
	if note.User != "" {
		return Letter{To: note.User, ToPlayer: true, Command: command}
	}
	return Letter{To: note.Key, Command: command}
}

// SameCommand reports whether a recorded command agrees with another in all that can be compared. That leaves out secret fields, the
// fields that only one of them has, and all the fields of different versions.
func (g *Game) SameCommand(recorded, other Packed) bool {
	if g.storedCommand(recorded.Name) != g.storedCommand(other.Name) {
		return false
	}
	other = g.withoutSecrets(other, new(tape.Entry))
	_, _, _, changed := codec.ChangedField(recorded.Data, other.Data)
	return recorded.Version != other.Version || !changed
}

// withoutUnsent returns an input whose inbox lacks the letters that the replayed world has not sent.
func (r *Reenactment) withoutUnsent(input Input) Input {
	switch in := input.(type) {
	case ReadInbox:
		in.Inbox = r.own.strike(r.host.Name, in.User, in.Inbox)
		return in
	case Enter:
		in.Inbox = r.own.strike(r.host.Name, in.User, in.Inbox)
		return in
	}
	return input
}

func (own *ownLetters) strike(world, user string, inbox Inbox) Inbox {
	inbox.Entries = slices.DeleteFunc(slices.Clone(inbox.Entries), func(entry InboxEntry) bool {
		place := InboxPlace{inbox.Origin, entry.Number}
		if entry.From != world || entry.Number <= own.seen[inbox.Origin] {
			return own.struck[place]
		}
		setIn(&own.seen, inbox.Origin, entry.Number)
		i := slices.IndexFunc(own.unsent[user], func(p Packed) bool { return p.Name == entry.Command.Name && slices.Equal(p.Data, entry.Command.Data) })
		if i >= 0 {
			own.unsent[user] = slices.Delete(own.unsent[user], i, i+1)
			setIn(&own.struck, place, true)
		}
		return i >= 0
	})
	return inbox
}

// DeliverUnrecorded runs the letters that only the replay has sent, for the players who are present. The letters that those send in
// turn wait for the next call, so that a chain of them cannot hold the replay up.
func (r *Reenactment) DeliverUnrecorded() (outcome Outcome) {
	if len(r.own.unrecorded) > 0 && r.Running() {
		r.readOnly = false
		outcome = r.run(delivery{&r.own})
		r.readOnly = true
		r.CompareLetters(nil)
	}
	return outcome
}

// delivery is the input of DeliverUnrecorded. Only a replay has it.
type delivery struct{ own *ownLetters }

func (in delivery) applyTo(w *World) Outcome {
	in.own.unrecorded = slices.DeleteFunc(in.own.unrecorded, func(letter Letter) bool {
		p := w.Player(letter.To)
		return p != nil && p.open(InboxEntry{From: w.host.Name, Command: letter.Command})
	})
	return Outcome{}
}
