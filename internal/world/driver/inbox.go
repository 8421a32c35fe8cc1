package driver

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/saveload"
)

// The schema and version of an inbox.
const (
	InboxSchema  = "greenroom.inbox"
	InboxVersion = 1
)

const (
	maxInboxBytes = 1 << 20
	// An inbox tells a repeat from a new command for so many of the latest sending worlds, and of the host's latest keys.
	inboxSenders, inboxKeys = 4096, 1024
)

func (l *Limits) inboxBytes() int64 { return min(maxInboxBytes, l.entryBytes()/2) }

// InboxKey returns where a user's inbox is stored: beside the profile, so that erasing the user removes both.
func InboxKey(user string) saveload.Key {
	key := ProfileKey(user)
	key.Name = "inbox"
	return key
}

// IsInbox reports whether a key holds an inbox.
func IsInbox(key saveload.Key) bool { return key == InboxKey(key.User) }

// InboxFull is why an inbox refuses a command.
func InboxFull(user string) error {
	return fmt.Errorf("%w: the inbox of %q is full; it holds Limits.Inbox commands, and at most 1 MiB", engine.ErrOverloaded, user)
}

// Inbox holds the commands for one user. Anyone may add to it, and nobody claims it. The world that has the user's profile runs
// the commands, and notes in the profile how far it has come. So a command and the note that it has run are saved together.
type Inbox struct {
	Origin  uint64 // tells it from an earlier inbox of the same user
	Last    uint64
	Entries []InboxEntry  // oldest first; the first may have run
	Senders []InboxSender // the one that sent last comes last
	Keys    []HostKey     // oldest first
}

// HostKey is a key under which the host has put a command in an inbox.
type HostKey struct {
	Digest  [16]byte
	Command string
}

// InboxEntry is one command in an inbox.
type InboxEntry struct {
	Number  uint64
	From    string // the world that gets it back if it is refused; empty for the host
	Command Packed
}

// InboxSender is what an inbox has said to one world's letters. A letter that comes again gets the same answer.
type InboxSender struct {
	Origin, Last uint64
	Refused      []uint64
}

// InboxPlace is how far the commands of an inbox have run.
type InboxPlace struct{ Origin, Number uint64 }

// DecodeInbox reads a stored inbox.
func DecodeInbox(info saveload.Info, payload []byte) (in Inbox, err error) {
	err = decodeVersioned(info, InboxSchema, InboxVersion, payload, &in)
	return in, err
}

// After returns the commands that have not run.
func (in *Inbox) After(place InboxPlace) []InboxEntry {
	entries := in.Entries
	for len(entries) > 0 && place.Origin == in.Origin && entries[0].Number <= place.Number {
		entries = entries[1:]
	}
	return entries
}

// Bytes returns the size of the commands.
func (in *Inbox) Bytes() (total int64) {
	for _, entry := range in.Entries {
		total += entry.Command.bytes()
	}
	return total
}

func (in *Inbox) add(from string, command Packed, limits *Limits) bool {
	if len(in.Entries) >= limits.Inbox || in.Bytes()+command.bytes() > limits.inboxBytes() {
		return false
	}
	in.Last++
	in.Entries = append(in.Entries, InboxEntry{Number: in.Last, From: from, Command: command})
	return true
}

// AddFromHost adds a command to a user's inbox, unless its key has been seen. It fails if there is no room, or if the key was
// used for another command.
func (in *Inbox) AddFromHost(game *Game, user string, command Packed, key string, limits *Limits) error {
	sum := sha256.Sum256([]byte(key))
	digest := [16]byte(sum[:])
	if i := slices.IndexFunc(in.Keys, func(k HostKey) bool { return k.Digest == digest }); i >= 0 {
		if first := in.Keys[i].Command; game.storedCommand(first) != game.storedCommand(command.Name) {
			return keyReused(key, first)
		}
		return nil
	}
	if !in.add("", command, limits) {
		return InboxFull(user)
	}
	if key != "" {
		in.Keys = append(in.Keys[max(0, len(in.Keys)+1-inboxKeys):], HostKey{digest, command.Name})
	}
	return nil
}

// AddLetters adds those of one world's letters that it has not seen, and returns the numbers of those that found no room.
func (in *Inbox) AddLetters(from string, letters []Letter, limits *Limits) (refused []uint64) {
	for _, letter := range letters {
		sender := InboxSender{Origin: letter.Origin}
		if i := slices.IndexFunc(in.Senders, func(s InboxSender) bool { return s.Origin == letter.Origin }); i >= 0 {
			sender = in.Senders[i]
			in.Senders = slices.Delete(in.Senders, i, i+1)
		}
		if letter.Number > sender.Last {
			// A sender begins with its oldest unconfirmed letter, and only once the earlier refusals are durable.
			sender.Refused = slices.DeleteFunc(sender.Refused, func(number uint64) bool { return number < letters[0].Number })
			sender.Last = letter.Number
			if !in.add(from, letter.Command, limits) {
				sender.Refused = append(sender.Refused, letter.Number)
			}
		}
		if slices.Contains(sender.Refused, letter.Number) {
			refused = append(refused, letter.Number)
		}
		in.Senders = append(in.Senders[max(0, len(in.Senders)+1-inboxSenders):], sender)
	}
	return refused
}

// HasTaken reports whether a letter has been added.
func (in *Inbox) HasTaken(letter Letter) bool {
	return slices.ContainsFunc(in.Senders, func(s InboxSender) bool {
		return s.Origin == letter.Origin && letter.Number <= s.Last && !slices.Contains(s.Refused, letter.Number)
	})
}
