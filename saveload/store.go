package saveload

import (
	"context"
	"time"
)

// Store is where saves become durable. Programs save through [Saves], and use a Store directly only to implement
// one; package storetest checks an implementation in one call.
//
// A Store is safe for concurrent use and returns only durable data. It treats records as opaque bytes. Neither
// side changes a slice after passing or returning it. Its errors match [ErrCorrupt] when stored bytes are damaged,
// and [ErrStoreClosed] after Close.
type Store interface {
	// Commit applies the transactions in order and returns an outcome for each, once those that succeeded are
	// durable. Each succeeds or fails alone, and applies all of its writes or none. One that has no writes, has a key
	// twice or has an impossible write is Refused with ErrInvalid.
	Commit(ctx context.Context, txns []Txn) []Outcome

	// Heads returns the head of each key, as of one instant. A key that was never written has a zero head, apart from
	// its user's Floor.
	Heads(ctx context.Context, keys []Key) ([]Head, error)

	// Load returns a kept revision, or the newest for revision 0. It fails with ErrNotFound if the head lists no
	// such revision, and with ErrCorrupt if it lists one that cannot be read.
	Load(ctx context.Context, key Key, revision uint64) (Record, error)

	// List returns up to q.Limit keys that hold a value, ordered by the bytes of the user and then of the name.
	// It reads no records.
	List(ctx context.Context, space Space, q Query) ([]Listing, error)

	// Erase removes the heads and records of one user in every space, in one step, and sets the user's Floor to
	// one more than the highest of its old level and every number in those heads. It does nothing if there are none,
	// and refuses the empty user with ErrInvalid. After an error the user may or may not be erased; call it again.
	Erase(ctx context.Context, user string) error

	// Dump passes everything in the store, as of one instant, to visit. Writes go on meanwhile, also from visit.
	// It stops at visit's first error, or with ErrCorrupt at a key that it cannot read.
	Dump(ctx context.Context, visit func(Entry) error) error

	// Fill durably stores entries from another store's Dump as they are, but with no holder. It refuses the whole call
	// with ErrConflict if one of the keys already has a head. A floor is only ever raised.
	Fill(ctx context.Context, entries []Entry) error

	// Close releases the store. It may be called more than once. Later commits are Refused.
	Close() error
}

// Space is one of the three separate key spaces of a store.
type Space uint8

// The key spaces. Their numbers are part of the stored format.
const (
	SpaceSaves    Space = iota // a user and a name
	SpaceWorlds                // a name, with no user
	SpaceProfiles              // a user, with no name but for what the runtime keeps beside a profile
)

// Key names a slot in one of a store's key spaces.
type Key struct {
	Space Space
	Slot
}

// WriteID tells one transaction from every other, so that a store can recognise it when it is sent again.
type WriteID [16]byte

// Info describes one revision of a slot.
type Info struct {
	Revision uint64
	Schema   string // empty for raw bytes
	Version  int
	Size     int64 // of the payload, before compression
	SavedAt  time.Time
}

// Head is all that a store knows about a key, apart from its records. It outlives a delete.
type Head struct {
	Serial   uint64    // grows by one with every write of any kind
	Revision uint64    // grows by one with every put and delete
	Epoch    uint64    // grows by one with every claim, and when a forced write voids one
	Holder   string    // empty when the key is not claimed
	History  int       // how many revisions to keep; 0 means 2
	Kept     []Info    // newest first, so Kept[i] is revision Revision-i; empty when the key holds no value
	Recent   []WriteID // the last 4 writes, newest first: Recent[i] made serial Serial-i
	// Voided says that opening the store has voided a claim, and that nothing has been written since. A store may leave it
	// false. It only lets a world's log say that it resumes after a crash.
	Voided bool
}

// Record is one stored revision.
type Record struct {
	Info Info
	Data []byte // sealed by the runtime, with a format version and a checksum
}

// Txn is a set of writes to different keys.
//
// If the head of one of its keys shows that a Txn with this ID made the serial after Write.Expect, the store changes
// nothing and answers Committed.
type Txn struct {
	ID     WriteID
	Writes []Write
}

// WriteKind says what a write does.
type WriteKind uint8

// The kinds of write.
const (
	WritePut    WriteKind = iota // add a revision, and drop those past the history
	WriteDelete                  // drop every revision
	WriteClaim                   // take the key from whoever holds it
	WriteTouch                   // change no data: prove a claim, or only release it
)

// Write is one change to one key.
//
// The store checks the claims of all a transaction's writes, and then their serials. A write with an Epoch needs a
// head that is held at that epoch, or conflicts with [ErrFenced]. One without needs a head that is not held, or
// conflicts with [ErrClaimed], unless it is a WriteClaim or forced. A head whose Serial is not Expect conflicts with
// [ErrConflict]. Where several apply, the first of those three is reported.
type Write struct {
	Key     Key
	Kind    WriteKind
	Expect  uint64 // the serial of the head that the writer saw
	Epoch   uint64 // the writer's claim, or 0
	Force   bool   // with no Epoch: write even if the key is held, and void that claim
	Release bool   // with an Epoch: end the claim after this write
	Holder  string // for WriteClaim; never empty
	Record  Record // for WritePut; the store sets Info.Revision, and keeps the instant of Info.SavedAt but not its zone
	History int    // for WritePut: replaces Head.History, unless 0
}

// Verdict is what a store knows about a transaction.
type Verdict uint8

// The verdicts. The zero value promises nothing.
const (
	Unknown    Verdict = iota // it may have been written, or may yet be
	Committed                 // it is durable
	Conflicted                // a head does not allow it, so no copy of it can be written from now on
	Refused                   // this attempt wrote nothing, as on a full disk
)

// Outcome is a store's answer to one transaction. A damaged record does not stop a claim, which returns it with its
// Info and no Data.
type Outcome struct {
	Verdict Verdict
	Err     error    // the cause, unless Committed
	Heads   []Head   // when Committed or Conflicted: the present head of each write's key
	Records []Record // when Committed with a WriteClaim: the newest record at each claim's index, zero if none
}

// Query selects slots to list.
type Query struct {
	User     string // whose slots, unless AllUsers
	AllUsers bool
	Prefix   string // of the name
	After    *Slot  // start after this slot; nil starts at the first
	Limit    int    // at least 1 for a Store; Saves reads 0 as 1,000
}

// Listing is one slot in a list.
type Listing struct {
	Slot   Slot
	Info   Info   // of the newest revision
	Holder string // empty when the slot is not claimed
	Err    error  // matches ErrCorrupt if the head is damaged; only Slot is set then
}

// Floor keeps an erased user's old writes and claims from ever applying again, without keeping the name. A key with
// no head reads as a head whose Serial, Revision and Epoch are the Level of its user's bucket.
type Floor struct {
	Bucket uint32 // the first four bytes of the SHA-256 of the user, big-endian
	Level  uint64
}

// Entry is one item of a store's dump: a floor, or else a key with its head and records.
type Entry struct {
	Floor   *Floor
	Key     Key
	Head    Head
	Records [][]byte // one for each of Head.Kept
}
