package messages

import (
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Evict asks a world, through GameInstance, to let go of a profile that another one wants. The answer is true if the
// world does not know that it holds the profile, so that nothing is gained by waiting.
type Evict struct {
	Ask[bool]
	World, User string
}

// Peek asks a world, through GameInstance, for a copy of a profile that another one wants. The answer is nil if the player
// has no place in the world to lose.
type Peek struct {
	Ask[[]byte]
	World, User string
}

// Screen asks GameState whether it would seat a joining player, who is still in another world, with this profile.
type Screen struct {
	Ask[struct{}]
	User    string
	Profile []byte
}

// Probe asks a world, through GameInstance, whether it is alive and is holding on to a user's profile, or with no user to
// its own claim. It is answered at once, unless the world is stuck.
type Probe struct {
	Ask[bool]
	World, User string
}

// CheckInbox tells a world, through GameInstance, that a user has new commands. It is answered once those that could run are
// durable, and says whether the world has the user.
type CheckInbox struct {
	Ask[bool]
	World, User string
}

// Ring tells GameState that its entry in the index of alarms is due. It is answered once the alarms have run, that is durable,
// and the entry has been postponed.
type Ring struct{ Ask[struct{}] }

// Deliver brings a world letters, through GameInstance. It is answered once they are durable there. With no letters, it
// only asks whether the world is there.
type Deliver struct {
	Ask[struct{}]
	From, To string
	Letters  []driver.Letter
}

// Copy asks GameState for its present state, for a copy on the same node to start from.
type Copy struct{ Ask[*driver.Checkpoint] }

// Flush asks GameState to say when its letters have gone, as far as they can go within Timeouts.Flush.
type Flush struct{ Ask[struct{}] }

// Reopen gives GameState the options of the host's first Open of a world that a letter has opened.
type Reopen struct {
	Ask[struct{}]
	Options WorldOptions
}

// Begin gives GameState the state for a new life of its world.
type Begin struct {
	Ask[struct{}]
	Checkpoint      *driver.Checkpoint
	Position        chain.Position
	Choice          experience.Choice
	Epoch, Revision uint64
	SavedAt         time.Time
	// HasRemains says that the checkpoint's mail comes from an ephemeral world of the same name, and is stored.
	HasRemains bool
	// AfterCrash says that the world's last claim was never released.
	AfterCrash bool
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
