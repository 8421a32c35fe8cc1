package actors

import (
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

const (
	// Entries are handed over at the next multiple of handOverEvery, so that many worlds share a sync of the disk. That leaves
	// the store a tenth of a second to have them within one. Ticks alone can wait, since they have no entries.
	handOverEvery, ticksHandedOverEvery = 900 * time.Millisecond, 10 * time.Second
	// maxBatchBytes is the size at which entries are handed over at once.
	maxBatchBytes = 256 << 10
)

// recordKeeper hands a recorded world's entries to Archivist, and takes its keyframes. A world that is not recorded has none.
type recordKeeper struct {
	state    *gameState
	recorder *driver.Recorder // nil between lives
	pace     recording.Pace
	epoch    uint64 // of the world's claim, which GameState forgets before the last batch
	batches  uint64
	next     recording.Content // of the batch that is being written
	timer    *engine.Timer
	plan     handOverPlan
}

// handOverPlan says what the timer is set for.
type handOverPlan uint8

const (
	nothingToHandOver handOverPlan = iota
	onlyTicks
	entries
)

type handOverDue struct{}

// record begins to record the present life, if the world's options say so. A world that a letter or an alarm has opened is
// recorded as its last life was.
func (s *gameState) record(last driver.Retention, begins recording.Content) {
	retention := s.options.Record
	if s.activity.ForMail && retention.Keep == 0 {
		retention = last
	}
	if retention.Keep == 0 {
		retention = driver.Retention{}
	}
	recorder := s.world.Record(retention, s.marks.Afford)
	if recorder == nil {
		return
	}
	if s.recording == nil {
		s.recording = &recordKeeper{state: s, epoch: s.saver.epoch, timer: s.c.NewTimer(handOverDue{})}
	}
	k := s.recording
	k.recorder, k.pace = recorder, recording.Pace{Retention: retention}
	k.takeKeyframe(begins)
}

func (k *recordKeeper) isRecording() bool { return k != nil && k.recorder != nil }

func (k *recordKeeper) endTurn() {
	r, s := k.recorder, k.state
	if r.Broken {
		k.pace.Ask(k.now())
	}
	if int64(r.Tape.Len()) >= min(maxBatchBytes, k.pace.MaxBytes/16) {
		k.handOver()
	}
	if k.pace.Due() && s.phase.Serves() && (!s.world.HasUnfinishedBusiness() || k.pace.Overdue(k.now())) {
		r.Stamp()
		k.handOver()
		k.takeKeyframe(recording.Continuation)
	}
	switch {
	case k.plan < entries && r.Tape.Len() > 0:
		k.plan = entries
		k.timer.Reset(handOverEvery - s.c.Uptime()%handOverEvery)
	case k.plan < onlyTicks && r.HasTicked():
		k.plan = onlyTicks
		k.timer.Reset(ticksHandedOverEvery)
	}
}

func (k *recordKeeper) now() tape.Time { return tape.TimeOf(k.state.c.Now()) }

// flush hands over all that has happened, ticks too.
func (k *recordKeeper) flush() {
	if k.isRecording() {
		k.recorder.Stamp()
		k.handOver()
	}
}

func (k *recordKeeper) handOver() {
	k.timer.Stop()
	k.plan = nothingToHandOver
	if k.recorder.Tape.Len() == 0 {
		return
	}
	k.batches++
	data, summary := k.recorder.Tape.Take(k.batches)
	k.send(&recording.Pending{Label: k.label(k.next, k.batches, summary), Data: data, Bytes: int64(len(data))})
	k.next = recording.Entries
	k.pace.Wrote(summary.To, len(data))
}

func (k *recordKeeper) label(content recording.Content, batch uint64, summary tape.Summary) recording.Label {
	return recording.Label{Content: content, First: batch, Last: batch, Summary: summary}
}

func (k *recordKeeper) send(segment *recording.Pending) {
	s := k.state
	segment.Epoch, segment.Ephemeral, segment.Keep, segment.MaxBytes = k.epoch, s.options.Ephemeral, k.pace.Keep, k.pace.MaxBytes
	s.Archivist.Tell(messages.Archive{World: s.link.Name, Segment: segment, State: s.c.Self()})
}

// takeKeyframe begins a batch, of which nothing has been handed over.
func (k *recordKeeper) takeKeyframe(begins recording.Content) {
	s, kind, content := k.state, tape.Keyframe, recording.Keyframe
	if begins.Opens() {
		kind = tape.Open
	}
	if s.world.HasUnfinishedBusiness() {
		content = recording.LooseKeyframe
	}
	var keyframe *driver.Keyframe
	size := s.world.Size()
	err := engine.Isolate(func() (err error) {
		if size > k.pace.MaxBytes/2 {
			return recording.TooLarge(size, k.pace.MaxBytes)
		}
		keyframe, err = s.world.Keyframe()
		return err
	})
	at := k.recorder.Begin(kind)
	if err == nil {
		size = keyframe.Bytes()
		k.send(&recording.Pending{Label: k.label(content, k.batches+1, tape.Summary{From: at, To: at}), Keyframe: keyframe, Bytes: size})
	} else {
		s.c.Log().Warn("a recording cannot keep a checkpoint, so a replay cannot start here", "world", s.link.Name, "error", err)
	}
	k.next = begins
	k.pace.Took(at, size)
}

func (k *recordKeeper) resumeAfterGap() {
	if k.isRecording() {
		k.recorder.Broken = true
	}
}

func (k *recordKeeper) panicked(cause *engine.PanicError, deed driver.Deed) {
	if k.isRecording() {
		k.recorder.Panicked(cause, deed)
	}
}

func (k *recordKeeper) endLife() {
	if !k.isRecording() {
		return
	}
	s, why := k.state, "asleep"
	switch {
	case s.failure != nil:
		why = "failed"
	case errors.Is(s.refusal, engine.ErrStopped):
		why = "stopped"
	case errors.Is(s.refusal, worlderr.ErrClosed):
		why = "closed"
	case s.refusal != nil:
		why = s.refusal.Error()
	}
	k.recorder.Close(why, s.failure)
	k.handOver()
	k.recorder = nil
}
