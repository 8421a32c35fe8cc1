package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/world"
)

// Test replays an exported incident, and fails the test if game code panics or if a check returns an error. The checks are called
// after every tick and input. A failure lists the few inputs that it takes, and the test passes once the bug is mended.
// It does not pass if a gap in the recording keeps inputs from being run.
func Test(t testing.TB, game Game, path string, checks ...func(*world.World) error) {
	t.Helper()
	r, err := OpenFile(t.Context(), game, path)
	if err != nil {
		t.Fatal(err)
	}
	failure, err := r.Shrink(t.Context(), checks...)
	if err = errors.Join(err, r.Close()); err != nil {
		t.Fatal(err)
	}
	if failure != nil {
		t.Errorf("%s: %v", path, failure)
	}
}

// Failure is a panic or a failed check, with the inputs that lead to it.
type Failure struct {
	Err error
	// From is the kept checkpoint that the inputs follow, and At is the tick or the input that fails.
	From, At Input
	// Inputs are those that the failure still needs after shrinking, without the ticks. Recorded is how many there were before.
	Inputs   []Input
	Recorded int
}

// String lists the inputs, and gives the stack of a panic.
func (f *Failure) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%v\nIt fails at %v\nFrom the checkpoint of tick %d, it takes %d of the %d inputs:\n", f.Err, f.At, f.From.Tick, len(f.Inputs), f.Recorded)
	for _, in := range f.Inputs {
		fmt.Fprintf(&text, "\t%v\n", in)
	}
	return text.String() + stackOf(f.Err)
}

// maxTrials bounds how often Shrink runs an incident.
const maxTrials = 2000

// Shrink replays the recording until game code panics or a check fails, and then drops the inputs that the failure does not need, in at
// most 2,000 trials. It returns nil if nothing fails, and an error if this build cannot run an input at all. If nothing fails but a gap
// has kept inputs from being run, the error wraps [ErrNotRecorded].
func (r *Replay) Shrink(ctx context.Context, checks ...func(*world.World) error) (*Failure, error) {
	s := &shrinker{head: &r.head, checks: checks}
	found, err := s.find(ctx, r.starts[0].Segment)
	if !found || err != nil {
		return nil, err
	}
	failure, kept := s.failure, s.inputs
	for size := max(1, len(kept)/2); s.trials < maxTrials; {
		shrunk := false
		for at := 0; at < len(kept) && s.trials < maxTrials; {
			end := min(at+size, len(kept))
			fewer := slices.Concat(kept[:at], slices.DeleteFunc(slices.Clone(kept[at:end]), isOptional), kept[end:])
			var same *Failure
			if len(fewer) < len(kept) {
				if same, err = s.try(ctx, fewer); err != nil {
					return nil, err
				}
			}
			if same == nil {
				at = end
				continue
			}
			failure, kept, shrunk = same, fewer, true
		}
		if size == 1 && !shrunk {
			break
		}
		size = max(1, size/2)
	}
	failure.From, failure.Recorded = s.from, len(shown(s.inputs))
	failure.Inputs = shown(kept)
	return failure, nil
}

// recordedInput is one of the inputs that shrinking chooses among.
type recordedInput struct {
	item  *recording.Item
	notes []tape.Entry
	// optional is false for the inputs without which the others make no sense, and for those that only follow from others.
	optional bool
}

func isOptional(in *recordedInput) bool { return in.optional }

// bringsOnlyOwnLetters reports whether an input is an inbox in which all that ran had been sent by the world itself.
func bringsOnlyOwnLetters(m move, world string) bool {
	own := func(note tape.Entry) bool { return note.Kind == tape.Inbox && note.Key == world }
	foreign := func(note tape.Entry) bool { return note.Kind == tape.Inbox && note.Key != world }
	return m.item.Name == driver.ReadInboxEntry && slices.ContainsFunc(m.notes, own) && !slices.ContainsFunc(m.notes, foreign)
}

func shown(recorded []*recordedInput) (inputs []Input) {
	for _, in := range recorded {
		if in.optional {
			inputs = append(inputs, describe(&in.item.Entry, in.notes))
		}
	}
	return inputs
}

// shrinker runs one life of an incident with fewer and fewer of its inputs.
type shrinker struct {
	head   *playhead
	checks []func(*world.World) error

	keyframe []byte
	from     Input
	inputs   []*recordedInput // since the keyframe
	end      tape.Moment
	failure  *Failure
	trials   int
}

// find runs the recording up to its first failure.
func (s *shrinker) find(ctx context.Context, start int) (found bool, err error) {
	p := s.head
	var missed unreplayed
	for p.jumpTo(start); ; {
		loading, wasAdrift := p.stage != nil && p.isLoading(), p.adrift
		m, err := p.step(ctx, 0)
		if errors.Is(err, io.EOF) {
			return false, missed.err()
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return false, err
		}
		missed.follow(m, wasAdrift)
		switch {
		case m.refusal != nil && !isConsequence(m.refusal) && m.kind != lost || m.kind == lost && m.refusal != nil && !m.item.Kind.IsInput():
			return false, fmt.Errorf("this build cannot run %v: %w", inputOf(m, p.at), m.refusal)
		case m.kind == restored:
			s.from, s.inputs = inputOf(m, p.at), nil
			s.keyframe, err = p.keyframeOf(ctx, m.item)
			if err != nil {
				return false, err
			}
		case m.kind == gave:
			needed := isTick(&m.item.Entry) || isLoad(&m.item.Entry) && loading || bringsOnlyOwnLetters(m, p.recording.World)
			s.inputs = append(s.inputs, &recordedInput{m.item, m.notes, !needed})
		case m.kind != ticked:
			continue
		}
		if failed := s.judge(p.stage, m); failed != nil {
			s.end, s.failure = p.at, &Failure{Err: failed, At: inputOf(m, p.at)}
			return true, nil //nolint:nilerr // the failure is what it looks for
		}
	}
}

// isConsequence reports whether an input cannot run only because an earlier one has gone otherwise, as a mended bug may make it.
func isConsequence(refusal error) bool {
	return errors.Is(refusal, driver.ErrNoSuchWork) || errors.Is(refusal, worlderr.ErrStale)
}

func (s *shrinker) judge(on *stage, m move) error {
	if m.outcome.Panic != nil {
		return m.outcome.Panic
	}
	for _, check := range s.checks {
		if on.world.Running() {
			if err := engine.Catch(func() error { return check((*world.World)(on.world.World)) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// try returns the failure that some of the inputs lead to, if it is the same one.
func (s *shrinker) try(ctx context.Context, kept []*recordedInput) (*Failure, error) {
	s.trials++
	on, err := s.head.newStage(ctx, s.keyframe, tape.TimeOf(s.from.Time))
	if err != nil {
		return nil, err
	}
	defer on.loader.close()
	for inputs := s.inputs; ctx.Err() == nil; {
		for len(inputs) > 0 && (len(kept) == 0 || kept[0] != inputs[0]) {
			on.world.CompareLetters(inputs[0].notes) // what an input that is left out has sent does not arrive
			inputs = inputs[1:]
		}
		m, at := move{kind: ticked}, s.end
		if len(inputs) > 0 {
			at = inputs[0].item.Moment
		}
		switch {
		case on.world.Ticks() < at.Tick && on.world.Running():
			m.outcome = on.tick(at.Time, at.Tick)
		case len(inputs) == 0:
			return nil, nil
		default:
			m = on.play(ctx, inputs[0].item, inputs[0].notes)
			inputs, kept = inputs[1:], kept[1:]
		}
		if failed := s.judge(on, m); failed != nil {
			if signature(failed) != signature(s.failure.Err) {
				return nil, nil
			}
			at.Tick = on.world.Ticks()
			return &Failure{Err: failed, At: inputOf(m, at)}, nil
		}
	}
	return nil, ctx.Err()
}

var (
	numbers     = regexp.MustCompile(`-?\d+`)
	sourceLines = regexp.MustCompile(`\S+\.go:\d+`)
)

// signature keeps shrinking from slipping to another bug: it is a failure's text without its numbers, and where it panicked.
func signature(failure error) string {
	text := numbers.ReplaceAllString(failure.Error(), "#")
	for _, line := range sourceLines.FindAllString(stackOf(failure), -1) {
		if strings.Contains(line, "/internal/world/driver/") || strings.Contains(line, "/replay/incident.go") {
			break
		}
		text += "\n" + line
	}
	return text
}
