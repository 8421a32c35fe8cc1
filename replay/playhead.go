package replay

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// playhead moves a world through a recording, one move at a time.
type playhead struct {
	*theatre
	recording *recording.Recording
	cursor    *recording.Cursor
	stage     *stage // nil before the first keyframe
	// adrift says that the stage cannot follow the recording, after a gap or a panic. Entries are passed over until a keyframe.
	adrift bool
	at     tape.Moment // of the last move
	start  int         // the segment whose keyframe the stage was made from
}

// moveKind says what a move has done.
type moveKind uint8

const (
	ticked   moveKind = iota
	gave              // an input
	restored          // the world is in the state of the item's keyframe
	passed            // an entry that changes nothing
	lost              // the playhead is adrift from here on
)

// move is one step of a playhead.
type move struct {
	kind    moveKind
	item    *recording.Item // nil for ticks that have no entry
	notes   []tape.Entry    // of an input
	outcome driver.Outcome
	reply   []byte
	letter  *driver.ChangedLetter
	// refusal is why this build cannot run the input, or cannot start from the keyframe.
	refusal error
}

func (p *playhead) jumpTo(segment int) {
	p.leaveStage()
	p.cursor, p.adrift = p.recording.From(segment), true
}

func (p *playhead) leaveStage() {
	if p.stage != nil {
		p.stage.loader.close()
		p.stage = nil
	}
}

// next returns the moment of the next move, and whether that is a tick. It is io.EOF at the end.
func (p *playhead) next(ctx context.Context) (item *recording.Item, at tape.Moment, isTick bool, err error) {
	if item, err = p.cursor.Peek(ctx); err != nil {
		return nil, at, false, err
	}
	startsAnew := item.Kind == tape.Open || item.Kind == tape.Rollback || p.recording.Segments[item.Segment].Content.Opens() && item.Place == 0
	if p.adrift || startsAnew || item.Tick <= p.stage.world.Ticks() || !p.stage.world.Running() {
		return item, item.Moment, false, nil
	}
	return item, p.momentOfTick(p.stage.world.Ticks()+1, item.Moment), true, nil
}

// momentOfTick spreads the ticks between two entries evenly over the time between them.
func (p *playhead) momentOfTick(tick uint64, next tape.Moment) tape.Moment {
	share := float64(tick-p.at.Tick) / float64(next.Tick-p.at.Tick)
	return tape.Moment{Time: p.at.Time + tape.Time(share*float64(next.Time-p.at.Time)), Tick: tick, Number: p.at.Number}
}

const anyTick = math.MaxUint64

// step makes the next move. Ticks that only move the clock are one move, up to the tick lastTick.
func (p *playhead) step(ctx context.Context, lastTick uint64) (move, error) {
	item, at, isTick, err := p.next(ctx)
	if err != nil {
		return move{}, err
	}
	if isTick {
		m := move{kind: ticked, outcome: p.stage.tick(at.Time, min(item.Tick, max(lastTick, at.Tick)))}
		p.at, p.adrift = p.momentOfTick(max(at.Tick, p.stage.world.Ticks()), item.Moment), m.outcome.Panic != nil
		return m, nil
	}
	m := move{kind: passed, item: item}
	switch {
	case item.Kind == tape.Open, item.Kind == tape.Keyframe && p.adrift:
		if m, err = p.restore(ctx, item); err != nil {
			return m, err
		}
	case p.adrift:
	case item.Kind == tape.Gap:
		m.kind, p.adrift = lost, true
	case item.Kind == tape.Close, item.Kind == tape.Panic:
		p.adrift = true
	case item.Kind.IsInput():
		m = p.stage.play(ctx, item, p.cursor.Notes())
		p.adrift = m.outcome.Panic != nil || item.Flags&tape.Panicked != 0
		if errors.Is(m.refusal, driver.ErrNoSuchWork) && p.recording.KeyframeOf(p.start).Content == recording.LooseKeyframe {
			m.kind, p.adrift = lost, true
		}
	}
	p.cursor.Advance()
	if !p.adrift || m.kind != passed {
		p.at = tape.Moment{Time: item.Time, Tick: item.Tick, Number: item.Number}
		if m.kind == gave {
			p.at.Tick = p.stage.world.Ticks()
		}
	}
	return m, nil
}

func (p *playhead) restore(ctx context.Context, item *recording.Item) (move, error) {
	m := move{kind: lost, item: item}
	data, err := p.keyframeOf(ctx, item)
	p.adrift = true
	if data == nil {
		return m, err
	}
	next, err := p.newStage(ctx, data, item.Time)
	if err != nil {
		m.refusal = err
		return m, ctx.Err()
	}
	p.leaveStage()
	m.kind, p.stage, p.adrift, p.start = restored, next, false, item.Segment
	return m, nil
}

// keyframeOf returns nil if the keyframe that belongs to an item is not there.
func (p *playhead) keyframeOf(ctx context.Context, item *recording.Item) ([]byte, error) {
	keyframe := p.recording.KeyframeOf(item.Segment)
	if keyframe == nil {
		return nil, nil
	}
	data, err := p.recording.Load(ctx, keyframe)
	if errors.Is(err, recording.ErrMissing) {
		return nil, nil
	}
	return data, err
}

// isLoading reports whether the stage waits for the loads that begin its life.
func (p *playhead) isLoading() bool { return !p.adrift && !p.stage.world.Running() }

// finishLoading runs those, and returns the move that failed if one did.
func (p *playhead) finishLoading(ctx context.Context) (m move, err error) {
	for err == nil && p.isLoading() && m.problem() == nil {
		m, err = p.step(ctx, 0)
	}
	if errors.Is(err, io.EOF) {
		p.adrift, err = true, nil
	}
	return m, err
}

// problem returns why this build could not make a move, or nil.
func (m move) problem() error {
	if m.outcome.Panic != nil {
		return m.outcome.Panic
	}
	return m.refusal
}

func stackOf(err error) string {
	if panicked, ok := errors.AsType[*engine.PanicError](err); ok {
		return panicked.Stack
	}
	return ""
}
