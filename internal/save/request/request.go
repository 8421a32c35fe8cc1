// Package request holds what package saveload hands to the runtime. Keeping it here keeps it out of the public API.
package request

import (
	"fmt"
	"strconv"
)

// Slot is saveload.Slot.
type Slot struct {
	User string
	Name string
}

// Kind says what a change does.
type Kind uint8

// The kinds of change.
const (
	None    Kind = iota // the zero Change, which is refused
	Put                 // save a value
	Delete              // drop every revision
	Release             // end a claim
)

// Change is one slot's part in a write.
type Change struct {
	Slot    Slot
	Kind    Kind
	Schema  string
	Version int
	Payload []byte
	// Borrowed means that the payload is still the caller's. It is copied once it is known to be within the limits.
	Borrowed bool
	Terms
	Err error // why the change could not be built
}

// Terms are the options of one change.
type Terms struct {
	Policy     uint8 // a saveload.Policy
	IfRevision uint64
	IfAbsent   bool
	IfPresent  bool
	Replace    bool
	Force      bool
	Claimed    bool // a claim was given, perhaps a nil one
	ClaimSlot  Slot
	Epoch      uint64
}

// Grant is a claim that the store has made, and the value that came with it. Info is saveload.Info.
type Grant[Info any] struct {
	Epoch   uint64
	Info    Info // zero if the slot holds no value
	Payload []byte
	Err     error // why the value cannot be read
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
