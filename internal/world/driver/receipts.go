package driver

import (
	"slices"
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

// withReceipt returns a list with one more receipt, and leaves the old list as it is. Past the limit in count the oldest receipt
// goes. Past the limit in bytes only the oldest replies go, since a command whose key was forgotten could run twice.
func withReceipt(receipts []Receipt, newest Receipt, limits *Limits) []Receipt {
	room := int(min(receiptReplyBytes, limits.entryBytes()/4))
	if len(newest.Reply) > room {
		newest.Reply = nil
	}
	receipts = append(receipts[max(0, len(receipts)+1-limits.Receipts):], newest)
	for i, receipt := range slices.Backward(receipts) {
		if room -= len(receipt.Reply); room >= 0 {
			continue
		}
		receipts = slices.Clone(receipts)
		for older := range i + 1 {
			receipts[older].Reply = nil
		}
		break
	}
	return receipts
}
