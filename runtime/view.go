package runtime

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/viewstream"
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
type ViewStream viewstream.Stream

// OpenView returns a stream of all that the game's views show to a player. The caller must close it.
func OpenView(ctx context.Context, player *Player) (*ViewStream, error) {
	var unfinished engine.Cell[*viewOpening]
	source, err := player.openViewSource(ctx, &unfinished)
	if err != nil {
		unfinished.Get().abandon()
		return nil, err
	}
	return (*ViewStream)(viewstream.New(source)), nil
}

// Next waits until the player sees something new, and returns the patch for it. A reader that has been away gets one patch to
// the newest state, and not what it has missed. Every patch must be applied, in order, and one goroutine at a time may call Next.
//
// When ctx ends, the stream stays whole. Any other error ends it: the world has ended, the player's handle is stale, a view's
// code has panicked, or the stream is closed, which is [ErrUnsubscribed].
func (s *ViewStream) Next(ctx context.Context) (Patch, error) {
	p, err := (*viewstream.Stream)(s).Next(ctx)
	return Patch{Tick: p.Tick, Reset: p.Reset, parts: p.Parts}, err
}

// Close ends the stream, and a Next that is waiting. It may be called more than once, from any goroutine.
func (s *ViewStream) Close() { (*viewstream.Stream)(s).Close() }

// viewSource is a stream as the world of one seat knows it. It is a viewstream.Source.
type viewSource struct {
	seat *seat
	id   uint64
	// next is the opening in the world that the player has traveled to. It outlasts a call of Follow, so that a reader whose
	// waits are shorter than that world's answer asks only once.
	next engine.Cell[*viewOpening]
}

// openViewSource waits for any journey to end, since a source belongs to one world.
func (p *Player) openViewSource(ctx context.Context, unfinished *engine.Cell[*viewOpening]) (viewstream.Source, error) {
	for {
		if err := p.awaitArrival(ctx); err != nil {
			return nil, err
		}
		seat := p.seat.Get()
		source, err := seat.openViewSource(ctx, unfinished)
		if err == nil || !errors.Is(err, worlderr.ErrTraveling) && !seat.isLeftBehind(ctx) {
			return source, err
		}
	}
}

// isLeftBehind waits for any journey to end, and reports whether the player has traveled on from the seat.
func (s *seat) isLeftBehind(ctx context.Context) bool {
	return s.player.awaitArrival(ctx) == nil && s.player.seat.Get() != s
}

// openViewSource goes on with the opening that an earlier call has left for this seat. If ctx ends first, it leaves its own.
func (s *seat) openViewSource(ctx context.Context, unfinished *engine.Cell[*viewOpening]) (viewstream.Source, error) {
	opening := unfinished.Get()
	if opening == nil || opening.seat != s {
		m := &messages.OpenView{Sender: s.ownSender()}
		reply, err := post(ctx, s.world, messages.RouteOf(m), m)
		if err != nil {
			return nil, err
		}
		opening.abandon()
		opening = &viewOpening{s, reply}
		unfinished.Set(opening)
	}
	id, err := opening.reply.Wait(ctx)
	if err == nil || ctx.Err() == nil {
		unfinished.Set(nil)
	}
	if err != nil {
		return nil, about(s.world.Name(), s.world.explain(err))
	}
	return &viewSource{seat: s, id: id}, nil
}

// viewOpening is a request for a stream whose answer has not been taken.
type viewOpening struct {
	seat  *seat
	reply *engine.Promise[uint64]
}

// abandon closes the stream once it has opened. The opening may be nil.
func (o *viewOpening) abandon() {
	if o == nil {
		return
	}
	o.reply.OnResolve(func(id uint64, err error) {
		if err == nil {
			(&viewSource{seat: o.seat, id: id}).Close()
		}
	})
}

func (s *viewSource) NewRequest() *messages.NextPatch {
	m := &messages.NextPatch{Sender: s.seat.ownSender(), Stream: s.id}
	m.Reply = engine.NewPromise[messages.Piece](s.seat.world.rt.engine, viewstream.WaitsFor)
	return m
}

func (s *viewSource) Send(m *messages.NextPatch) { messages.RouteOf(m).Tell(s.seat.world.link, m) }

func (s *viewSource) Explain(err error) error {
	return about(s.seat.world.Name(), s.seat.world.explain(err))
}

func (s *viewSource) Follow(ctx context.Context) (viewstream.Source, error) {
	if !s.seat.isLeftBehind(ctx) {
		return nil, nil
	}
	return s.seat.player.openViewSource(ctx, &s.next)
}

func (s *viewSource) Close() {
	s.next.Get().abandon()
	m := &messages.CloseView{Sender: s.seat.ownSender(), Stream: s.id}
	messages.RouteOf(m).Tell(s.seat.world.link, m)
}
