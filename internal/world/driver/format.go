package driver

import (
	"bytes"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// The schemas and versions of checkpoints and profiles. The names of the fields below are the stored format:
// see docs/internals/formats.md.
const (
	CheckpointSchema  = chain.RootSchema
	CheckpointVersion = chain.Version
	ProfileSchema     = "greenroom.profile"
	ProfileVersion    = 2
)

// Checkpoint is a stored world, in memory. Format 1 is this very value; format 2 is a header and collections of rows.
type Checkpoint struct {
	Experience string
	URL        string
	Features   map[string]bool // switched on or off by the host
	TickRate   int
	MaxPlayers int
	Clock      Clock

	Tick   uint64
	Time   time.Duration
	Now    int64 // the latest wall-clock time that game code has seen, in Unix nanoseconds
	Random []byte

	Components map[string]Saved
	Timers     []Timer
	LastTimer  uint64
	Seats      []Seat
	Replies    []Remembered
	Mail       Mail

	// Fork marks a world whose players all use private profiles. Bots always do.
	Fork    bool
	Private map[string]Profile

	// Exchanges grows whenever the world changes together with a profile or another world.
	Exchanges uint64
	Visitors  Visitors
	Recorded  Recorded
}

// Recorded is what a checkpoint knows about its world's recording.
type Recorded struct {
	// Retention is zero if the life that wrote the checkpoint was not recorded.
	Retention
	// Inputs is the number of the last recorded input that the checkpoint holds.
	Inputs uint64
	// RolledBack, unless 0, is when a rollback made this checkpoint the newest. The next recorded life notes that, and clears it.
	RolledBack tape.Time
}

// Retention says how much of a recording is kept.
type Retention struct {
	Keep     time.Duration
	MaxBytes int64
}

// Clock says how the host last held a world's clock still, so that a letter which opens the world does not start it.
type Clock uint8

// The bits of a Clock.
const (
	ClockStepped Clock = 1 << iota
	ClockPaused
)

// Saved is one component's state.
type Saved struct {
	Version int
	Data    []byte
	// Tables holds the batches of rows that Data leaves out, by their table's path, oldest first.
	Tables map[string][]codec.RowBatch `save:"-"`

	// These exist only while a world holds the state of a component that is not live.
	frozen     map[string]frozenTable `save:"-"` // rows that Data leaves out, and that have not been encoded
	generation *generation            `save:"-"`
	print      fingerprint            `save:"-"`
}

// Profile is what follows a player from world to world.
type Profile struct {
	Components map[string]Saved
	Remaps     map[string]string
	Books      Books // empty in format 1, and in a private profile
}

// Books is what the runtime itself keeps in a profile. Its slices are replaced or appended to and never changed, since a
// capture may share them.
type Books struct {
	World      string // the last that the player was in, ephemeral ones apart
	Receipts   []Receipt
	Inbox      InboxPlace
	Journey    Journey
	TurnedBack []TurnedBack
}

// Seat is a player's place in a world.
type Seat struct {
	Number   uint64 // orders the seats; a seat keeps it for as long as it is held
	User     string
	Bot      bool
	PawnData string // the player's own, or empty
	Pawn     map[string]Saved
	Expires  time.Duration // in world time, once the player has dropped
}

// Packed is a command at rest.
type Packed struct {
	Name    string
	Version int
	Data    []byte
}

// Timer is a command that waits for a world time, or as an alarm for a wall-clock time.
type Timer struct {
	ID       uint64
	Due      time.Duration // for an alarm, since the Unix epoch
	Every    time.Duration
	Command  Packed
	IsAlarm  bool
	Failures int // of an alarm, in a row
}

// Remembered is the reply to a command that carried an idempotency key.
type Remembered struct {
	Number    uint64 // orders the replies, oldest first
	User, Key string
	Command   string
	Version   int    // of the reply; 0 if the reply was stored in format 1
	Reply     []byte // nil if it was dropped to save room
}

// Mail is a world's side of its exchanges with other worlds.
type Mail struct {
	Origin   uint64 // tells this world from an earlier or forked one of the same name
	Last     uint64
	Outbox   []Letter
	Received map[uint64]uint64 // the last number applied from each origin
}

// Letter is a command on its way to another world, or to a player's inbox.
type Letter struct {
	Origin, Number uint64
	To             string
	ToPlayer       bool
	Command        Packed
	Returned       *Failure // set on its way back
	Parked         int64    // since when, in Unix nanoseconds; 0 if it is not
}

// Failure is an error at rest.
type Failure struct {
	Name string // as registered, or empty
	Text string
}

// DecodeProfile reads a stored profile. With no revision, it is a new one.
func DecodeProfile(info saveload.Info, payload []byte) (p Profile, err error) {
	err = decodeVersioned(info, ProfileSchema, ProfileVersion, payload, &p)
	return p, err
}

// decodeVersioned reads one of the runtime's own records. With no revision, it leaves the value as it is.
func decodeVersioned(info saveload.Info, schema string, version int, payload []byte, into any) error {
	switch {
	case info.Revision == 0:
		return nil
	case info.Schema != schema:
		return fmt.Errorf("%w: %q, not %q", saveload.ErrWrongSchema, info.Schema, schema)
	case info.Version > version:
		return fmt.Errorf("%w: format %d, and this program knows %d", saveload.ErrTooNew, info.Version, version)
	}
	return decodeStored(payload, into)
}

func decodeStored(data []byte, into any) error {
	if err := codec.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w: %w", saveload.ErrCorrupt, err)
	}
	return nil
}

// ProfileFrom reads back what Profile.Encode wrote. No bytes give an empty profile.
func ProfileFrom(encoded []byte) (p Profile, err error) {
	if len(encoded) > 0 {
		err = codec.Unmarshal(encoded, &p)
	}
	return p, err
}

// Encode returns a profile as it is stored. Equal profiles give equal bytes.
func (p Profile) Encode() ([]byte, error) {
	components, err := flattenAll(p.Components)
	if err != nil {
		return nil, err
	}
	stored := Profile{Books: p.Books}
	if len(components) > 0 {
		stored.Components = components
	}
	if len(p.Remaps) > 0 {
		stored.Remaps = p.Remaps
	}
	return codec.Marshal(&stored)
}

// OnlyMovedSince reports whether a profile differs from a stored one in nothing but the world that its player was last in.
func (p Profile) OnlyMovedSince(stored []byte) bool {
	before, err := ProfileFrom(stored)
	if err != nil {
		return false
	}
	p.Books.World = before.Books.World
	encoded, err := p.Encode()
	return err == nil && bytes.Equal(encoded, stored)
}
