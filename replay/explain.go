package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
)

// reruns is how often a stretch is run again to see whether it comes out the same. A walk over a small map often does by chance.
const reruns = 6

// explainer finds the input and the cause of a finding, by running the stretch before it again.
type explainer struct {
	*verifier
	found *finding
}

// rerun is how one run of the stretch ended.
type rerun struct {
	sums    driver.Sums
	outcome string
}

func (e *explainer) explain(ctx context.Context, d *Difference) error {
	live := e.head.stage
	sums, _ := live.world.Sums(e.found.allRows) // those that it could work out are enough
	switch changed := e.found.changed; {
	case changed != nil:
		d.Component, d.Field = changed.Component, changed.Field
	case len(e.found.fields) > 0:
		field := sums[e.found.fields[0]]
		d.Component, d.Field = field.Component, field.Field
		d.What = describeField(live.world.World, field)
	}
	if !e.found.outcome {
		d.FromTick, d.Exact = e.agreedTick, e.moves-e.agreed <= 1
	}
	first, err := e.run(ctx, d)
	deterministic := e.found.outcome || maps.Equal(first.sums, sums)
	for i := 0; i < reruns && deterministic && err == nil; i++ {
		var again rerun
		again, err = e.run(ctx, nil)
		deterministic = maps.Equal(first.sums, again.sums) && first.outcome == again.outcome
	}
	was, is := live.recorded.Build, recording.CurrentBuild()
	switch content := live.recorded.Goal.Content; {
	case !deterministic:
		d.Cause = NotDeterministic
	case e.secrets || live.lacksSecrets:
		d.Cause = Secrets
	case was.Checksum != is.Checksum:
		d.Cause = NewBuild
	case content != "" && content != live.editions[0].Content.Version():
		d.Cause = NewContent
	default:
		d.Cause = Unrecorded
	}
	if deterministic && was.FusesFloats != is.FusesFloats && live.game.MayHoldFloats(d.Component, d.Field) {
		d.Hint = fmt.Sprintf("Fused floating point may be the cause: of the recording build (%s) and this one (%s), only one rounds x*y + z once. "+
			"Write float64(x*y) + z, or build both with the same GOARCH and GOAMD64.", was.Arch, is.Arch)
	}
	return err
}

// run runs the stretch from its keyframe. With a difference that is in the state, it also finds the input to blame: the first
// since the last mark that agreed which changes the field, or else the first of them all.
func (e *explainer) run(ctx context.Context, d *Difference) (result rerun, err error) {
	p := playhead{theatre: e.head.theatre, recording: e.head.recording}
	p.jumpTo(e.head.start)
	defer p.leaveStage()
	blaming := d != nil && !e.found.outcome
	var before uint32
	if blaming && e.agreed == e.moves {
		blaming = false // the keyframe itself has come back otherwise
	}
	for moves := 0; p.stage == nil || moves < e.moves; {
		if blaming && p.stage != nil && moves == e.agreed {
			before = e.sumOf(&p, d)
		}
		lastTick, tickBefore := p.at.Tick+uint64(e.moves-moves), p.at.Tick
		if blaming {
			lastTick = p.at.Tick + uint64(max(1, e.agreed-moves))
		}
		m, err := p.step(ctx, lastTick)
		if errors.Is(err, io.EOF) || m.kind == lost {
			break
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return result, err
		}
		if m.kind != ticked && m.kind != gave {
			continue
		}
		moves += max(1, int(p.at.Tick-tickBefore))
		result.outcome = fmt.Sprint(string(m.reply), m.outcome.Err != nil, m.problem() != nil, m.letter)
		if blaming && moves > e.agreed {
			changes := e.sumOf(&p, d) != before
			if changes || moves == e.agreed+1 {
				d.Input = inputOf(m, p.at)
			}
			blaming = !changes
		}
	}
	if p.stage != nil {
		result.sums, _ = p.stage.world.Sums(e.found.allRows) // those that it could work out are enough
	}
	return result, nil
}

func (e *explainer) sumOf(p *playhead, d *Difference) (sum uint32) {
	sums, _ := p.stage.world.Sums(e.found.allRows || e.found.changed != nil) // those that it could work out are enough
	for _, field := range sums {
		if field.Component == d.Component && (field.Field == d.Field || field.Field == d.Field+driver.RowsSuffix) {
			sum += field.Sum
		}
	}
	return sum
}

// describeField says what a field holds now. The recording has only its checksum.
func describeField(w *driver.World, field driver.FieldSum) string {
	if field.Component == "" {
		return field.Field + " differ from the recording"
	}
	const shown = 3
	var values [][]byte
	for _, c := range w.LiveComponents() {
		if c.Component != field.Component || len(values) == shown {
			continue
		}
		if data, err := codec.MarshalWithoutRows(c.Value); err == nil {
			codec.EachField(data, func(name string, value []byte) {
				if name == field.Field && c.User != "" {
					values = append(values, fmt.Appendf(nil, "%s for %q", simstate.ShowData(value), c.User))
				} else if name == field.Field {
					values = append(values, []byte(simstate.ShowData(value)))
				}
			})
		}
	}
	text := field.Component + "." + field.Field + " differs from the recording"
	if len(values) > 0 {
		text += "; it is now " + string(bytes.Join(values, []byte(", ")))
	}
	return text
}
