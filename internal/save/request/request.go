// Package request holds what package saveload hands to the runtime. Keeping it here keeps it out of the public API.
//
// A save has two forms. A [Change] is what its sender wants: a payload, and the conditions under which to write it. A
// saveload.Write is what a store is told: a sealed record, and the exact head that it must follow. The public
// saveload.Change only hides a [Call], and messages.Change is another name for Change.
//
// Package saveload imports this one, so its types Key, WriteKind and Info appear here as type parameters.
package request

import (
	"fmt"
	"strconv"
)

// Change is one key's part in a transaction.
type Change[Key, WriteKind, Info any] struct {
	Key  Key
	Kind WriteKind

	Schema  string
	Version int
	Payload []byte // the sender gives it up

	IfRevision uint64 // unless 0, the slot must hold this revision
	IfAbsent   bool   // the slot must hold no value
	IfPresent  bool   // the slot must hold a value, or the commit fails with ErrNotFound
	// MakesSerial, unless 0, is the serial that the write must make: nobody else may have written, touched or claimed the slot.
	MakesSerial uint64
	Replace     bool // overwrite another schema or a newer version

	Epoch   uint64
	Release bool
	Force   bool

	Holder   string // for a claim
	TakeOver bool   // for a claim: without it, a held key fails with a *messages.Held
	From     uint64 // with TakeOver and unless 0: only the claim of this epoch is taken
	// Asked, for a claim, is run once in a job, with the claim's answer, when another claim finds the key held.
	// SaveWorker releases such a claim when it drains.
	Asked func(SlotState[Info])
}

// Call is a program's change that the runtime has yet to check and admit.
type Call[Key, WriteKind, Info any] struct {
	Change[Key, WriteKind, Info]
	Made   bool  // false in the zero value, which is refused
	Policy uint8 // a saveload.Policy
	// Borrowed means that the payload is still the caller's. It is copied once it is known to be within the limits.
	Borrowed bool
	Claimed  bool  // a claim was given, perhaps a nil one
	ClaimKey Key   // the key that the claim is on
	Err      error // why the change could not be built
}

// SlotState is a key as one request left or found it.
type SlotState[Info any] struct {
	Serial   uint64
	Revision uint64
	Oldest   uint64 // the oldest kept revision, or 0 if the key holds no value
	Epoch    uint64
	Holder   string
	// Unreleased says that a claim has replaced one that its holder never released.
	Unreleased bool
	// Info, Payload and Err describe the value that a claim read. Info is zero if there is none. Err is
	// set if a claim succeeded but its record cannot be opened.
	Info    Info
	Payload []byte
	Err     error
}

// DescribeSchema names a schema in an error.
func DescribeSchema(name string) string {
	if name == "" {
		return "raw bytes"
	}
	return "schema " + strconv.Quote(name)
}

// TooLarge is the error for something that is past a limit in bytes. It wraps sentinel.
func TooLarge(sentinel error, what string, size int64, limitName string, limit int64) error {
	return fmt.Errorf("%w: %s has %d bytes, and %s is %d", sentinel, what, size, limitName, limit)
}
