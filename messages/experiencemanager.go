package messages

import "github.com/greenroom/greenroom/internal/content/loading"

// LoadExperience asks ExperienceManager to load an experience, or to switch to one. A failure is answered once it is undone.
type LoadExperience struct {
	Ask[struct{}]
	Goal loading.Goal
}

// Teardown asks ExperienceManager to undo everything, from any state.
type Teardown struct{ Ask[struct{}] }

// LeaseProgress tells ExperienceManager what its lease waits for.
type LeaseProgress struct{ loading.Waiting }
