package simtest

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// journal is a cheap record of all that a run decides, by which two runs are compared. Nothing that varies, such as an address,
// may enter it. A nil journal records nothing.
type journal struct {
	sim   *Sim
	marks []mark
}

type mark struct {
	kind markKind
	sum  uint64
	step int
	// This is set in a traced run.
	detail *markDetail
}

// markDetail says what a mark stands for.
type markDetail struct {
	where string // ends the sentence "the runs differ ..."
	text  string
	state simstate.State
}

type markKind uint8

const (
	markCause      markKind = iota // a step, a draw, a command or a note: what game code is given
	markResult                     // what game code has made of it
	markWorldBytes                 // a world as it is stored, which a resume may lay out otherwise
)

func (j *journal) add(kind markKind, sum uint64, detail func() markDetail) {
	m := mark{kind: kind, sum: sum, step: j.sim.steps}
	if j.sim.trace != nil {
		m.detail = new(detail())
	}
	j.marks = append(j.marks, m)
}

func (j *journal) step(step engine.Step) {
	if j == nil {
		return
	}
	type identity struct {
		at      time.Duration
		task    string
		message reflect.Type
	}
	j.add(markCause, maphash.Comparable(j.sim.hash, identity{step.At, step.Task.Name, reflect.TypeOf(step.Payload())}), func() markDetail {
		return markDetail{where: "in what runs next", text: fmt.Sprintf("%v %s %s", step.At, step.Task.Name, eventOf(step))}
	})
}

// text records what a client or game code has said or drawn.
func (j *journal) text(text string) {
	if j != nil {
		j.add(markCause, maphash.String(j.sim.hash, text), func() markDetail { return markDetail{where: j.sim.narrator.where(), text: text} })
	}
}

// value records a command or a reply.
func (j *journal) value(kind markKind, words string, data []byte) {
	j.add(kind, maphash.String(j.sim.hash, words)+maphash.Bytes(j.sim.hash, data), func() markDetail {
		if data != nil {
			words += " " + simstate.ShowData(data)
		}
		return markDetail{where: j.sim.narrator.where(), text: words}
	})
}

// state records a world's components. It returns them in a traced run, and otherwise keeps only their checksum.
func (j *journal) state(w *driver.World) (state simstate.State) {
	var sum uint64
	w.EachLiveComponent(func(c driver.LiveComponent) {
		// One that cannot be saved is left to the next checkpoint to report.
		data, _ := codec.MarshalBy(c.Value, func(data []byte) []byte {
			sum = 31*sum + maphash.Bytes(j.sim.hash, data)
			if j.sim.trace == nil {
				return nil
			}
			return bytes.Clone(data)
		})
		if j.sim.trace != nil {
			state = append(state, simstate.Component{Place: c.Place, Data: data})
		}
	})
	j.add(markResult, sum, func() markDetail {
		return markDetail{where: j.sim.narrator.where(), text: "a change of state", state: state}
	})
	return state
}

func (j *journal) landed(w *saveload.Write) {
	if j == nil {
		return
	}
	kind := markCause
	if w.Key.Space == saveload.SpaceWorlds {
		kind = markWorldBytes
	}
	j.add(kind, maphash.Comparable(j.sim.hash, w.Key)+maphash.Bytes(j.sim.hash, w.Record.Data), func() markDetail {
		return markDetail{where: "in what is stored", text: describeWrite(w)}
	})
}

// difference is the first place at which two journals differ. A mark is nil if its run had ended.
type difference struct {
	at            int // among the marks of the second
	first, second *mark
}

// firstDifference returns nil if the journals are alike. From the mark resumedAt on, it passes over how worlds are stored.
func firstDifference(first, second []mark, resumedAt int) *difference {
	same := func(a, b *mark, at int) bool {
		return a.kind == b.kind && (a.sum == b.sum || a.kind == markWorldBytes && at >= resumedAt)
	}
	at := 0
	for at < min(len(first), len(second)) && same(&first[at], &second[at], at) {
		at++
	}
	if at == len(first) && at == len(second) {
		return nil
	}
	d := &difference{at: at}
	if at < len(first) {
		d.first = &first[at]
	}
	if at < len(second) {
		d.second = &second[at]
	}
	return d
}

func (d *difference) any() *mark {
	if d.first == nil {
		return d.second
	}
	return d.first
}

// describe says where and how two traced runs differ. Each is named by words such as "in one run".
func (d *difference) describe(first, second string) string {
	place := fmt.Sprintf("at step %d", d.any().step)
	if d.any().detail == nil {
		return place
	}
	details := [2]markDetail{{text: "the end of the run"}, {text: "the end of the run"}}
	for i, m := range []*mark{d.first, d.second} {
		if m != nil {
			details[i] = *m.detail
		}
	}
	place += ", " + d.any().detail.where + ":\n"
	if changes := details[0].state.ChangesTo(details[1].state); len(changes) > 0 {
		return place + simstate.Contrast(changes, first, second)
	}
	return place + fmt.Sprintf("%s: %s\n%s: %s", first, details[0].text, second, details[1].text)
}

// upTo returns a run's trace, cut after the step at which the runs differ.
func (d *difference) upTo(out outcome) ([]Step, []line) {
	last := min(d.any().step, len(out.trace))
	return out.trace[:last], slices.DeleteFunc(out.story, func(l line) bool { return l.step > last })
}
