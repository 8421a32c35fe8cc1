package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// Verify runs the whole recording, and compares each reply and letter, and the state wherever the recording has its checksums. After a
// difference it goes on from the next kept checkpoint. It leaves the replay at the end.
//
// Fields that only one of the two builds has, and components whose version has changed, are not compared.
func (r *Replay) Verify(ctx context.Context) (Report, error) {
	v := &verifier{head: &r.head, uncompared: map[string]bool{}}
	v.report.World = r.head.recording.World
	r.head.jumpTo(r.starts[0].Segment)
	for {
		if err := v.step(ctx); errors.Is(err, io.EOF) {
			v.report.Tick, v.report.NotCompared = r.head.at.Tick, slices.Sorted(maps.Keys(v.uncompared))
			return v.report, nil
		} else if err != nil {
			return v.report, err
		}
	}
}

// verifier holds a playhead to its recording.
type verifier struct {
	head       *playhead
	report     Report
	uncompared map[string]bool
	last       *recording.Item

	recorded   driver.Sums // as of the last mark
	moves      int         // since the stage was made, as explainer counts them
	agreed     int         // how many of those led up to the last mark that agreed
	agreedTick uint64
	secrets    bool // an input since the stage was made lacks some fields
}

func (v *verifier) step(ctx context.Context) error {
	p := v.head
	wasAdrift, tickBefore := p.adrift, p.at.Tick
	m, err := p.step(ctx, anyTick)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	v.countUnrecorded(m.item)
	var found *finding
	switch {
	case m.kind == restored:
		v.recorded, v.moves, v.agreed, v.agreedTick, v.secrets = driver.Sums{}, 0, 0, p.at.Tick, false
	case m.kind == lost && m.refusal != nil && !m.item.Kind.IsInput():
		found = &finding{what: fmt.Sprintf("the kept checkpoint cannot be loaded: %v", m.refusal), unloadable: true}
	case m.kind == lost:
		v.report.Gaps++
	case wasAdrift && m.item.Kind.IsInput():
		v.report.Skipped++
	case wasAdrift:
	case m.kind == ticked, m.kind == gave:
		v.moves += max(1, int(p.at.Tick-tickBefore))
		v.report.Ticks += p.at.Tick - tickBefore
		found = v.compareOutcome(ctx, m)
	case m.item.Kind == tape.Mark && m.item.Data != nil:
		found, err = v.compareMark(m.item)
	case m.item.Kind == tape.Keyframe:
		found, err = v.compareKeyframe(ctx, m.item)
	}
	if found != nil && err == nil {
		err = v.note(ctx, m, found)
	}
	return err
}

// countUnrecorded counts a gap if a life begins with more inputs than the one before has recorded, as it may after a crash.
func (v *verifier) countUnrecorded(item *recording.Item) {
	if item == nil {
		return
	}
	if item.Kind == tape.Open && v.last != nil && item.Number > v.last.Number {
		v.report.Gaps++
	}
	if item.Kind != tape.Gap && item.Kind != tape.Rollback { // which may have the number of the life that follows
		v.last = item
	}
}

// finding is a difference that has yet to be explained.
type finding struct {
	what       string
	outcome    bool // it is in the outcome of the last move
	unloadable bool
	fields     []driver.FieldID // whose checksums differ
	allRows    bool
	changed    *driver.ChangedField // in a keyframe
}

func (v *verifier) compareOutcome(ctx context.Context, m move) *finding {
	var recorded tape.Entry
	if m.item != nil {
		recorded = m.item.Entry
		v.secrets = v.secrets || recorded.Flags&tape.HasSecrets != 0
		if !isTick(&recorded) {
			v.report.Inputs++
		}
	}
	panicked, what := recorded.Flags&tape.Panicked != 0, ""
	switch name, was, is, changed := codec.ChangedField(recorded.Reply, m.reply); {
	case m.refusal != nil:
		what = fmt.Sprintf("this build cannot run it: %v", m.refusal)
	case panicked && m.outcome.Panic == nil:
		what = "it panicked in the recording, and does not now"
		if next, err := v.panicAfter(ctx); err == nil {
			what += ": " + next
		}
	case panicked:
	case m.outcome.Panic != nil:
		what = fmt.Sprintf("it panics now, and did not in the recording: %s", m.outcome.Panic.Value)
	case recorded.Error != "" && m.outcome.Err == nil:
		what = fmt.Sprintf("it failed in the recording, and does not now: %s", recorded.Error)
	case recorded.Error == "" && m.outcome.Err != nil:
		what = fmt.Sprintf("it fails now, and did not in the recording: %v", m.outcome.Err)
	case (recorded.Flags&tape.Deferred != 0) != m.outcome.Deferred:
		what = "only one of the two answers it after background work"
	case changed:
		what = contrast(strings.TrimSuffix("the reply."+name, "."), was, is)
	case m.letter != nil:
		what = describeLetter(m.letter)
	}
	if what == "" {
		return nil
	}
	return &finding{what: what, outcome: true}
}

func describeLetter(l *driver.ChangedLetter) string {
	now := "nothing in its place"
	if l.Replayed.Name != "" {
		now = l.Replayed.Name + " " + simstate.ShowData(l.Replayed.Data)
	}
	return fmt.Sprintf("it sent %s %s to %s in the recording, and now sends %s", l.Recorded.Name, simstate.ShowData(l.Recorded.Data), driver.ShowAddress(l.Address), now)
}

// panicAfter returns the value of the panic that follows the last input and its notes.
func (v *verifier) panicAfter(ctx context.Context) (string, error) {
	for ahead := *v.head.cursor; ; {
		item, err := ahead.Next(ctx)
		if err != nil || item.Kind == tape.Panic {
			return cmp.Or(item, new(recording.Item)).Error, err
		}
	}
}

func contrast(name string, recorded, replayed []byte) string {
	return strings.ReplaceAll(simstate.Contrast(simstate.Diff(name, recorded, replayed), "in the recording", "now"), "\n", "; ")
}

func (v *verifier) compareMark(item *recording.Item) (*finding, error) {
	v.recorded.Follow(item.Data)
	allRows := item.Flags&tape.AllRows != 0
	sums, err := v.head.stage.world.Sums(allRows)
	if err != nil {
		return &finding{what: fmt.Sprintf("the state cannot be saved: %v", err), outcome: true}, nil
	}
	if differing := sums.Differing(v.recorded); len(differing) > 0 {
		return &finding{fields: differing, allRows: allRows}, nil
	}
	for id, field := range sums {
		if _, known := v.recorded[id]; !known {
			v.uncompared[field.Component+"."+field.Field] = true
		}
	}
	v.report.Comparisons++
	v.agreed, v.agreedTick = v.moves, v.head.at.Tick
	return nil, nil
}

func (v *verifier) compareKeyframe(ctx context.Context, item *recording.Item) (*finding, error) {
	v.recorded = driver.Sums{}
	data, err := v.head.keyframeOf(ctx, item)
	if data == nil {
		return nil, err
	}
	k, err := driver.DecodeKeyframe(ctx, v.report.World, data)
	if err != nil {
		return nil, err
	}
	changed, err := v.head.stage.world.Compare(k)
	if err != nil || len(changed) == 0 {
		v.report.Comparisons++
		return nil, err
	}
	first := &changed[0]
	v.agreed = 0 // marks have not seen it, so it may be as old as the stage
	return &finding{what: contrast(simstate.Name(first.Place)+"."+first.Field, first.Recorded, first.Replayed), changed: first}, nil
}

// note explains a finding, and has the playhead go on from the next keyframe.
func (v *verifier) note(ctx context.Context, m move, found *finding) error {
	p := v.head
	d := Difference{Input: inputOf(m, p.at), What: found.what, Exact: found.outcome || found.unloadable, Cause: NewBuild}
	if !found.unloadable {
		e := explainer{verifier: v, found: found}
		if err := e.explain(ctx, &d); err != nil {
			return err
		}
	}
	v.report.Differences = append(v.report.Differences, d)
	p.adrift = true
	if m.kind == passed && m.item.Kind == tape.Keyframe {
		p.jumpTo(m.item.Segment)
	}
	return nil
}
