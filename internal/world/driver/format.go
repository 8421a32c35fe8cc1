package driver

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// The schemas and versions of checkpoints and profiles. The names of the fields below are the stored format: see docs/formats.md.
const (
	CheckpointSchema  = chain.RootSchema
	CheckpointVersion = chain.Version
	ProfileSchema     = "greenroom.profile"
	ProfileVersion    = 1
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

// Timer is a command that waits for a world time.
type Timer struct {
	ID      uint64
	Due     time.Duration
	Every   time.Duration
	Command Packed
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

// Letter is a command on its way to another world.
type Letter struct {
	Origin, Number uint64
	To             string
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
	switch {
	case info.Revision == 0:
		return p, nil
	case info.Schema != ProfileSchema:
		return p, fmt.Errorf("%w: %q, not %q", saveload.ErrWrongSchema, info.Schema, ProfileSchema)
	case info.Version > ProfileVersion:
		return p, fmt.Errorf("%w: format %d, and this program knows %d", saveload.ErrTooNew, info.Version, ProfileVersion)
	}
	err = decodeStored(payload, &p)
	return p, err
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
	var stored Profile
	if len(components) > 0 {
		stored.Components = components
	}
	if len(p.Remaps) > 0 {
		stored.Remaps = p.Remaps
	}
	return codec.Marshal(&stored)
}
