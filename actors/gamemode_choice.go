package actors

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"log/slog"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// experienceChooser works out what a world should load: at the start of each life, and for each switch.
type experienceChooser struct {
	*env
	world   string
	url     experience.URL
	options messages.WorldOptions
	origin  uint64 // for the mail of a new world

	first *firstChoice
	goal  loading.Goal // what is loaded, or being loaded
	loads uint64
}

// firstChoice is how the world was opened. It holds until a checkpoint says otherwise.
type firstChoice struct {
	choice   experience.Choice
	revision uint64
}

func (x *experienceChooser) start(c *engine.Context) {
	x.goal.Edition, x.origin = x.Edition.Get(), c.Random()
	if !x.options.Seeded {
		x.options.Seed = c.Random()
	}
}

// awaitsAssignment reports whether the choice must wait for matchmaking. The checkpoint is nil for a new world.
func (x *experienceChooser) awaitsAssignment(checkpoint *driver.Checkpoint) bool {
	choosing := x.first == nil && (checkpoint == nil || x.options.Rechoose)
	return choosing && x.options.AwaitAssignment > 0 && x.options.Assigned == ""
}

func (x *experienceChooser) assign(name string, inTime bool) error {
	if _, err := x.goal.Edition.Content.Plan(name); err != nil {
		return err
	}
	if x.first != nil || !inTime || x.options.AwaitAssignment == 0 {
		return fmt.Errorf("%w: the world is not waiting for an assignment; use Switch", worlderr.ErrNotRun)
	}
	x.options.Assigned = name
	return nil
}

// choose sets the goal for a new life, and returns the state that it starts from. The checkpoint is nil for a new world.
func (x *experienceChooser) choose(log *slog.Logger, checkpoint *driver.Checkpoint, revision uint64) (*driver.Checkpoint, experience.Choice, error) {
	if checkpoint == nil {
		checkpoint = driver.NewCheckpoint(x.options.Seed, x.origin)
	}
	choice, err := x.consultSources(log, checkpoint, revision)
	if err != nil {
		return nil, choice, err
	}
	var overrides map[string]bool
	if choice.Source == experience.SourceCheckpoint {
		overrides = checkpoint.Features
	}
	resumed, restored, err := x.goal.Edition.Resume(choice, overrides)
	if err != nil {
		return nil, choice, err
	}
	if len(restored) > 0 {
		log.Warn("features that were switched off are on again, since the content needs them", "world", x.world, "features", restored)
	}
	log.Info("chose an experience", "world", x.world, "experience", choice.Experience, "source", string(choice.Source))
	x.goal.Experience = resumed
	checkpoint.TickRate = cmp.Or(x.options.TickRate, checkpoint.TickRate, x.Worlds.TickRate)
	checkpoint.MaxPlayers = cmp.Or(x.options.MaxPlayers, choice.MaxPlayers, checkpoint.MaxPlayers, x.Worlds.MaxPlayers)
	return checkpoint, choice, nil
}

func (x *experienceChooser) consultSources(log *slog.Logger, checkpoint *driver.Checkpoint, revision uint64) (choice experience.Choice, err error) {
	if x.first != nil && x.first.revision == revision {
		return x.first.choice, nil
	}
	sources := x.Sources
	sources.URL, sources.Matchmaking = x.url, x.options.Assigned
	if x.first != nil || !x.options.Rechoose {
		sources.Checkpoint = checkpoint.Experience
	}
	stored, err := experience.ParseURL(checkpoint.URL)
	switch {
	case err != nil:
		return choice, err
	case x.first != nil || x.url.String() == "":
		sources.URL = stored
	case sources.Checkpoint == "" || stored.Map == "" || names.Same(x.url.MapName(), stored.MapName()):
	case x.url.Map == "":
		sources.URL.Map = stored.Map
	default:
		log.Warn("a world resumes on its own map; use Switch or Rechoose to move it", "world", x.world, "map", stored.Map, "asked", x.url.Map)
		sources.URL.Map, sources.URL.Portal = stored.Map, stored.Portal
	}
	choice, err = x.goal.Edition.Content.Choose(sources)
	choice.URL.Map = cmp.Or(choice.URL.Map, stored.Map)
	if err == nil && x.first == nil {
		x.first = &firstChoice{choice: choice, revision: revision}
	}
	return choice, err
}

func (x *experienceChooser) switchGoal(url experience.URL) (goal loading.Goal, err error) {
	goal.Edition = x.Edition.Get()
	now := x.goal.Experience
	choice, overrides := now.Choice, now.Overrides
	if url.String() != "" {
		sources := x.Sources
		sources.URL = url
		if url.Map == "" {
			sources.URL.Map = choice.URL.Map
		}
		if choice, err = goal.Edition.Content.Choose(sources); err != nil {
			return goal, err
		}
		overrides = nil
	}
	goal.Experience, err = goal.Edition.Resolve(choice, overrides)
	if err == nil {
		goal.Experience.Choice.Experience = goal.Experience.Plan.Experience // the new content may have renamed it
		goal.Experience.MaxPlayers = cmp.Or(x.options.MaxPlayers, choice.MaxPlayers)
	}
	return goal, err
}

func (x *experienceChooser) featureGoal(name string, on bool) (goal loading.Goal, err error) {
	goal = loading.Goal{Edition: x.goal.Edition, FeaturesOnly: true}
	activation, err := goal.Edition.Content.Activation(name)
	if err != nil {
		return goal, err
	}
	overrides := map[string]bool{}
	maps.Copy(overrides, x.goal.Experience.Overrides)
	for _, needed := range activation.Features {
		if on && !overrides[needed.Name] {
			delete(overrides, needed.Name) // having been switched off must not keep it from coming on as a dependency
		}
	}
	overrides[activation.Features[len(activation.Features)-1].Name] = on
	goal.Experience, err = goal.Edition.Resolve(x.goal.Experience.Choice, overrides)
	if err == nil {
		goal.Experience.FeaturesOnly = true
	}
	return goal, err
}

// chaosDelay follows from the seed, the world's name and the number of its loads alone, so a run can be repeated.
func (x *experienceChooser) chaosDelay() time.Duration {
	x.loads++
	if x.ChaosRange <= 0 {
		return x.ChaosMin
	}
	name := fnv.New64a()
	name.Write([]byte(x.world))
	random := rand.New(rand.NewPCG(x.ChaosSeed+x.loads, name.Sum64()))
	return x.ChaosMin + time.Duration(random.Int64N(int64(x.ChaosRange)))
}
