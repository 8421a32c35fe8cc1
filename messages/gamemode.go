package messages

import (
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Switching tells GameState that a switch has begun to load, or has ended.
type Switching struct{ UnderWay bool }

// Admit asks GameMode for a player's profile, from whichever world has it. With Private, it only reads it.
type Admit struct {
	Ask[Admitted]
	User    string
	Private bool
}

// Admitted answers Admit. A claim that was made stands after an error too.
type Admitted struct {
	Epoch  uint64
	Stored []byte
	Inbox  driver.Inbox
}

// Progress tells GameMode that its experience has entered a state, or what it waits for in one.
type Progress struct {
	State       loading.State
	Switching   bool
	Waiting     string
	Done, Total int
}

// Broken tells GameMode that the world's state in memory can no longer be used.
type Broken struct{ Cause error }

// Idle tells GameMode that the world could sleep.
type Idle struct{}

// Wake tells GameMode that a request waits for the world.
type Wake struct{}

// Shutdown tells GameMode to save the world, tear it down and stop.
type Shutdown struct{ Cause error }
