package outbox

import "github.com/greenroom/greenroom/saveload"

// Absence is why a receiver was not found.
type Absence uint8

const (
	// JustCreated means that it has been saved since the attempt.
	JustCreated Absence = iota
	// NeverExisted means that no letter can have landed, not even one from an earlier life of the sender.
	NeverExisted
	// BeingCreated means that it is claimed, and has only not been saved yet. A letter in doubt waits for it.
	BeingCreated
	// Deleted means that it may have applied the letters in doubt, which can therefore be neither delivered nor taken back.
	Deleted
)

// AbsenceOf reads a receiver's head. Heads outlive deletes, so it says whether the receiver has ever existed.
func AbsenceOf(head *saveload.Head) Absence {
	switch {
	case len(head.Kept) > 0:
		return JustCreated
	case head.Revision > 0:
		return Deleted
	case head.Holder != "":
		return BeingCreated
	}
	return NeverExisted
}
