package driver

import (
	"slices"
	"strings"
)

// receiptReplyBytes bounds the replies that one profile keeps, since a profile is written whole.
const receiptReplyBytes = 32 << 10

// Receipt says that one of a player's commands has succeeded under a key.
type Receipt struct {
	Key, Command string
	Version      int    // of the reply
	Reply        []byte // nil if it was dropped to save room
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
