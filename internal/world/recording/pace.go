package recording

import (
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
)

const (
	// seekSteps is how many ticks and inputs a replay should have to run, at most, to reach an instant.
	seekSteps = 6000
	// keyframePatience is how long a keyframe that is due waits for game code to finish its business.
	keyframePatience = 10 * time.Second
)

// Pace decides when a recorded world takes a keyframe.
type Pace struct {
	driver.Retention
	last       tape.Moment
	lastBytes  int64
	bytesSince int64     // of entries
	dueSince   tape.Time // 0 while none is due
}

// Took notes a keyframe.
func (p *Pace) Took(at tape.Moment, bytes int64) {
	*p = Pace{Retention: p.Retention, last: at, lastBytes: bytes}
}

// Wrote notes a batch of entries. It makes a keyframe due if the recording could not otherwise drop its old part in time, or if
// seeking has become slow and keyframes at this rate fit in half of the room.
func (p *Pace) Wrote(upTo tape.Moment, bytes int) {
	p.bytesSince += int64(bytes)
	elapsed := time.Duration(upTo.Time-p.last.Time) * time.Microsecond
	steps := upTo.Tick - p.last.Tick + upTo.Number - p.last.Number
	affordable := elapsed.Seconds() >= p.Keep.Seconds()*2*float64(p.lastBytes)/float64(p.MaxBytes)
	if elapsed >= p.Keep/2 || p.bytesSince >= p.MaxBytes/8 || steps >= seekSteps && affordable {
		p.Ask(upTo.Time)
	}
}

// Ask makes a keyframe due.
func (p *Pace) Ask(now tape.Time) {
	if p.dueSince == 0 {
		p.dueSince = now
	}
}

// Due reports whether a keyframe should be taken as soon as game code has no unfinished business.
func (p *Pace) Due() bool { return p.dueSince != 0 }

// Overdue reports whether it should be taken in spite of that.
func (p *Pace) Overdue(now tape.Time) bool { return p.Due() && now >= p.dueSince.Add(keyframePatience) }

// sharedMarks is how many worlds' worth of marks a whole runtime takes, at most. That is about a fiftieth of one core.
const sharedMarks = 16

// MarkBudget keeps the marks of all a runtime's worlds cheap. Worlds that race for it may overdraw it a little.
type MarkBudget struct{ paidTo engine.Cell[tape.Time] }

// Afford is a driver.MarkBudget.
func (b *MarkBudget) Afford(now tape.Time, cost time.Duration) bool {
	paidTo := b.paidTo.Get()
	if now.Add(time.Second) < paidTo {
		return false
	}
	b.paidTo.Set(max(paidTo, now).Add(cost / sharedMarks))
	return true
}
