package actors

import (
	"cmp"
	"errors"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// change is a switch of the experience or of a feature that is under way.
type change struct {
	goal  loading.Goal
	reply *engine.Promise[struct{}]
}

func (g *gameMode) queueChange(c *engine.Context, m engine.Request) {
	if g.phase.Ended != nil {
		m.Refuse(g.phase.Ended)
		return
	}
	g.changes = append(g.changes, m)
	g.wake(c)
	g.nextChange(c)
}

func (g *gameMode) nextChange(c *engine.Context) {
	for g.stage == running && g.change == nil && len(g.changes) > 0 {
		var next change
		var err error
		switch m := g.changes[0].(type) {
		case *messages.Switch:
			next.reply = m.Reply
			next.goal, err = g.switchGoal(m.URL)
		case *messages.SetFeature:
			next.reply = m.Reply
			next.goal, err = g.featureGoal(m.Name, m.On)
		}
		if g.changes = g.changes[1:]; err != nil {
			next.reply.Fail(err)
			continue
		}
		g.change = &next
		g.askManager(c, next.goal)
	}
}

func (g *gameMode) switchGoal(url experience.URL) (goal loading.Goal, err error) {
	goal.Edition = g.Edition.Get()
	now := g.goal.Experience
	choice, overrides := now.Choice, now.Overrides
	if url.String() != "" {
		sources := g.Sources
		if sources.URL = url; url.Map == "" {
			sources.URL.Map = choice.URL.Map
		}
		if choice, err = goal.Edition.Content.Choose(sources); err != nil {
			return goal, err
		}
		overrides = nil
	}
	if goal.Experience, err = goal.Edition.Resolve(choice, overrides); err == nil {
		goal.Experience.Choice.Experience = goal.Experience.Plan.Experience // the new content may have renamed it
		goal.Experience.MaxPlayers = cmp.Or(g.options.MaxPlayers, choice.MaxPlayers)
	}
	return goal, err
}

func (g *gameMode) featureGoal(name string, on bool) (goal loading.Goal, err error) {
	goal = loading.Goal{Edition: g.goal.Edition, FeaturesOnly: true}
	activation, err := goal.Edition.Content.Activation(name)
	if err != nil {
		return goal, err
	}
	overrides := map[string]bool{}
	maps.Copy(overrides, g.goal.Experience.Overrides)
	for _, needed := range activation.Features {
		if on && !overrides[needed.Name] {
			delete(overrides, needed.Name) // having been switched off must not keep it from coming on as a dependency
		}
	}
	overrides[activation.Features[len(activation.Features)-1].Name] = on
	goal.Experience, err = goal.Edition.Resolve(g.goal.Experience.Choice, overrides)
	return goal, err
}

func (g *gameMode) endChange(c *engine.Context, err error) {
	ended := g.change
	g.change, g.phase.Switching = nil, false
	if g.stage == running {
		g.phase.State, g.phase.Waiting, g.phase.Done, g.phase.Total = loading.Loaded, "", 0, 0
	}
	if errors.Is(err, loading.ErrInterrupted) {
		err = worlderr.NotRun(cmp.Or(g.final, g.phase.Err, err))
	}
	if err == nil {
		g.goal = loading.Goal{Edition: ended.goal.Edition, Experience: ended.goal.Experience}
		g.describe()
		g.announce(messages.NoticeSwitched, nil)
	} else {
		c.Log().Warn("a switch failed", "world", g.world.Name, "error", err)
		g.publish()
	}
	ended.reply.Resolve(struct{}{}, err)
	g.nextChange(c)
}

func (g *gameMode) askManager(c *engine.Context, goal loading.Goal) {
	if !goal.FeaturesOnly {
		goal.Chaos = g.chaosDelay()
	}
	g.manager.Tell(&messages.LoadExperience{Ask: askThen(c, func(_ struct{}, err error) any { return experienceLoaded{err} }), Goal: goal})
}

// chaosDelay follows from the seed, the world's name and the number of its loads alone, so a run can be repeated.
func (g *gameMode) chaosDelay() time.Duration {
	g.loads++
	if g.ChaosRange <= 0 {
		return g.ChaosMin
	}
	name := fnv.New64a()
	name.Write([]byte(g.world.Name))
	random := rand.New(rand.NewPCG(g.ChaosSeed+g.loads, name.Sum64()))
	return g.ChaosMin + time.Duration(random.Int64N(int64(g.ChaosRange)))
}
