// Package viewstream is the reading end of a stream of patches, which package runtime exports as ViewStream. The gateway uses it
// directly, to serve many streams without a goroutine for each.
package viewstream

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/messages"
)

// ErrClosed is what a reader gets after Close.
var ErrClosed = errors.New("unsubscribed")

// WaitsFor ends the sentence "waiting for ..." in a deadlock report.
const WaitsFor = "a patch"

// ticket comes with a patch, and lets the request for the next one wait in the world's tray without waking the world.
type ticket = engine.Ticket[*messages.NextPatch]

// Source is a stream as one world knows it.
type Source interface {
	// NewRequest returns a request for the next piece of a patch, with its promise.
	NewRequest() *messages.NextPatch
	// Send puts a request in the world's mailbox.
	Send(*messages.NextPatch)
	// Explain adds what the world knows to the error of such a request.
	Explain(error) error
	// Follow waits for any journey to end, and opens the stream where the player is then. It returns nil if that is still here.
	// If ctx ends first, the opening goes on, until the next call takes it up or Close ends it.
	Follow(context.Context) (Source, error)
	Close()
}

// Stream puts patches together from their pieces, and follows its player from world to world. It has one reader at a time, which
// either waits in [Stream.Next], or calls [Stream.Request] and later [Stream.Take].
type Stream struct {
	source engine.Cell[Source]
	closed engine.Cell[bool]

	// These belong to the reader.
	pending *engine.Promise[messages.Piece] // has been asked for, and not taken
	parts   [][]byte                        // of the pieces before it
	ticket  ticket                          // from the last piece
	end     error
	// inTray is the last request if that went through the tray. Nothing but the tray and the world has seen such a request, so
	// once it is answered it can be used again.
	inTray, spare *messages.NextPatch
}

// New returns a stream that begins at a source.
func New(source Source) *Stream {
	s := new(Stream)
	s.source.Set(source)
	return s
}

// Request asks for the next patch, and returns the promise of its first piece. The reader may call Take once the function that it
// has given to that promise's OnResolve has been called.
func (s *Stream) Request() *engine.Promise[messages.Piece] {
	if s.pending == nil {
		m := s.spare
		if m == nil {
			m = s.source.Get().NewRequest()
		}
		s.pending, s.inTray, s.spare = m.Reply, m, nil
		if !s.ticket.Leave(m) {
			s.inTray = nil
			s.source.Get().Send(m)
		}
	}
	return s.pending
}

// Take returns the patch that was requested, if all of it has come. Otherwise the reader must call Next, which waits for the rest
// of a large patch, follows a journey, or says why the stream has ended.
func (s *Stream) Take() (p patch.Patch, whole bool) {
	piece, err := s.pending.Wait(context.Background())
	if err != nil {
		return p, false
	}
	if s.inTray != nil {
		s.spare = s.inTray
		*s.spare.Reply = *engine.NewPromise[messages.Piece](s.pending.Engine(), WaitsFor)
	}
	return s.add(piece)
}

// add takes in the piece that was pending, and returns the patch if that was its last.
func (s *Stream) add(piece messages.Piece) (p patch.Patch, whole bool) {
	if s.parts != nil {
		piece.Parts = append(s.parts, piece.Parts...)
	}
	s.pending, s.parts, s.ticket = nil, nil, piece.Ticket
	if piece.More {
		s.parts = piece.Parts
		return p, false
	}
	return piece.Patch, true
}

// Next waits for a patch. When ctx ends, the stream stays whole. Any other error ends it.
func (s *Stream) Next(ctx context.Context) (patch.Patch, error) {
	if s.end == nil && !s.closed.Get() {
		p, err := s.awaitInAnyWorld(ctx)
		if err == nil {
			return p, nil
		}
		if ctx.Err() != nil {
			return patch.Patch{}, ctx.Err() // the next call meets any other error again
		}
		s.end = err
	}
	if s.closed.Get() {
		return patch.Patch{}, ErrClosed
	}
	return patch.Patch{}, s.end
}

func (s *Stream) awaitInAnyWorld(ctx context.Context) (patch.Patch, error) {
	for {
		p, err := s.await(ctx)
		if err == nil || s.closed.Get() {
			return p, err
		}
		next, followErr := s.source.Get().Follow(ctx)
		if followErr != nil {
			if s.closed.Get() {
				s.source.Get().Close() // Follow may have begun an opening since Close
			}
			return p, followErr
		}
		if next == nil {
			return p, err
		}
		s.source.Set(next)
		s.pending, s.parts, s.ticket = nil, nil, ticket{}
		if s.closed.Get() {
			next.Close()
		}
	}
}

func (s *Stream) await(ctx context.Context) (patch.Patch, error) {
	for {
		if s.pending == nil && ctx.Err() != nil {
			return patch.Patch{}, ctx.Err()
		}
		piece, err := s.Request().Wait(ctx)
		if err != nil {
			return patch.Patch{}, s.source.Get().Explain(err)
		}
		if p, whole := s.add(piece); whole {
			return p, nil
		}
	}
}

// Close ends the stream, and the request that is waiting. It may be called more than once, from any goroutine.
func (s *Stream) Close() {
	s.closed.Set(true)
	s.source.Get().Close()
}
