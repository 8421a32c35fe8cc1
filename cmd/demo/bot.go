package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
)

const botPause = 280 * time.Millisecond

func botName(number int) string {
	names := []string{"flint", "mica", "jasper", "opal", "slate", "beryl", "onyx", "amber"}
	name := "bot-" + names[number%len(names)]
	if round := number / len(names); round > 0 {
		name += fmt.Sprint("-", round+1)
	}
	return name
}

// sight is what a bot reads from its mirror.
type sight struct {
	scene   Scene
	veins   map[int]Vein
	self    Figure
	satchel Satchel
}

func look(m *runtime.Mirror, user string) (s sight, seated bool, err error) {
	var problems [4]error
	s.scene, _, problems[0] = runtime.ViewValue[Scene](m, "scene")
	s.satchel, _, problems[1] = runtime.ViewValue[Satchel](m, "satchel")
	s.veins, problems[2] = runtime.ViewRows[int, Vein](m, "veins")
	s.self, seated, problems[3] = runtime.ViewRow[Figure](m, "miners", user)
	return s, seated, errors.Join(problems[:]...)
}

// bot plays through the gateway, with the same views and keys as a person.
type bot struct {
	world string
	goal  *Spot // a vein, the furnace or a gate of that world
}

// play returns when ctx or the session ends.
func (b *bot) play(ctx context.Context, client *gateway.Client) error {
	keys, err := client.Keys(ctx)
	for err == nil {
		var seen sight
		var seated bool
		client.ReadMirror(func(m *runtime.Mirror) { seen, seated, err = look(m, client.User()) })
		if err != nil {
			return err
		}
		if seated {
			_, _ = client.Press(ctx, keys[b.nextAction(client.World(), &seen)]) // the next look shows what came of it
		}
		pause, cancel := context.WithTimeout(ctx, botPause)
		if err = client.Wait(pause); errors.Is(err, context.DeadlineExceeded) {
			err = ctx.Err()
		}
		cancel()
	}
	return err
}

func (b *bot) nextAction(world string, s *sight) string {
	if b.world != world || b.goal == nil || !s.worthwhile(*b.goal) {
		b.world, b.goal = world, new(s.chooseGoal(world))
	}
	land, goal := &s.scene.Land, *b.goal
	switch {
	case land.open(goal) || !s.self.beside(goal):
		return actionToward(land, s.self.Spot, goal)
	case land.tile(goal) == furnace:
		return "IA_Smelt"
	default:
		return "IA_Dig"
	}
}

func (s *sight) canSmelt() bool { return s.self.Ore >= ingotOre && s.satchel.ReadyAt.IsZero() }

func (s *sight) worthwhile(goal Spot) bool {
	if s.scene.tile(goal) == furnace {
		return s.canSmelt()
	}
	return s.scene.open(goal) || slices.ContainsFunc(slices.Collect(maps.Values(s.veins)), func(v Vein) bool { return v.Spot == goal && v.Left > 0 })
}

func (s *sight) chooseGoal(world string) Spot {
	switch {
	case s.scene.East != world && s.self.Ingots > 0 && rand.N(8) == 0:
		return s.scene.find(eastGate)[0]
	case s.canSmelt() && rand.N(2) == 0:
		return s.scene.find(furnace)[0]
	default:
		return s.veins[rand.N(len(s.veins))].Spot
	}
}

// actionToward returns the first step of a shortest way onto a gate, or to the side of anything else.
func actionToward(land *Land, from, goal Spot) string {
	steps := []struct {
		Spot
		action string
	}{{north, "IA_North"}, {south, "IA_South"}, {west, "IA_West"}, {east, "IA_East"}}
	first := map[Spot]string{from: ""}
	for queue := []Spot{from}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if at == goal || !land.open(goal) && at.beside(goal) {
			return first[at]
		}
		for _, step := range steps {
			to := at.plus(step.Spot)
			if _, seen := first[to]; !seen && land.open(to) {
				first[to], queue = cmp.Or(first[at], step.action), append(queue, to)
			}
		}
	}
	return ""
}
