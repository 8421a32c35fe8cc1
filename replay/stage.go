package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// theatre is what all the lives of one replay share: the game, its content, and what has been loaded of that.
type theatre struct {
	game    *driver.Game
	host    driver.Host
	library *library
	saves   noSaves
	// editions are two of the same content. A recorded reload goes from one to the other, so that it loads everything anew.
	editions [2]loading.Edition
}

func newTheatre(game Game, world string) (*theatre, error) {
	if game.Registry == nil || game.Content == nil {
		return nil, fmt.Errorf("%w: a replay needs the game's Registry and Content", saveload.ErrInvalid)
	}
	compiled, err := (*driver.Registry)(game.Registry).Compile()
	if err != nil {
		return nil, fmt.Errorf("%w: the registry: %w", saveload.ErrInvalid, err)
	}
	content, err := settings.LoadContent(game.Content, compiled.Vocabulary())
	if err != nil {
		return nil, err
	}
	edition := loading.Edition{Content: content, Files: game.Content, Bundles: game.Bundles}
	if game.Bundles == nil {
		edition.Bundles = []experience.Bundle{experience.BundleServer}
	}
	t := &theatre{game: compiled, library: newLibrary(compiled), editions: [2]loading.Edition{edition, edition}}
	t.host = driver.Host{Name: world, Game: compiled, Log: cmp.Or(game.Logger, slog.New(slog.DiscardHandler)), Saves: request.Seal(&t.saves)}
	return t, nil
}

func (t *theatre) close() error {
	t.saves.close()
	return t.library.close()
}

// stage is one life of a replayed world, from a keyframe on.
type stage struct {
	*theatre
	world    *driver.Reenactment
	loader   loader
	edition  int
	recorded driver.Circumstances
	goal     driver.Goal // of the first load
	// lacksSecrets says that a command which waited in the keyframe has lost its secret fields.
	lacksSecrets bool
}

// newStage puts a world in the state of a keyframe. If that is of the start of a life, its loads are still to come.
func (t *theatre) newStage(ctx context.Context, keyframe []byte, at tape.Time) (*stage, error) {
	k, err := driver.DecodeKeyframe(ctx, t.host.Name, keyframe)
	if err != nil {
		return nil, err
	}
	s := &stage{theatre: t, loader: loader{library: t.library}, recorded: k.Circumstances, goal: k.Goal, lacksSecrets: k.LacksSecrets(t.game)}
	entrants, entrantsErr := k.TakeEntrants()
	choice, err := k.Goal.Choice()
	if err = cmp.Or(err, entrantsErr); err != nil {
		return nil, err
	}
	s.world, err = driver.Reenact(t.host, k, choice, at)
	if err != nil || !k.Loaded {
		return s, err
	}
	whole := driver.RecordedLoad{Goal: k.Goal, Waiting: entrants}
	whole.Goal.FeaturesOnly = false
	outcome, err := s.load(ctx, &tape.Entry{Moment: tape.Moment{Time: at}}, whole)
	if outcome.Panic != nil {
		err = outcome.Panic
	}
	if err = cmp.Or(err, outcome.Err); err == nil {
		if k, err = driver.DecodeKeyframe(ctx, t.host.Name, keyframe); err == nil {
			err = s.world.Align(k)
		}
	}
	if err != nil {
		s.loader.close()
		return nil, err
	}
	return s, nil
}

// play runs a recorded input, and sees to the letters that it has sent.
func (s *stage) play(ctx context.Context, item *recording.Item, notes []tape.Entry) move {
	m := move{kind: gave, item: item, notes: notes}
	m.outcome, m.reply, m.refusal = s.give(ctx, &item.Entry)
	m.letter = s.world.CompareLetters(notes)
	s.deliver(&m.outcome)
	return m
}

// deliver runs the letters to players that the recording does not have. A panic in one counts as that of the move.
func (s *stage) deliver(outcome *driver.Outcome) {
	if outcome.Panic == nil {
		outcome.Panic = s.world.DeliverUnrecorded().Panic
	}
}

// give runs the input of an entry. Its error says why this build cannot, which then changes nothing.
func (s *stage) give(ctx context.Context, e *tape.Entry) (outcome driver.Outcome, reply []byte, err error) {
	if isLoad(e) {
		load, err := driver.DecodeLoad(e)
		if err == nil {
			outcome, err = s.load(ctx, e, load)
		}
		return outcome, nil, err
	}
	if !s.world.Running() {
		return outcome, nil, errors.New("the world has not loaded")
	}
	input, err := s.world.InputOf(e)
	if err != nil {
		return outcome, nil, err
	}
	outcome = s.world.Give(e, input)
	if e.Reply != nil && outcome.Panic == nil {
		reply = driver.ReplyOf(input, outcome)
	}
	return outcome, reply, nil
}

func isLoad(e *tape.Entry) bool { return e.Kind == tape.Input && e.Name == driver.LoadEntry }
func isTick(e *tape.Entry) bool { return e.Kind == tape.Input && e.Name == driver.TickEntry }

// load gives the world the setups that a recorded one stands for. Other content may take more steps to a whole setup, or fewer.
func (s *stage) load(ctx context.Context, e *tape.Entry, load driver.RecordedLoad) (outcome driver.Outcome, err error) {
	toTheEnd := load.Goal.Experience != ""
	if toTheEnd {
		s.recorded.Goal.Content = load.Goal.Content
	}
	if s.loader.next == nil {
		goal := s.goal
		if s.world.Running() {
			goal = load.Goal
		}
		if err := s.beginLoad(ctx, goal, load.Reloaded); err != nil {
			return outcome, err
		}
	}
	for s.loader.next != nil {
		setup := s.loader.next.Setup
		if setup.Experience != nil && !toTheEnd {
			return outcome, nil
		}
		outcome = s.world.Give(e, driver.Load{Setup: setup, Waiting: load.Waiting})
		if outcome.Panic != nil {
			return outcome, nil //nolint:nilerr // the outcome tells of it
		}
		s.loader.applied(ctx, outcome.Err)
		if outcome.Err != nil || !toTheEnd {
			return outcome, nil //nolint:nilerr // the outcome tells of it
		}
	}
	return outcome, s.loader.failure
}

func (s *stage) beginLoad(ctx context.Context, goal driver.Goal, reloaded bool) error {
	if reloaded {
		s.edition = 1 - s.edition
	}
	edition := &s.editions[s.edition]
	choice, err := goal.Choice()
	if err != nil {
		return err
	}
	x, _, err := edition.Resume(choice, goal.Overrides)
	if err != nil {
		return err
	}
	x.MaxPlayers = goal.MaxPlayers
	s.loader.begin(ctx, loading.Goal{Edition: edition, Experience: x, FeaturesOnly: goal.FeaturesOnly && s.world.Running()})
	return nil
}

// tick runs the next tick, or as many as will do nothing but move the clock, up to a last one.
func (s *stage) tick(at tape.Time, last uint64) driver.Outcome {
	e := tape.Entry{Moment: tape.Moment{Time: at}}
	if quiet := min(s.world.QuietTicks(), last-s.world.Ticks()); quiet > 1 {
		return s.world.Give(&e, driver.Pass{Ticks: quiet})
	}
	outcome := s.world.Give(&e, driver.Tick{})
	s.world.CompareLetters(nil)
	s.deliver(&outcome)
	return outcome
}
