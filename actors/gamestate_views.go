package actors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// maxPieceBytes is well below the limit on a message between nodes.
const maxPieceBytes = 1 << 20

var errViewClosed = errors.New("the stream of patches is closed")

// viewDesk decides when a world publishes its views, and answers the requests for patches. A world has none until a player
// opens a view.
//
// A world that ticks by itself publishes after a tick, so that many commands share one patch. It does that at the engine's
// leisure, so that on a busy machine it is patches that become fewer, and not ticks. Any other world publishes after each input.
// Neither does so while no stream waits for a patch.
type viewDesk struct {
	state     *gameState
	publisher *driver.Publisher // of this life; nil until it is needed
	freshness freshness
	inLine    bool          // for a turn at leisure
	timer     *engine.Timer // in case the tick does not come
	gate      durableGate   // shut while the last round is not durable, if the world shows only what is

	streams map[uint64]*viewStream
	open    []*viewStream
	viewers []*driver.Viewer // of the open streams, in their order
	ended   []uint64         // streams whose readers may not have been told why; the oldest first
	lastID  uint64
	waiting int         // streams that have a request
	asked   *viewStream // in this turn
	// tray takes the requests of the streams that have had the last round. They count as waiting only once they are collected.
	tray engine.Tray[*messages.NextPatch]
}

// freshness says how the last round compares with the world.
type freshness uint8

const (
	fresh        freshness = iota // nothing has happened since
	awaitingTick                  // something has, and will be published at leisure after the next tick
	due                           // something has, and will be published as soon as a stream waits
)

type viewStream struct {
	driver.Viewer
	id      uint64
	sender  messages.Sender
	request *messages.NextPatch
	rest    patch.Patch // of the patch that is being sent in pieces
	missed  bool        // the last life ended before the stream had its last round
	end     error       // why it has ended
}

type publishDue struct{}

func (s *gameState) openView(m *messages.OpenView) {
	if s.audience.views == nil {
		s.audience.views = &viewDesk{state: s, streams: map[uint64]*viewStream{}, timer: s.c.NewTimer(publishDue{})}
	}
	m.Reply.Resolve(s.audience.views.add(m.Sender))
}

func (d *viewDesk) add(sender messages.Sender) (id uint64, err error) {
	s := d.state
	if err := s.players.roster.Check(sender); err != nil {
		return 0, err
	}
	if len(d.open) >= s.MaxSubscribers {
		return 0, fmt.Errorf("%w: the world has %d streams of patches, which is Limits.Subscribers", engine.ErrOverloaded, len(d.open))
	}
	d.lastID++
	stream := &viewStream{Viewer: driver.Viewer{User: sender.User}, id: d.lastID, sender: sender}
	d.streams[stream.id], d.open, d.viewers = stream, append(d.open, stream), append(d.viewers, &stream.Viewer)
	d.noteChange()
	return stream.id, nil
}

// find returns a sender's stream, or nil. The desk may be nil.
func (d *viewDesk) find(id uint64, sender messages.Sender) *viewStream {
	if d == nil || d.streams[id] == nil || d.streams[id].sender != sender {
		return nil
	}
	return d.streams[id]
}

// nextPatch does not count as a use of the world, and wakes it only for a stream that has missed something.
func (s *gameState) nextPatch(m *messages.NextPatch) {
	d := s.audience.views
	switch stream := d.find(m.Stream, m.Sender); {
	case stream == nil:
		m.Refuse(worlderr.NotRun(cmp.Or(s.refusal, s.players.roster.Check(m.Sender), worlderr.ErrStale)))
	case stream.end != nil:
		m.Refuse(stream.end)
	case stream.request != nil:
		m.Refuse(fmt.Errorf("%w: a stream of patches has one reader", saveload.ErrInvalid))
	default:
		stream.request, d.asked = m, stream
		d.waiting++
		if take(&stream.missed) && !s.phase.Alive() {
			s.link.Mode.Tell(messages.Wake{})
		}
	}
}

func (s *gameState) closeView(m *messages.CloseView) {
	d := s.audience.views
	if closed := d.find(m.Stream, m.Sender); closed != nil {
		d.endIf(errViewClosed, func(stream *viewStream) bool { return stream == closed })
		delete(d.streams, closed.id)
		d.ended = slices.DeleteFunc(d.ended, func(id uint64) bool { return id == closed.id })
	}
	m.Reply.Resolve(struct{}{}, nil)
}

// endIf ends some of the open streams. It remembers why for as many streams as a world may have open.
func (d *viewDesk) endIf(cause error, ends func(*viewStream) bool) {
	d.collect()
	d.viewers = d.viewers[:0]
	d.open = slices.DeleteFunc(d.open, func(stream *viewStream) bool {
		if !ends(stream) {
			d.viewers = append(d.viewers, &stream.Viewer)
			return false
		}
		stream.Reset()
		stream.end, stream.rest = cause, patch.Patch{}
		if stream.request == nil {
			d.ended = append(d.ended, stream.id)
			return true
		}
		take(&stream.request).Refuse(cause)
		d.waiting--
		delete(d.streams, stream.id)
		return true
	})
	for len(d.ended) > d.state.MaxSubscribers {
		delete(d.streams, d.ended[0])
		d.ended = d.ended[1:]
	}
	if len(d.open) == 0 {
		d.timer.Stop()
	}
}

func (d *viewDesk) dismiss(user string, cause error) {
	d.endIf(cause, func(stream *viewStream) bool { return stream.User == user })
}

// dismissAll is for a world that ends. Its error says that no request has run, so that another node asks the next owner.
func (d *viewDesk) dismissAll(cause error) {
	d.endIf(worlderr.NotRun(cause), func(*viewStream) bool { return true })
}

// endTurn publishes if that is due, and answers the streams for which there is something new.
func (d *viewDesk) endTurn(turn any) {
	s, asked := d.state, take(&d.asked)
	if leisure, given := turn.(*engine.LeisureTurn); given {
		d.inLine = false
		defer leisure.End()
	}
	if !s.phase.Serves() && !s.phase.SavesLast() {
		d.startAnew()
		return
	}
	if len(d.open) == 0 {
		return
	}
	d.review(turn)
	if d.gate.opens(s) {
		d.answerAll()
	}
	if d.gate.isOpen() && d.freshness == due {
		d.collect()
		if d.waiting > 0 || s.phase.SavesLast() {
			d.publish()
		}
	}
	if asked != nil && d.gate.isOpen() {
		d.answer(asked)
	}
}

// review brings the freshness up to date with a turn.
func (d *viewDesk) review(turn any) {
	s := d.state
	if d.publisher == nil || d.publisher.Behind() {
		d.noteChange()
	}
	if d.freshness != awaitingTick {
		return
	}
	ticksByItself := s.phase.Serves() && !s.activity.Paused && s.activity.Pace != messages.Stepped
	_, atLeisure := turn.(*engine.LeisureTurn)
	switch {
	case !ticksByItself || atLeisure:
		d.freshness = due
		d.timer.Stop()
	case d.inLine:
	case turn == tickDue{} || turn == publishDue{}:
		d.inLine = true
		d.timer.Stop()
		s.c.AskForLeisure()
	case !d.timer.Armed():
		d.timer.Reset(s.world.Step() * 3 / 2)
	}
}

func (d *viewDesk) noteChange() {
	if d.freshness == fresh {
		d.freshness = awaitingTick
	}
}

// publish runs a round. A panic in it ends the streams for which it ran, and not the world, which has only been read.
func (d *viewDesk) publish() {
	s := d.state
	for len(d.open) > 0 {
		if d.publisher == nil {
			d.publisher = s.world.NewPublisher()
		}
		round := d.publisher.Publish(d.viewers)
		if round.Panic != nil {
			s.c.LogPanic("game code panicked in a view", round.Panic, "world", s.link.Name, "tick", s.world.Ticks())
			d.endIf(round.Panic, func(stream *viewStream) bool { return round.Culprit == nil || round.Culprit == &stream.Viewer })
			d.startAnew()
			continue
		}
		d.freshness = fresh
		if round.News && s.audience.held != nil {
			d.gate.shut(s)
		}
		if d.gate.opens(s) || d.gate.isOpen() {
			d.answerAll()
		}
		return
	}
}

// startAnew drops what has been published, so that each stream's next patch is a reset.
func (d *viewDesk) startAnew() {
	if d.publisher == nil {
		return
	}
	d.collect()
	for _, stream := range d.open {
		stream.missed = d.freshness != fresh || !stream.Current() || len(stream.rest.Parts) > 0
		stream.Reset()
	}
	take(&d.publisher).Close()
	d.gate.abandon()
	d.timer.Stop()
}

func (d *viewDesk) answerAll() {
	for _, stream := range d.open {
		d.answer(stream)
	}
}

func (d *viewDesk) answer(stream *viewStream) {
	if stream.request == nil {
		return
	}
	var piece messages.Piece
	if len(stream.rest.Parts) > 0 {
		piece.Patch, stream.rest = stream.rest.Cut(maxPieceBytes)
	} else if p := stream.Next(); len(p.Parts) > 0 {
		piece.Patch, stream.rest = p.Cut(maxPieceBytes)
		if len(stream.rest.Parts) == 0 {
			piece.Ticket = d.tray.Open()
		}
	} else {
		return
	}
	piece.More = len(stream.rest.Parts) > 0
	d.waiting--
	take(&stream.request).Reply.Resolve(piece, nil)
}

// collect takes the requests out of the tray, and closes that.
func (d *viewDesk) collect() { d.tray.Close(d.state.nextPatch) }
