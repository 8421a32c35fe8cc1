package driver

import (
	"fmt"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// header is the fields of a Checkpoint that are not collections. Every checkpoint stores it whole.
type header struct {
	Experience string
	URL        string
	Features   map[string]bool
	TickRate   int
	MaxPlayers int
	Clock      Clock
	Tick       uint64
	Time       time.Duration
	Now        int64
	Random     []byte
	LastTimer  uint64
	Origin     uint64
	LastLetter uint64
	Fork       bool
	Exchanges  uint64
	Visitors   Visitors
	Recorded   []int64 // the fields of a Recorded, or none for a world that has never been recorded
}

func (r Recorded) numbers() []int64 {
	if r == (Recorded{}) {
		return nil
	}
	return []int64{int64(r.Keep), r.MaxBytes, int64(r.Inputs), int64(r.RolledBack)}
}

func recordedOf(numbers []int64) Recorded {
	var n [4]int64
	copy(n[:], numbers)
	return Recorded{Retention{time.Duration(n[0]), n[1]}, uint64(n[2]), tape.Time(n[3])}
}

// Header returns the checkpoint without its collections, as it is stored.
func (c *Checkpoint) Header() ([]byte, error) {
	return codec.Marshal(&header{
		Experience: c.Experience, URL: c.URL, Features: c.Features, TickRate: c.TickRate, MaxPlayers: c.MaxPlayers,
		Clock: c.Clock, Tick: c.Tick, Time: c.Time, Now: c.Now, Random: c.Random, LastTimer: c.LastTimer,
		Origin: c.Mail.Origin, LastLetter: c.Mail.Last, Fork: c.Fork, Exchanges: c.Exchanges, Visitors: c.Visitors,
		Recorded: c.Recorded.numbers(),
	})
}

func decodeHeader(data []byte) (*Checkpoint, error) {
	var h header
	if err := decodeStored(data, &h); err != nil {
		return nil, err
	}
	return &Checkpoint{
		Experience: h.Experience, URL: h.URL, Features: h.Features, TickRate: h.TickRate, MaxPlayers: h.MaxPlayers,
		Clock: h.Clock, Tick: h.Tick, Time: h.Time, Now: h.Now, Random: h.Random, LastTimer: h.LastTimer,
		Mail: Mail{Origin: h.Origin, Last: h.LastLetter}, Fork: h.Fork, Exchanges: h.Exchanges, Visitors: h.Visitors,
		Recorded: recordedOf(h.Recorded),
	}, nil
}

// The names of the runtime's own collections.
const (
	seatsCollection    = "seats"
	privateCollection  = "private"
	timersCollection   = "timers"
	repliesCollection  = "replies"
	outboxCollection   = "outbox"
	receivedCollection = "received"
)

// PrivateRow is a private profile without its components.
type PrivateRow struct {
	User   string
	Remaps map[string]string
}

// ReceivedRow is one entry of Mail.Received.
type ReceivedRow struct{ Origin, Number uint64 }

// Holder says whose components a checkpoint holds: the world's, those of a user's pawn, or with ScopePlayer those of a user's
// private profile. The zero value is the world.
type Holder struct {
	Scope Scope
	User  string
}

// Place names a stored component, or one of its tables. Each is a collection.
type Place struct {
	Holder
	Component string
	IsTable   bool
	Path      string // of the table
}

// A place's collection is named by a letter for its scope, its user, its component and, for a table, its path. The byte between
// them does not occur in UTF-8.
const (
	placeSeparator = "\xff"
	scopeLetters   = "wup" // indexed by Scope: the world, a user's private profile, a pawn
)

func (p Place) collection() string {
	name := scopeLetters[p.Scope:p.Scope+1] + p.User + placeSeparator + p.Component
	if p.IsTable {
		name += placeSeparator + p.Path
	}
	return name
}

func placeOf(collection string) (p Place, ok bool) {
	holder, rest, found := strings.Cut(collection, placeSeparator)
	if !found || holder == "" {
		return p, false
	}
	scope := strings.IndexByte(scopeLetters, holder[0])
	p.Holder = Holder{Scope: Scope(scope), User: holder[1:]}
	p.Component, p.Path, p.IsTable = strings.Cut(rest, placeSeparator)
	return p, scope >= 0
}

// String names the place for people.
func (p Place) String() string {
	text := "component " + p.Component
	if p.IsTable && p.Path != "" {
		text = "table " + codec.ShowPath(p.Path) + " of " + text
	}
	if p.Scope != ScopeWorld {
		text += fmt.Sprintf(" of %v %q", p.Scope, p.User)
	}
	return text
}
