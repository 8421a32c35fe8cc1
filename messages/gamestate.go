package messages

import (
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Sender is who a request to GameState comes from: the host if it is zero, and otherwise one Join of a player.
type Sender struct {
	User    string
	Session uint64
}

// Command asks GameState to run a command or a query.
type Command struct {
	Ask[any]
	Sender
	Request driver.Request
	Durable bool
	// Subscriber, if set, gets every event from just after the command.
	Subscriber *engine.Stream[Event]
}

// Subscribe asks GameState for every event from now on that the sender may see.
type Subscribe struct {
	Ask[struct{}]
	Sender
	Subscriber *engine.Stream[Event]
}

// Event is a game's event, which readers must copy, or else a reset after a restart.
type Event struct {
	Type  *driver.EventType
	Value any
	Tick  uint64
	Reset error // why the world went back to a checkpoint
}

// Join asks GameState to seat a player. The answer is the session.
type Join struct {
	Ask[uint64]
	User     string
	Bot      bool
	PawnData string
}

// Leave asks GameState to let a player go. It is answered once the profile is durable and released.
type Leave struct {
	Ask[struct{}]
	Sender
}

// Drop tells GameState that a player's connection has gone.
type Drop struct {
	Ask[struct{}]
	Sender
}

// Press gives GameState a player's key. The answer names the commands that ran.
type Press struct {
	Ask[[]string]
	Sender
	Key string
}

// Remap asks GameState to change a player's key for a mapping, unless Mapping is empty. The answer has all the keys.
type Remap struct {
	Ask[map[string]string]
	Sender
	Mapping, Key string
}

// Evict asks a world, through GameInstance, to let go of a profile that another one wants. The answer is true if the
// world does not know that it holds the profile, so that nothing is gained by waiting.
type Evict struct {
	Ask[bool]
	World, User string
}

// Deliver brings a world letters, through GameInstance. It is answered once they are durable there.
type Deliver struct {
	Ask[struct{}]
	From, To string
	Letters  []driver.Letter
}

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

// Begin gives GameState the state for a new life of its world.
type Begin struct {
	Ask[struct{}]
	Checkpoint      *driver.Checkpoint
	Choice          experience.Choice
	Epoch, Revision uint64
	SavedAt         time.Time
}

// Apply asks GameState to make a setup active. Once the world has been halted, only an Undo works.
type Apply struct {
	Ask[struct{}]
	Setup driver.Setup
	Undo  bool
}

// Halt asks GameState to end the present life, with a final checkpoint if the world is running. It is answered once no
// write is in flight. If the checkpoint for a Sleep fails, the world goes on.
type Halt struct {
	Ask[struct{}]
	Sleep bool
	// Final, if set, is the answer to every request from now on, and makes GameState release all claims, the world's own
	// under Epoch.
	Final error
	Epoch uint64
}

// Discard tells GameState that the halted life has been torn down.
type Discard struct{}
