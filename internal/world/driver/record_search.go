package driver

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// UserSearch finds what names a user in the recording of one world. It needs no game code.
//
// A field that holds a user must equal the name. Text that a game or a host has chosen must have it as a word. The rest of the
// runtime's own structures is passed over, and what cannot be decoded counts as naming the user.
type UserSearch struct {
	world, user string
	spellings   []string // as it is, and in lower case
}

// NewUserSearch returns a search for a user in a world's recording.
func NewUserSearch(world, user string) UserSearch {
	return UserSearch{world, user, slices.Compact([]string{user, strings.ToLower(user)})}
}

// InEntry reports whether an entry is about the user or names them.
func (s UserSearch) InEntry(e *tape.Entry) bool {
	if e.Kind == tape.Mark {
		return false
	}
	if e.User == s.user || s.inText(e.Error) || s.inReceipt(e.Receipt) || s.inRefusals(e.Refusals) {
		return true
	}
	switch e.Kind {
	case tape.Panic, tape.Press, tape.Switch: // these hold a stack, or the names of commands and features
		return false
	case tape.Input:
		return s.inInput(e)
	case tape.Command:
		return s.inText(e.Key) || s.inData(e.Data) || s.inData(e.Reply)
	}
	return s.inWorldName(e.Key) || s.inData(e.Data) || s.inData(e.Reply)
}

// InKeyframe reports whether an encoded keyframe names the user.
func (s UserSearch) InKeyframe(ctx context.Context, data []byte) bool {
	k, err := DecodeKeyframe(context.WithoutCancel(ctx), s.world, data) // so that an error always means damage
	if err != nil {
		return true
	}
	for user, profile := range k.Private {
		if user == s.user || s.inProfile(profile) {
			return true
		}
	}
	return s.inURL(k.URL) || s.inURL(k.Goal.URL) || s.inComponents(k.Components) || slices.ContainsFunc(k.Mail.Outbox, s.inLetter) ||
		slices.ContainsFunc(k.Timers, func(t Timer) bool { return s.inData(t.Command.Data) }) ||
		slices.ContainsFunc(k.Seats, func(seat Seat) bool { return seat.User == s.user || s.inComponents(seat.Pawn) }) ||
		slices.ContainsFunc(k.Present, func(p Presence) bool { return p.User == s.user || s.inBooks(p.Books) || s.inInbox(p.Inbox) }) ||
		slices.ContainsFunc(k.Replies, func(r Remembered) bool {
			return r.User == s.user || s.inReceipt(strings.TrimPrefix(r.Key, receiptMark)) || s.inData(r.Reply)
		})
}

func (s UserSearch) inInput(e *tape.Entry) bool {
	switch e.Name {
	case LoadEntry:
		load, err := DecodeLoad(e)
		return err != nil || s.inURL(load.Goal.URL) || slices.ContainsFunc(load.Waiting, s.inEntrant)
	case "WorkDone":
		var work recordedWork
		return decodeStored(e.Data, &work) != nil || s.inData(work.Result) ||
			slices.ContainsFunc(work.Failed, func(failed recordedError) bool { return s.inText(failed.Text) })
	case "Leave":
		var leave recordedLeave
		return decodeStored(e.Data, &leave) != nil || leave.User == s.user || s.inText(leave.Cause)
	}
	var input Input // which stays nil unless it can be decoded
	if decode := storedInputs[e.Name]; decode != nil {
		if decoded, err := decode(e.Data); err == nil {
			input = decoded
		}
	}
	switch in := input.(type) {
	case Tick, Switching, Ring:
		return false
	case Connection, Remap, Depart:
		return playerOf(in) == s.user
	case Enter:
		return s.inEntrant(in.Entrant)
	case Screen:
		return s.inEntrant(in.Entrant)
	case ReadInbox:
		return in.User == s.user || s.inInbox(in.Inbox)
	case TurnBack:
		return in.User == s.user || s.inText(in.Cause.Text)
	case Receive:
		return s.inWorldName(in.From) || slices.ContainsFunc(in.Letters, s.inLetter)
	case Delivered:
		return s.inAddress(in.To)
	case Vanished:
		return s.inAddress(in.To)
	case Park:
		return s.inAddress(in.To) || s.inText(in.Reason)
	case Unpark:
		return s.inAddress(in.To)
	}
	return s.inData(e.Data)
}

func (s UserSearch) inRefusals(data []byte) bool {
	var refusals []sizeRefusal
	return len(data) > 0 && (decodeStored(data, &refusals) != nil ||
		slices.ContainsFunc(refusals, func(r sizeRefusal) bool { return s.inText(r.Cause.Text) }))
}

func (s UserSearch) inEntrant(e Entrant) bool {
	profile, err := ProfileFrom(e.Profile)
	return err != nil || e.User == s.user || s.inProfile(profile) || s.inInbox(e.Inbox) || e.Refusal != nil && s.inText(e.Refusal.Text)
}

func (s UserSearch) inProfile(p Profile) bool {
	return s.inComponents(p.Components) || s.inBooks(p.Books)
}

func (s UserSearch) inBooks(b Books) bool {
	return s.inWorldName(b.World) || s.inWorldName(b.Journey.To) || s.inURL(b.Journey.URL) || s.inData(b.Journey.Arrival.Data) ||
		slices.ContainsFunc(b.Receipts, func(r Receipt) bool { return s.inReceipt(r.Key) || s.inData(r.Reply) }) ||
		slices.ContainsFunc(b.TurnedBack, func(t TurnedBack) bool { return s.inData(t.Arrival.Data) || s.inText(t.Cause.Text) })
}

func (s UserSearch) inInbox(inbox Inbox) bool {
	return slices.ContainsFunc(inbox.Entries, func(e InboxEntry) bool { return s.inWorldName(e.From) || s.inData(e.Command.Data) })
}

func (s UserSearch) inLetter(l Letter) bool {
	return s.inAddress(l.Address()) || s.inData(l.Command.Data) || l.Returned != nil && s.inText(l.Returned.Text)
}

func (s UserSearch) inComponents(components map[string]Saved) bool {
	for _, saved := range components {
		if s.inData(saved.Data) {
			return true
		}
		for _, batches := range saved.Tables {
			if slices.ContainsFunc(batches, func(b codec.RowBatch) bool { return s.inData(b.Put) || s.inData(b.Deleted) }) {
				return true
			}
		}
	}
	return false
}

func (s UserSearch) inAddress(address string) bool {
	if user, isPlayer := strings.CutPrefix(address, playerMark); isPlayer {
		return user == s.user
	}
	return s.inWorldName(address)
}

// inWorldName finds the user in a name such as "home:ana". It passes over the world's own, under which the recording is stored anyway.
func (s UserSearch) inWorldName(world string) bool { return world != s.world && s.inText(world) }

// inReceipt passes over the receipts of a gateway's clients, which are random letters and a counter.
func (s UserSearch) inReceipt(key string) bool {
	return !strings.HasPrefix(key, ClientReceipts) && s.inText(key)
}

// inURL looks only at the options and the portal, since the map before them names content.
func (s UserSearch) inURL(url string) bool {
	mapEnd := strings.IndexAny(url, "?#")
	return mapEnd >= 0 && s.inText(url[mapEnd:])
}

func (s UserSearch) inData(data []byte) bool { return codec.Holds(data, s.spellings, s.inText) }

// inText finds "ana" in "guild:ana" and in "thanks, ana!", but not in "banana" or "ana2".
func (s UserSearch) inText(text string) bool {
	for _, name := range s.spellings {
		for from := 0; from < len(text); from++ {
			found := strings.Index(text[from:], name)
			if found < 0 {
				break
			}
			from += found
			if !splitsWord(text, from) && !splitsWord(text, from+len(name)) {
				return true
			}
		}
	}
	return false
}

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return continuesWord(before) && continuesWord(after)
}

// unspacedScripts put no space between a name and what follows it, so a word may end at any of their letters.
var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func continuesWord(r rune) bool {
	return unicode.IsDigit(r) || unicode.IsLetter(r) && !unicode.In(r, unspacedScripts...)
}
