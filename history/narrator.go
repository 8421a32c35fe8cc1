package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
)

// narrator turns one world's recording into the entries that a query selects.
type narrator struct {
	recording *recording.Recording
	after     recording.Aftermath
	user      string
	from, to  tape.Time
	// survives holds, for each segment, the highest number that no later life has undone.
	survives []uint64

	cursor     *recording.Cursor
	passed     int  // how many segments have been looked at for a crash before them
	present    bool // the user is in the world, or may be
	rolledBack tape.Time
	afterGap   bool // the last entry that was told is a gap
	ended      bool
	ready      []told
}

// told is an entry, and where it comes from.
type told struct {
	Entry
	segment, place int
}

func newNarrator(ctx context.Context, archive *recording.Archive, r *recording.Recording, q Query) (n *narrator, err error) {
	n = &narrator{recording: r, user: q.User, from: math.MinInt64, to: math.MaxInt64}
	if !q.From.IsZero() {
		n.from = tape.TimeOf(q.From)
	}
	if !q.To.IsZero() {
		n.to = tape.TimeOf(q.To)
	}
	if !slices.ContainsFunc(r.Segments, func(s recording.Segment) bool { return q.User == "" || s.Users.MayInclude(q.User) }) {
		return nil, io.EOF
	}
	n.after, err = archive.Aftermath(ctx, r.World)
	if err != nil {
		return nil, err
	}
	for _, start := range r.Starts() {
		if start.At.Time < n.from { // each says who is present, so nothing before it matters
			n.passed = start.Segment
		}
	}
	n.cursor = r.From(n.passed)
	n.cursor.Skip = n.skips
	n.findSurvivors()
	return n, nil
}

func (n *narrator) findSurvivors() {
	segments := n.recording.Segments
	n.survives = make([]uint64, len(segments))
	highest := uint64(math.MaxUint64)
	if saved := n.after.Saved; saved != nil && (n.after.Crashed || segments[len(segments)-1].Closed) {
		highest = saved.Recorded.Inputs
	}
	for i, s := range slices.Backward(segments) {
		if s.Ephemeral {
			highest = math.MaxUint64
		}
		n.survives[i] = highest
		if s.Content.Opens() && !s.Ephemeral {
			highest = min(highest, s.From.Number)
		}
	}
}

func (n *narrator) skips(index int) bool {
	s := &n.recording.Segments[index]
	if s.From.Time > n.to && !s.Content.Opens() {
		return true
	}
	if n.user == "" {
		return s.To.Time < n.from
	}
	return !s.Users.MayInclude(n.user) && !n.present
}

// fill makes an entry ready, or returns io.EOF.
func (n *narrator) fill(ctx context.Context) error {
	for len(n.ready) == 0 {
		if n.ended {
			return io.EOF
		}
		item, err := n.cursor.Next(ctx)
		switch {
		case errors.Is(err, io.EOF):
			n.passSegments(len(n.recording.Segments) - 1)
			n.tellAftermath()
			n.ended = true
		case err != nil:
			return err
		default:
			if item.Kind != tape.Gap { // a gap may stand for what is missing before its segment
				n.passSegments(item.Segment)
			}
			n.follow(item)
		}
	}
	return nil
}

// passSegments tells what only the labels say: that a life has ended without a word.
func (n *narrator) passSegments(upTo int) {
	segments := n.recording.Segments
	for ; n.passed <= upTo; n.passed++ {
		opening, before := &segments[n.passed], n.entriesBefore(n.passed)
		if !opening.Content.Opens() || before == nil || before.Epoch == opening.Epoch && before.First == opening.First {
			continue
		}
		// The checkpoint may hold a join that the recording has lost, and then the next life holds the user's seat.
		n.present = n.present || n.passed == upTo && n.cursor.Seats(n.user)
		switch {
		case opening.Content == recording.CrashOpening:
			n.tellCrash(before.To, opening.From, "; the world opened again at "+opening.From.Time.UTC().Format(recording.TimeLayout))
		case !before.Closed && before.Epoch != opening.Epoch:
			n.tellOfWorld(Gap, before.To, "the world closed before the end of its recording was stored")
		}
	}
}

func (n *narrator) entriesBefore(segment int) *recording.Segment {
	for i := segment - 1; i >= 0; i-- {
		if s := &n.recording.Segments[i]; !s.Content.IsKeyframe() {
			return s
		}
	}
	return nil
}

func (n *narrator) tellCrash(last, saved tape.Moment, more string) {
	if saved.Number > last.Number {
		n.tellOfWorld(Gap, last, fmt.Sprintf("the last %d inputs before the crash were saved, but not recorded", saved.Number-last.Number))
	}
	n.tellOfWorld(Crash, last, fmt.Sprintf("the last checkpoint is of tick %d%s", saved.Tick, more))
}

// tellAftermath tells what the next life would.
func (n *narrator) tellAftermath() {
	last := n.entriesBefore(len(n.recording.Segments))
	var saved tape.Moment
	if c := n.after.Saved; c != nil {
		saved = tape.Moment{Time: c.Recorded.RolledBack, Tick: c.Tick, Number: c.Recorded.Inputs}
	}
	if n.after.Crashed && last != nil {
		n.tellCrash(last.To, saved, "")
	}
	if saved.Time != 0 {
		n.tellRollback(saved)
	}
}

func (n *narrator) tellRollback(at tape.Moment) {
	if at.Time != n.rolledBack { // a life that ends before its first checkpoint leaves it for the next to note again
		n.rolledBack = at.Time
		n.tellOfWorld(Rollback, at, fmt.Sprintf("back to tick %d", at.Tick))
	}
}

func (n *narrator) tellOfWorld(kind Kind, at tape.Moment, detail string) {
	if n.user == "" || n.present {
		n.tell(told{Entry: Entry{Kind: kind, Detail: detail}}, at)
	}
}

func (n *narrator) tell(t told, at tape.Moment) {
	if at.Time < n.from || at.Time > n.to {
		return
	}
	t.Time, t.World, t.Tick = at.Time.UTC(), n.recording.World, at.Tick
	n.ready, n.afterGap = append(n.ready, t), t.Kind == Gap
}

func (n *narrator) follow(item *recording.Item) {
	mine := n.user != "" && item.User == n.user
	switch item.Kind {
	case tape.Mark, tape.Input:
	case tape.Open, tape.Keyframe:
		if item.Kind == tape.Open && n.user == "" {
			n.tell(n.describe(item), item.Moment)
		}
		n.present = false
	case tape.Present:
		n.present = n.present || mine
	case tape.Rollback:
		n.tellRollback(item.Moment)
	case tape.Gap:
		if item.Missing && n.user != "" && n.recording.Segments[item.Segment].Users.MayInclude(n.user) {
			n.present = true // their join may be among what is missing
		}
		if item.Name != recording.ErasedInput {
			n.tellOfWorld(Gap, item.Moment, item.Error)
		} else if !n.afterGap && n.user == "" {
			n.tellOfWorld(Gap, item.Moment, "inputs of an erased user")
		}
	default:
		if n.user == "" || mine || n.present && item.Kind == tape.Panic {
			n.tell(n.describe(item), item.Moment)
		}
		if mine && (item.Kind == tape.Leave || item.Kind == tape.Join && item.Error == "") {
			n.present = item.Kind == tape.Join
		}
	}
}

func (n *narrator) describe(item *recording.Item) told {
	e := Entry{Kind: Kind(item.Kind.String()), User: item.User, Name: item.Name, Error: item.Error, Detail: detailOf(&item.Entry)}
	if item.Kind == tape.Panic {
		e.Stack = string(item.Data)
	} else {
		e.Arguments, _ = codec.ToJSON(item.Data) // an entry with no data has no arguments
		e.Reply, _ = codec.ToJSON(item.Reply)
	}
	takesEffect := item.Kind != tape.Open && item.Kind != tape.Close && item.Kind != tape.Panic
	e.Undone = takesEffect && (item.Flags&tape.Panicked != 0 || item.Number > n.survives[item.Segment])
	return told{e, item.Segment, item.Place}
}

func detailOf(e *tape.Entry) string {
	var details []string
	switch {
	case e.Key == "" && e.Kind == tape.Inbox:
		details = append(details, "from the host")
	case e.Key == "":
	case e.Kind == tape.Command:
		details = append(details, fmt.Sprintf("key %q", e.Key))
	case e.Kind == tape.Switch:
		details = append(details, "features"+e.Key)
	case e.Kind == tape.Travel, e.Kind == tape.Arrival, e.Kind == tape.Sent:
		details = append(details, fmt.Sprintf("to world %q", e.Key))
	default:
		details = append(details, fmt.Sprintf("from world %q", e.Key))
	}
	if e.Receipt != "" {
		details = append(details, fmt.Sprintf("receipt %q", e.Receipt))
	}
	for flag, words := range []string{"it panicked", "answered later", "secrets left out"} {
		if e.Flags&(1<<flag) != 0 {
			details = append(details, words)
		}
	}
	return strings.Join(details, ", ")
}
