package driver

import (
	"slices"
	"strings"
)

// receiptReplyBytes bounds the replies that one profile keeps, since a profile is written whole.
const receiptReplyBytes = 32 << 10

// Receipt says that one of a player's commands has succeeded under a key, or that it was unfinished when the player left its world.
type Receipt struct {
	Key, Command string
	Version      int    // of the reply, or unfinishedVersion
	Reply        []byte // nil if it was dropped to save room
}

// unfinishedVersion marks the receipt of a command that still waited for background work when its player left.
const unfinishedVersion = -1

func (r Receipt) unfinished() bool { return r.Version == unfinishedVersion }

// noteUnfinished gives a player who is leaving a receipt for each of their commands that waits for background work. The work may
// yet succeed here, when the profile is out of reach, so no other world may run the command.
//
// A player who stays needs none. Their retry waits for the work, and must run if that fails or is lost in a crash.
func (p *Player) noteUnfinished() {
	for _, work := range p.world.work {
		if r := work.request; r != nil && r.User == p.User() && r.Receipt != "" && r.leavesKey() && !p.private {
			p.keepReceipt(Receipt{Key: r.Receipt, Command: r.Type.Name, Version: unfinishedVersion})
		}
	}
}

func (p *Player) keepReceipt(receipt Receipt) {
	p.dropUnfinished(receipt.Key)
	p.books.Receipts = withReceipt(p.books.Receipts, receipt, &p.world.host.Limits)
}

// dropUnfinished removes a key's receipt if that is unfinished. It leaves the old list as it is, since a capture may share it.
func (p *Player) dropUnfinished(key string) {
	if i := slices.IndexFunc(p.books.Receipts, func(r Receipt) bool { return r.unfinished() && r.Key == key }); i >= 0 {
		p.books.Receipts = slices.Concat(p.books.Receipts[:i], p.books.Receipts[i+1:])
	}
}

func findReceipt(receipts []Receipt, key string) (Receipt, bool) {
	for _, receipt := range slices.Backward(receipts) {
		if receipt.Key == key {
			return receipt, true
		}
	}
	return Receipt{}, false
}

// ClientReceipts begins the keys that a gateway makes of its clients'. They have limits of their own, so that no client can push
// the host's receipts out of its profile.
const ClientReceipts = "client:"

func (r Receipt) fromClient() bool { return strings.HasPrefix(r.Key, ClientReceipts) }

// withReceipt returns a list with one more receipt, and leaves the old list as it is. Past the limit in count the oldest receipt
// goes. Past the limit in bytes only the oldest replies go, since a command whose key was forgotten could run twice.
func withReceipt(receipts []Receipt, newest Receipt, limits *Limits) []Receipt {
	places, room := limits.Receipts, int(min(receiptReplyBytes, limits.entryBytes()/8))
	if len(newest.Reply) > room {
		newest.Reply = nil
	}
	all := append(slices.Clip(receipts), newest) // a copy, which is filled again from its end
	first := len(all)
	for _, receipt := range slices.Backward(all) {
		if receipt.fromClient() == newest.fromClient() {
			places, room = places-1, room-len(receipt.Reply)
			if places < 0 {
				continue
			}
			if room < 0 {
				receipt.Reply = nil
			}
		}
		first--
		all[first] = receipt
	}
	return all[first:]
}
