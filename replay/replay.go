// Package replay runs what runtime.Record has stored through the game's own code again.
//
//	r, err := replay.Open(ctx, replay.Game{Registry: registry, Content: content}, history.In(store), "town")
//	...
//	input, err := r.Find(ctx, func(w *world.World) bool { return lacksSword(w.Player("eve")) })
//
// A replay lives in memory, and has no effect outside: it saves nothing, sends no letter, and starts no background work. It does
// run asset loaders, and the Register and Load of actions.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// Game is the code and the content that a recording is run through. Its fields are those of runtime.Config.
type Game struct {
	Registry *world.Registry
	Content  fs.FS
	Bundles  []experience.Bundle
	// Logger gets what game code logs. Nil means silence.
	Logger *slog.Logger
}

// ErrNotRecorded means that the recording does not reach a moment: it is too old or too new, or lies in a gap.
var ErrNotRecorded = fmt.Errorf("%w: not in the recording", saveload.ErrNotFound)

// Replay is one world at one moment of its recording. It belongs to one goroutine.
type Replay struct {
	head   playhead
	starts []recording.Start
}

// Open returns a world at the beginning of its recording, as that is now. from is history.In of a store, or a runtime's History.
func Open(ctx context.Context, game Game, from *history.Archive, world string) (*Replay, error) {
	recorded, err := (*recording.Archive)(from).Recording(ctx, world)
	if err != nil {
		return nil, err
	}
	t, err := newTheatre(game, world)
	if err != nil {
		return nil, err
	}
	r := &Replay{head: playhead{theatre: t, recording: recorded}, starts: recorded.Starts()}
	if err := r.rewind(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// OpenFile is [Open] for an exported incident.
func OpenFile(ctx context.Context, game Game, path string) (*Replay, error) {
	archive, err := history.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for span, err := range archive.Worlds(ctx, "") {
		if err != nil {
			return nil, err
		}
		return Open(ctx, game, archive, span.World)
	}
	return nil, fmt.Errorf("%s: %w: the file is empty", path, ErrNotRecorded)
}

// Close unloads the actions and assets that the replay has loaded.
func (r *Replay) Close() error {
	r.head.leaveStage()
	return r.head.close()
}

// World returns the world as it is now. Read it with world.Get and its own methods, and give it queries with world.Do. Do not
// change it, and ask again after each seek or step. It is nil after a seek that has failed.
func (r *Replay) World() *world.World {
	if r.head.stage == nil {
		return nil
	}
	return (*world.World)(r.head.stage.world.World)
}

// Time returns when the world was in its present state.
func (r *Replay) Time() time.Time { return r.head.at.Time.UTC() }

// rewind goes to the first keyframe. A life that never finished loading has no state to show, so Step goes on to the next.
func (r *Replay) rewind(ctx context.Context) error {
	if len(r.starts) == 0 {
		return fmt.Errorf("%w: world %q has no kept checkpoint to start from", ErrNotRecorded, r.head.recording.World)
	}
	r.head.jumpTo(r.starts[0].Segment)
	_, err := r.Step(ctx)
	if errors.Is(err, io.EOF) && r.head.stage == nil {
		return fmt.Errorf("%w: no kept checkpoint of world %q can be read", ErrNotRecorded, r.head.recording.World)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Step runs the next tick or input, and returns it. At the end of the recording it returns io.EOF.
//
// The recording is followed as it happened. So after a panic or a crash, a step of kind "open" takes the world back to its last
// checkpoint. Step fails if this build cannot load a kept checkpoint.
func (r *Replay) Step(ctx context.Context) (Input, error) {
	for p := &r.head; ; {
		if err := ctx.Err(); err != nil {
			return Input{}, err
		}
		m, err := p.step(ctx, 0)
		switch {
		case err != nil:
			return Input{}, err
		case m.kind == lost && m.refusal != nil && !m.item.Kind.IsInput():
			return Input{}, fmt.Errorf("the checkpoint of tick %d cannot be loaded: %w", m.item.Tick, m.refusal)
		case m.kind == restored:
			loaded, err := p.finishLoading(ctx)
			in := inputOf(m, p.at)
			in.Err = loaded.problem()
			if err == nil && loaded.refusal != nil {
				err = fmt.Errorf("the checkpoint of tick %d cannot be loaded: %w", m.item.Tick, loaded.refusal)
			}
			return in, err
		case m.kind == ticked, m.kind == gave:
			return inputOf(m, p.at), nil
		}
	}
}

// SeekTick puts the world in its state at the end of a tick, after the inputs that came before the next. A tick that ran more
// than once, because a crash or a panic undid it, is taken from its last run.
func (r *Replay) SeekTick(ctx context.Context, tick uint64) error {
	segments := r.head.recording.Segments
	for i, start := range slices.Backward(r.starts) {
		if start.At.Tick > tick {
			continue
		}
		end := start.Segment + 1
		for end < len(segments) && !segments[end].Content.Opens() {
			end++
		}
		if slices.ContainsFunc(segments[start.Segment:end], func(s recording.Segment) bool { return !s.Content.IsKeyframe() && s.To.Tick >= tick }) {
			err := r.seek(ctx, i, tick, func(at tape.Moment) bool { return at.Tick <= tick })
			if err == nil && r.head.at.Tick < tick {
				err = ErrNotRecorded
			}
			return r.explain(err, fmt.Sprint("tick ", tick))
		}
	}
	return r.explain(ErrNotRecorded, fmt.Sprint("tick ", tick))
}

// SeekTime puts the world in its state at a time. For a time at which it was closed, that is the state in which it closed.
// Past the end of the recording it is the last state there, whose time [Replay.Time] gives.
func (r *Replay) SeekTime(ctx context.Context, when time.Time) error {
	end := tape.TimeOf(when)
	for i, start := range slices.Backward(r.starts) {
		if start.At.Time <= end {
			return r.explain(r.seek(ctx, i, 0, func(at tape.Moment) bool { return at.Time <= end }), when.UTC().Format(recording.TimeLayout))
		}
	}
	return r.explain(ErrNotRecorded, when.UTC().Format(recording.TimeLayout))
}

func (r *Replay) explain(err error, moment string) error {
	if !errors.Is(err, ErrNotRecorded) {
		return err
	}
	segments := r.head.recording.Segments
	first, last := r.starts[0].At, segments[len(segments)-1].To
	return fmt.Errorf("%s is %w; world %q can be replayed from tick %d at %s to tick %d at %s", moment, err, r.head.recording.World,
		first.Tick, first.Time.UTC().Format(recording.TimeLayout), last.Tick, last.Time.UTC().Format(recording.TimeLayout))
}

// seek starts from the keyframe that is best for the start of an index, and makes the moves of that life that come in time.
func (r *Replay) seek(ctx context.Context, start int, lastTick uint64, inTime func(tape.Moment) bool) error {
	p := &r.head
	p.jumpTo(p.recording.StartFor(r.starts, start).Segment)
	if _, err := r.Step(ctx); err != nil {
		return errors.Join(ErrNotRecorded, err)
	}
	var astray error // why the state is not that of the recording, until a keyframe mends it
	for {
		item, at, betweenEntries, err := p.next(ctx)
		if err == nil && !betweenEntries && isTick(&item.Entry) {
			at.Tick++
		}
		if errors.Is(err, io.EOF) || err == nil && (!inTime(at) || item.Kind == tape.Open && item.Segment > r.starts[start].Segment) {
			return astray
		}
		var m move
		if err = errors.Join(err, ctx.Err()); err == nil {
			m, err = p.step(ctx, lastTick)
		}
		switch {
		case err != nil:
			return err
		case m.kind == restored:
			astray = nil
		case m.kind == lost:
			astray = fmt.Errorf("%w, since it lies in a gap", ErrNotRecorded)
		case m.outcome.Panic != nil && (m.item == nil || m.item.Flags&tape.Panicked == 0):
			astray = fmt.Errorf("this build panics on the way, at %v: %w", inputOf(m, p.at), m.outcome.Panic)
		}
	}
}

// Find steps on to the first input that makes a condition true, and stops there. If the condition holds already, it must first
// cease to. Find returns io.EOF if the recording ends before that.
func (r *Replay) Find(ctx context.Context, condition func(*world.World) bool) (Input, error) {
	held := r.World() != nil && condition(r.World())
	for {
		in, err := r.Step(ctx)
		if err != nil {
			return Input{}, err
		}
		if r.head.adrift && stackOf(in.Err) != "" { // the state is half changed, and the world has dropped it
			continue
		}
		holds := condition(r.World())
		if holds && !held {
			return in, nil
		}
		held = holds
	}
}
