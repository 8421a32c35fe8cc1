package messages

import (
	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/world/driver"
)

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

// Status is a world at one instant.
type Status struct {
	Name string
	Phase
	Activity
	Tick, Late, Skipped uint64
	Lateness            int64
	Stuck               bool
	Commands            int
}

// Status reads what the world's actors have published.
func (w *World) Status() Status {
	return Status{
		Name: w.Name, Phase: w.Phase.Get(), Activity: w.Activity.Get(), Commands: int(w.Permits.Used()),
		Tick: w.Clock.Tick.Load(), Late: w.Clock.Late.Load(), Skipped: w.Clock.Skipped.Load(),
		Lateness: w.Clock.Lateness.Load(), Stuck: w.Clock.Stuck.Load(),
	}
}

// Admit asks GameMode for a player's profile, from whichever world has it. With Private, it only reads it.
type Admit struct {
	Ask[Admitted]
	User    string
	Private bool
}

// Admitted answers Admit. A claim that was made stands after an error too.
type Admitted struct {
	Epoch   uint64
	Profile driver.Profile
	Stored  []byte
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
