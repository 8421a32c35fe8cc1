// Package tape is the format of a recording's entries. It does no I/O, and needs no game code.
//
// Entries are written in batches. Ticks have no entries: each entry says at which tick it happened, and a replay runs the ticks
// in between.
package tape

import "time"

// Kind says what an entry stands for. The numbers are part of the stored format.
type Kind uint8

// The inputs, which a replay gives to the world again.
const (
	Command Kind = iota + 1 // Name is the command's
	Press                   // Name is the key
	Input                   // Name says which of the other inputs it is
)

// The entries that give a recording its shape.
const (
	Open     Kind = iota + 16 // a life begins, from the keyframe that belongs to this batch
	Keyframe                  // the same in the middle of a life
	Mark                      // Data holds the checksums of the fields that have changed since the last mark
	Gap                       // something is missing here, and Error says why
	Close                     // the life ends, and Name says why
	Panic                     // Error is its value, and Data its stack
	Rollback
	Present // follows an Open or a Keyframe, once for each user who has a seat
)

// The notes, which tell people what an input has led to. A replay does not run them.
const (
	Join Kind = iota + 32
	Leave
	Drop
	Reconnect
	Travel   // Key is the destination
	Arrival  // Key is the destination of a journey that has ended, well or not
	Sent     // Key is the receiving world, or User the receiving player
	Letter   // Key is the sending world
	Returned // Key is the world that has refused the letter
	Inbox    // Key is the sending world, or empty for the host
	Alarm
	Switch // Name is the experience
	Reply  // to a command that waited for background work
)

// IsNote reports whether the entry says what the input before it has led to.
func (k Kind) IsNote() bool { return k >= Join }

// IsInput reports whether a replay gives the entry to the world.
func (k Kind) IsInput() bool { return k < Open }

var kindNames = map[Kind]string{
	Command: "command", Press: "key", Input: "input",
	Open: "open", Keyframe: "keyframe", Mark: "mark", Gap: "gap", Close: "close", Panic: "panic", Rollback: "rollback", Present: "present",
	Join: "join", Leave: "leave", Drop: "drop", Reconnect: "reconnect", Travel: "travel", Arrival: "arrival", Sent: "sent",
	Letter: "letter", Returned: "returned", Inbox: "inbox", Alarm: "alarm", Switch: "switch", Reply: "reply",
}

func (k Kind) String() string { return kindNames[k] }

// Flags says more about an input.
type Flags uint8

// The flags.
const (
	Panicked   Flags = 1 << iota // it did not run to its end
	Deferred                     // background work answers it
	HasSecrets                   // Data lacks some fields
	AllRows                      // of a Mark: the checksums cover all the rows of large tables
)

// Time is a wall-clock time in Unix microseconds.
type Time int64

// TimeOf rounds a time down.
func TimeOf(t time.Time) Time { return Time(t.UnixMicro()) }

// UTC returns the time in its usual form.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Add returns the time that is d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Moment places an entry.
type Moment struct {
	Time Time
	// Tick is how many ticks the world had run. For the input of a tick, it does not count that one.
	Tick uint64
	// Number counts the recorded inputs that have changed the world. Each checkpoint holds the count too, so an entry with a
	// higher number is not in it.
	Number uint64
}

// Entry is one thing that happened to a world.
type Entry struct {
	Kind  Kind
	Flags Flags
	Moment
	// Now is what game code was told of the wall-clock time, in Unix nanoseconds, or 0 if it did not ask.
	Now int64
	// Work is the number of the first background job that the input started, or 0.
	Work    uint64
	Version uint64 // of the command in Data

	User, Name, Key, Receipt string
	Error                    string
	// Data is the arguments and Reply the reply, as CBOR. Refusals is what the guard on the world's size has said.
	Data, Reply, Refusals []byte
}
