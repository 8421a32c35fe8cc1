package chain

import "slices"

// Want is what a checkpoint must hold.
type Want uint8

const (
	// Everything is all the world's rows. They replace what is stored.
	Everything Want = iota
	// Changes is what has changed since the checkpoint before, whether or not that one became durable.
	Changes
	// ChangesAndView is Changes, and also a frozen view of all rows at the same instant, from which a new base is written later.
	ChangesAndView
)

// Estimate describes a checkpoint before it is taken. The sizes are of encoded rows, and may be rough.
type Estimate struct {
	Changed, Total int64
	// Last marks the checkpoint that releases the world. No chore may be running.
	Last bool
}

func (e Estimate) mostlyChanged() bool { return 2*e.Changed >= e.Total }

// rebasePhase is how far a new base has got.
type rebasePhase uint8

const (
	// noRebase means that the present base will do, or that a new one is not worth its cost yet.
	noRebase rebasePhase = iota
	// viewTaken means that a durable checkpoint has left a view, which waits for its chore. Later deltas go in new segments.
	viewTaken
	// baseWriting means that a chore is writing the view.
	baseWriting
	// baseWritten means that the new base is in the store, and that the next root will list it.
	baseWritten
)

// rebase is a new base on its way.
type rebase struct {
	phase    rebasePhase
	replaces int // how many of the segments hold what the view holds
	view     *Content
	origin   baseOrigin
	base     *segment // once written
}

// baseOrigin is what was so at the instant of a base.
type baseOrigin struct {
	total int64 // the estimate of the world's size
	asks  int   // how many calls of AskForRebase it answers
}

// restAfterFailure is how many checkpoints pass before a chore follows one that has failed.
const restAfterFailure = 8

// Writer decides how each checkpoint of one life of a world is stored. It does no I/O.
//
// Invariants: at most one Write and one Chore are under way, and never in the same lane. The segments and the tail are the world as
// of the last Write that has ended, unless changesLost is set. After a failure, the tail holds batches that the store does not have yet.
type Writer struct {
	// What every turn of a world reads comes first, so that it shares a line of the processor's cache.
	chore       *Chore
	rest        int  // checkpoints to go before the next chore
	noChores    bool // NextChore has found none since a job last ended, so it need not look again
	changesLost bool
	asks        int
	origin      baseOrigin // of the present base
	rebase      rebase

	Position
	world  string
	limits Limits
	bytes  int64 // of the last durable checkpoint
}

// NewWriter returns a writer that goes on from a position.
func NewWriter(world string, from Position, limits Limits) *Writer {
	w := &Writer{Position: from, world: world, limits: limits}
	if len(from.segments) > 0 {
		w.bytes = (&Root{segments: from.segments, tail: from.tail}).Bytes()
		w.origin.total = from.segments[0].bytes
	}
	if from.rebaseAsked {
		w.AskForRebase()
	}
	return w
}

// Bytes returns the size of the last checkpoint with its base and deltas, before compression. For a small world it is 0 until
// the writer has stored one.
func (w *Writer) Bytes() int64 { return w.bytes }

// StartOver makes the next checkpoint hold everything.
func (w *Writer) StartOver() { w.changesLost = true }

// AskForRebase has a new base written soon, so that the rows which have been deleted until now leave the store.
func (w *Writer) AskForRebase() { w.asks++ }

func (w *Writer) owesRebase() bool { return w.asks > w.origin.asks }

// WantsCheckpoint reports whether a rebase needs a checkpoint to get on, even if the world has not changed.
func (w *Writer) WantsCheckpoint() bool {
	return w.rebase.phase == baseWritten || w.rebase.phase == noRebase && w.owesRebase() && w.rest == 0
}

// Begin plans a checkpoint. Each Write must be given to Saved or Failed before the next Begin, whether or not it was prepared.
func (w *Writer) Begin(e Estimate) *Write {
	if w.rebase.phase == baseWritten {
		w.segments = append([]segment{*w.rebase.base}, w.segments[w.rebase.replaces:]...)
		w.origin, w.rebase = w.rebase.origin, rebase{}
	}
	x := &Write{Want: w.want(e), origin: baseOrigin{total: e.Total, asks: w.asks}, inline: w.limits.tail()}
	if x.Want == Everything || e.Last {
		w.rebase = rebase{}
	}
	if x.Want == Everything {
		w.changesLost = false
		if e.mostlyChanged() {
			x.inline = w.limits.piece()
		}
	} else {
		x.root = Root{segments: slices.Clone(w.segments), tail: w.tail, rebaseAsked: w.owesRebase()}
	}
	target := w.target(x)
	x.out = pieceWriter{world: w.world, limits: w.limits, perTxn: piecesPerTxn, segment: target}
	x.root.retired = w.retired(x.root.segments)
	if e.Last {
		x.surplus = w.takeSurplus(target.lane)
	}
	if !slices.ContainsFunc(w.lanes, func(l lane) bool { return l.pieces > 0 || l.busy }) {
		x.root.tidySerial = w.head.Serial + 1
	}
	if len(w.lanes) > 0 { // a small world has no lanes, and no chore that could take one
		w.lanes.at(target.lane).busy = true
	}
	return x
}

func (w *Writer) want(e Estimate) Want {
	if len(w.segments) == 0 || w.changesLost || e.Total <= int64(w.limits.tail()) || e.mostlyChanged() {
		return Everything
	}
	base, deltas := w.segments[0].bytes, int64(0)
	for _, s := range w.segments[1:] {
		deltas += max(s.bytes, int64(s.pieces)*w.limits.pieceCost())
	}
	grown, shrunk := 3*deltas >= 2*base, 3*e.Total < w.origin.total
	switch {
	case !grown && !shrunk && !w.owesRebase():
		return Changes
	case e.Total <= int64(w.limits.piece()): // one transaction, so not worth a chore
		return Everything
	case deltas >= 2*max(base, e.Total): // the background has failed or fallen behind, and the chain must not grow without end
		return Everything
	case e.Last && w.owesRebase():
		return Everything
	case e.Last || w.rebase.phase != noRebase || w.rest > 0:
		return Changes
	}
	return ChangesAndView
}

// target returns the segment that gets a write's pieces: the last one if it can take more deltas, or else a new one.
func (w *Writer) target(x *Write) segment {
	closed := max(1, w.rebase.replaces)
	if count := len(x.root.segments); count > closed && !w.lanes[x.root.segments[count-1].lane].busy {
		return x.root.segments[count-1]
	}
	return w.newSegment()
}

// newSegment takes the lowest lane that nothing needs, so that a world uses the same few keys for ever.
func (w *Writer) newSegment() segment {
	number := 0
	for ; number < len(w.lanes); number++ {
		if l := w.lanes[number]; !l.busy && !l.keptBy(w.head) && w.used(number) == 0 {
			break
		}
	}
	return newSegment(number, w.head.Revision)
}

// used returns how many pieces of a lane the next root may list.
func (w *Writer) used(number int) int {
	if w.rebase.phase == baseWritten && w.rebase.base.lane == number {
		return w.rebase.base.pieces
	}
	return piecesIn(w.segments, number)
}

func piecesIn(segments []segment, lane int) int {
	for _, s := range segments {
		if s.lane == lane {
			return s.pieces
		}
	}
	return 0
}

// retired returns the lanes that kept revisions need, apart from those of some segments.
func (w *Writer) retired(segments []segment) (retired []retiredLane) {
	for number, l := range w.lanes {
		if l.keptBy(w.head) && piecesIn(segments, number) == 0 {
			retired = append(retired, retiredLane{lane: number, until: l.until})
		}
	}
	return retired
}

// takeSurplus returns the pieces that nothing needs, in all lanes but one, and marks their lanes as busy.
func (w *Writer) takeSurplus(except int) (found []surplus) {
	for number, l := range w.lanes {
		used := w.used(number)
		if number != except && !l.busy && l.pieces > used && (used > 0 || !l.keptBy(w.head)) {
			found = append(found, surplus{lane: number, from: used, to: l.pieces})
			w.lanes[number].busy = true
		}
	}
	return found
}

func (w *Writer) endSweep(surpluses []surplus, swept bool) {
	w.noChores = false
	for _, s := range surpluses {
		w.lanes[s.lane].busy = false
		if swept {
			w.lanes[s.lane].pieces = s.from
		}
	}
}

// endPieces frees the lane of a job that has ended, and notes what it may have put there.
func (w *Writer) endPieces(out *pieceWriter) {
	w.noChores = false
	if s := out.segment; s.pieces > 0 || s.lane < len(w.lanes) {
		w.lanes.wrote(s.lane, s.pieces)
		w.lanes[s.lane].busy = false
	}
}

// Failed ends a write that did not become durable. The next checkpoint makes up for it: no change needs to be captured twice.
func (w *Writer) Failed(x *Write) {
	w.endPieces(&x.out)
	w.endSweep(x.surplus, x.swept)
	if x.Want != Everything && x.complete && !x.out.sent {
		w.tail = x.out.entries
	} else {
		w.changesLost = true
	}
}

// Saved ends a write whose root is durable. The memory of its transaction is reused.
func (w *Writer) Saved(x *Write, head Head) {
	w.endPieces(&x.out)
	w.endSweep(x.surplus, x.swept)
	w.segments, w.tail, w.head, w.bytes, w.rest = x.root.segments, nil, head, x.root.Bytes(), max(0, w.rest-1)
	for _, s := range w.segments {
		w.lanes[s.lane].until = w.head.Revision
	}
	if len(w.segments) > 0 { // otherwise the next checkpoint holds everything, so a small world keeps no copy of itself
		w.tail = x.root.tail
	}
	x.rootBuffer.Release()
	switch x.Want {
	case Everything:
		w.origin = x.origin
	case ChangesAndView:
		w.rebase = rebase{phase: viewTaken, replaces: len(w.segments), view: x.view, origin: x.origin}
	case Changes:
	}
}

// NextChore returns work for the background, or nil. It must be given to EndChore, whether or not it was run.
func (w *Writer) NextChore() *Chore {
	if w.chore != nil || w.rest > 0 || w.noChores {
		return nil
	}
	// Deleting comes first, so that the store does not hold three bases at once.
	if found := w.takeSurplus(-1); found != nil {
		w.chore = &Chore{out: pieceWriter{world: w.world}, surplus: found}
	} else if w.rebase.phase == viewTaken {
		w.chore = &Chore{out: pieceWriter{world: w.world, limits: w.limits, perTxn: 1, segment: w.newSegment()}, view: w.rebase.view}
		w.lanes.at(w.chore.out.segment.lane).busy = true
		w.rebase.phase, w.rebase.view = baseWriting, nil
	}
	w.noChores = w.chore == nil
	return w.chore
}

// ChoreIsUseless reports whether the running chore writes a base that a later checkpoint has overtaken. It may then be cut short.
func (w *Writer) ChoreIsUseless() bool {
	return w.chore != nil && w.chore.surplus == nil && w.rebase.phase != baseWriting
}

// EndChore takes the outcome of the running chore.
func (w *Writer) EndChore() {
	c, useless := w.chore, w.ChoreIsUseless()
	w.chore = nil
	if !c.done && !useless {
		w.rest = restAfterFailure
	}
	if c.surplus != nil {
		w.endSweep(c.surplus, c.done)
		return
	}
	w.endPieces(&c.out)
	switch {
	case useless:
	case c.done:
		w.rebase.phase, w.rebase.base = baseWritten, new(c.out.segment)
	default:
		w.rebase = rebase{}
	}
}
