package messages

import (
	"cmp"
	"fmt"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/feed"
	"github.com/greenroom/greenroom/saveload"
)

// Routes has a row for each request that a world's handle sends, on one node or from another. The requests follow it.
var Routes = []*Route{
	route[Command](ToGameState, Limited, "a command's reply"),
	route[Subscribe](ToGameState, Limited, "a subscription"),
	route[OpenView](ToGameState, Limited, "a view"),
	route[NextPatch](ToGameState, Urgent, "a patch"),
	route[CloseView](ToGameState, Urgent, "a view to close"),
	route[Join](ToGameState, Limited, "a seat"),
	route[Leave](ToGameState, Urgent, "a player to leave"),
	route[Drop](ToGameState, Urgent, "a player to drop"),
	route[AwaitJourney](ToGameState, Urgent, "a player to travel"),
	route[Depart](ToGameState, Urgent, "a journey to be durable"),
	route[TurnBack](ToGameState, Urgent, "a traveler to turn back"),
	route[CatchUp](ToGameState, Urgent, "a traveler's subscription"),
	route[Press](ToGameState, Limited, "a key's commands"),
	route[Remap](ToGameState, Limited, "a player's keys"),
	route[Forget](ToGameState, Urgent, "a world to forget a user"),
	route[Save](ToGameState, Urgent, "a checkpoint"),
	route[Step](ToGameState, Limited, "ticks"),
	route[SetPace](ToGameState, Limited, "a pace"),
	route[SetPaused](ToGameState, Limited, "a pause"),
	route[Describe](ToGameState, Limited, "a world's contents"),
	route[Look](ToGameState, Limited, "a world's details"),
	route[ReadRows](ToGameState, Limited, "a table's rows"),
	route[Assign](ToGameMode, Limited, "an assignment"),
	route[Switch](ToGameMode, Limited, "a switch"),
	route[SetFeature](ToGameMode, Limited, "a feature"),
	route[Inspect](ToGameMode, Urgent, "a world's status"),
}

// Command asks GameState to run a command or a query.
type Command struct {
	Ask[any]
	Sender
	Request      driver.Request
	Durable      bool
	Feed         feed.Place // zero unless it is one of a feed
	Subscription            // optional; it begins just after the command
}

// Subscribe asks GameState for every event from now on that the sender may see.
type Subscribe struct {
	Ask[struct{}]
	Sender
	Subscription
}

// Check implements Checked.
func (m *Subscribe) Check() error {
	if m.Subscriber == nil {
		return fmt.Errorf("%w: a subscription has no stream", saveload.ErrInvalid)
	}
	return nil
}

// OpenView asks GameState to keep track of a mirror of what a player sees. The answer is the number of its stream.
type OpenView struct {
	Ask[uint64]
	Sender
}

// Check implements Checked.
func (m *OpenView) Check() error { return driver.CheckName("user", m.User) }

// NextPatch asks GameState for a stream's next patch. It is answered when there is one, or when the stream ends. A stream has
// one such request at a time, which is why they need no permits.
type NextPatch struct {
	Ask[Piece]
	Sender
	Stream uint64
}

// CloseView ends a stream of patches.
type CloseView struct {
	Ask[struct{}]
	Sender
	Stream uint64
}

// Join asks GameState to seat a player. The answer is the session.
type Join struct {
	Ask[uint64]
	User     string
	Bot      bool
	PawnData string
	// Ticket, unless 0, makes this the end of the journey that has it. With a Refusal, the player comes back from that.
	Ticket  uint64
	Refusal *driver.Failure
}

// Check implements Checked.
func (m *Join) Check() error { return driver.CheckName("user", m.User) }

// Leave asks GameState to let a player go. It is answered once the profile is durable and released.
type Leave struct {
	Ask[struct{}]
	Sender
}

// Check implements Checked.
func (m *Leave) Check() error { return driver.CheckName("user", m.User) }

// Drop tells GameState that a player's connection has gone.
type Drop struct {
	Ask[struct{}]
	Sender
}

// Check implements Checked.
func (m *Drop) Check() error { return driver.CheckName("user", m.User) }

// AwaitJourney is answered once game code has made a player travel, or with an error once the handle is stale. Each handle keeps
// one of them waiting.
type AwaitJourney struct {
	Ask[struct{}]
	Sender
}

// Check implements Checked.
func (m *AwaitJourney) Check() error { return driver.CheckName("user", m.User) }

// Depart gives a player's journey a ticket, and is answered once that is durable. The answer names no world if a restart has
// undone the journey.
type Depart struct {
	Ask[driver.Destination]
	Sender
	Ticket uint64
}

// Check implements Checked.
func (m *Depart) Check() error { return driver.CheckName("user", m.User) }

// TurnBack ends the journey that has a ticket, and tells the game why. With no Refusal, it only checks that the player is there.
type TurnBack struct {
	Ask[struct{}]
	Sender
	Ticket  uint64
	Refusal *driver.Failure
}

// Check implements Checked.
func (m *TurnBack) Check() error { return driver.CheckName("user", m.User) }

// CatchUp is Subscribe for a player who has just arrived. It begins with the events since then, until the next AwaitJourney.
type CatchUp struct {
	Ask[struct{}]
	Sender
	Subscription
}

// Check implements Checked.
func (m *CatchUp) Check() error {
	return cmp.Or(driver.CheckName("user", m.User), (&Subscribe{Subscription: m.Subscription}).Check())
}

// Press gives GameState a player's key. The answer names the commands that ran.
type Press struct {
	Ask[[]string]
	Sender
	Key string
}

// Check implements Checked.
func (m *Press) Check() error { return driver.CheckName("user", m.User) }

// Remap asks GameState to change a player's key for a mapping, unless Mapping is empty. The answer has all the keys.
type Remap struct {
	Ask[map[string]string]
	Sender
	Mapping, Key string
}

// Check implements Checked.
func (m *Remap) Check() error { return driver.CheckName("user", m.User) }

// Forget asks GameState to remove a user. It is answered once that is durable.
type Forget struct {
	Ask[struct{}]
	User string
}

// Save asks GameState for a checkpoint. The answer is its revision.
type Save struct{ Ask[uint64] }

// Step asks GameState to run ticks. The answer is the number of the last.
type Step struct {
	Ask[uint64]
	Ticks int
}

// SetPace changes what makes a world tick.
type SetPace struct {
	Ask[struct{}]
	Pace Pace
}

// SetPaused stops or restarts a world's clock.
type SetPaused struct {
	Ask[struct{}]
	Paused bool
}

// Describe asks GameState what is in the world. It does not wake one that sleeps.
type Describe struct{ Ask[Description] }

// Description answers Describe.
type Description struct {
	Components []driver.Component
	Players    []string
}

// Look asks GameState for its tables, connections, outbox and alarms. It does not wake a world that sleeps.
type Look struct {
	Ask[driver.Details]
	Query driver.DetailsQuery
}

// ReadRows asks GameState for a page of a table's rows. It does not wake a world that sleeps.
type ReadRows struct {
	Ask[driver.RowPage]
	Query driver.RowQuery
}

// Assign gives GameMode the matchmaking assignment that its world waits for.
type Assign struct {
	Ask[struct{}]
	Experience string
}

// Switch asks GameMode for another experience, from the newest content. The zero URL means the same experience.
type Switch struct {
	Ask[struct{}]
	URL experience.URL
}

// SetFeature asks GameMode to switch a game feature on or off.
type SetFeature struct {
	Ask[struct{}]
	Name string
	On   bool
}

// Inspect asks GameMode for its world's status.
type Inspect struct{ Ask[Status] }
