package runtime

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// ShowOnlyDurable holds a world's patches, its events and the replies to its players' commands back until the state that they
// came from is durable, so that nothing a player has seen is ever undone. Whatever there is to show starts a checkpoint at once.
func ShowOnlyDurable() WorldOption {
	return setting(func(o *messages.WorldOptions) { o.ShowOnlyDurable = true }, nil)
}

// Patch takes a [Mirror] from the stream's last patch to a later instant of the world.
type Patch struct {
	// Tick is the world's last tick at that instant.
	Tick uint64
	// Reset says that the patch replaces the whole mirror. A stream's first patch does, and so does the first after its world has
	// slept or restarted, or its player has traveled.
	Reset bool

	parts [][]byte
}

// AppendTo appends the patch's binary form, which is what a mirror takes.
func (p Patch) AppendTo(data []byte) []byte {
	return patch.Patch{Tick: p.Tick, Reset: p.Reset, Parts: p.parts}.AppendTo(data)
}

// ViewStream is a stream of the patches that keep one mirror equal to what a player sees. It never slows the world.
type ViewStream struct {
	player *Player
	source engine.Cell[viewSource]
	closed engine.Cell[bool]

	// These belong to the caller of Next.
	pending *engine.Promise[messages.Piece] // asked for by a Next that was cancelled
	parts   [][]byte                        // of the pieces before it
	ticket  patchTicket                     // from the last piece
	end     error
}

// viewSource is a stream as one world knows it.
type viewSource struct {
	seat *seat
	id   uint64
}

func (s viewSource) close() {
	m := &messages.CloseView{Sender: s.seat.ownSender(), Stream: s.id}
	messages.RouteOf(m).Tell(s.seat.world.link, m)
}

// OpenView returns a stream of all that the game's views show to a player. The caller must close it.
func OpenView(ctx context.Context, player *Player) (*ViewStream, error) {
	s := &ViewStream{player: player}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// open waits for any journey to end, since a stream belongs to one world.
func (s *ViewStream) open(ctx context.Context) error {
	for {
		if err := s.player.awaitArrival(ctx); err != nil {
			return err
		}
		seat := s.player.seat.Get()
		err := s.openAt(ctx, seat)
		if err == nil || !errors.Is(err, worlderr.ErrTraveling) && !s.hasLeft(ctx, seat) {
			return err
		}
	}
}

// hasLeft waits for any journey to end, and reports whether the player has traveled on from a seat.
func (s *ViewStream) hasLeft(ctx context.Context, seat *seat) bool {
	return s.player.awaitArrival(ctx) == nil && s.player.seat.Get() != seat
}

// awaitAnywhere is await that follows the player from world to world.
func (s *ViewStream) awaitAnywhere(ctx context.Context) (Patch, error) {
	p, err := s.await(ctx)
	for err != nil && !s.closed.Get() && s.hasLeft(ctx, s.source.Get().seat) {
		if err = s.open(ctx); err != nil {
			break
		}
		s.pending, s.parts, s.ticket = nil, nil, patchTicket{}
		if s.closed.Get() {
			s.source.Get().close()
		}
		p, err = s.await(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return p, ctx.Err() // the next call meets any other error again
	}
	return p, err
}

func (s *ViewStream) openAt(ctx context.Context, seat *seat) error {
	w, sender := seat.world, seat.ownSender()
	m := &messages.OpenView{Sender: sender}
	reply, err := post(ctx, w, messages.RouteOf(m), m)
	if err != nil {
		return err
	}
	id, err := reply.Wait(ctx)
	if err != nil {
		reply.OnResolve(func(id uint64, err error) {
			if err == nil { // it has opened after its caller has gone
				viewSource{seat, id}.close()
			}
		})
		return about(w.Name(), w.explain(err))
	}
	s.source.Set(viewSource{seat, id})
	return nil
}

// Next waits until the player sees something new, and returns the patch for it. A reader that has been away gets one patch to
// the newest state, and not what it has missed. Every patch must be applied, in order, and one goroutine at a time may call Next.
//
// When ctx ends, the stream stays whole. Any other error ends it: the world has ended, the player's handle is stale, a view's
// code has panicked, or the stream is closed, which is [ErrUnsubscribed].
func (s *ViewStream) Next(ctx context.Context) (Patch, error) {
	if s.end == nil && !s.closed.Get() {
		p, err := s.awaitAnywhere(ctx)
		if err == nil {
			return p, nil
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return Patch{}, ctx.Err()
		}
		s.end = err
	}
	if s.closed.Get() {
		return Patch{}, ErrUnsubscribed
	}
	return Patch{}, s.end
}

type patchTicket = engine.Ticket[*messages.NextPatch]

func (s viewSource) askForPatch(ticket patchTicket) *engine.Promise[messages.Piece] {
	w := s.seat.world
	m := &messages.NextPatch{Sender: s.seat.ownSender(), Stream: s.id}
	m.Reply = engine.NewPromise[messages.Piece](w.rt.engine, "a patch")
	if !ticket.Leave(m) {
		messages.RouteOf(m).Tell(w.link, m)
	}
	return m.Reply
}

// await puts a patch together from its pieces.
func (s *ViewStream) await(ctx context.Context) (Patch, error) {
	source := s.source.Get()
	for {
		if s.pending == nil {
			if err := ctx.Err(); err != nil {
				return Patch{}, err
			}
			s.pending = source.askForPatch(s.ticket)
		}
		piece, err := s.pending.Wait(ctx)
		if err != nil {
			return Patch{}, about(source.seat.world.Name(), source.seat.world.explain(err))
		}
		if s.parts != nil {
			piece.Parts = append(s.parts, piece.Parts...)
		}
		s.pending, s.parts, s.ticket = nil, nil, piece.Ticket
		if !piece.More {
			return Patch{Tick: piece.Tick, Reset: piece.Reset, parts: piece.Parts}, nil
		}
		s.parts = piece.Parts
	}
}

// Close ends the stream, and a Next that is waiting. It may be called more than once, from any goroutine.
func (s *ViewStream) Close() {
	s.closed.Set(true)
	s.source.Get().close()
}
