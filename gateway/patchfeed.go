package gateway

import (
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/internal/world/viewstream"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/runtime"
)

// patchFeed takes a player's patches to the socket, one at a time. It requests a patch only when the last has been written and
// the client keeps up, so a slow client holds one patch, and its next one has the newest state.
//
// A feed is in one place at a time, and so needs no lock. It waits for the world with no goroutine, then stands in the queue of
// the gateway's [senders], and then is visited by one of those. Only when it has to wait for something else, such as a full
// socket, a pong or a journey, does it get a goroutine of its own.
type patchFeed struct {
	seat     *seat
	conn     *connection
	out      *frameWriter
	stream   *viewstream.Stream
	answered func(messages.Piece, error) // runs on the world's goroutine
}

func newPatchFeed(s *seat, view *runtime.ViewStream) *patchFeed {
	f := &patchFeed{seat: s, conn: s.conn, out: s.conn.socket.out, stream: (*viewstream.Stream)(view)}
	senders := &s.conn.gateway.senders
	f.answered = func(messages.Piece, error) { senders.add(f) }
	return f
}

// request hands the feed over to the world.
func (f *patchFeed) request() { f.stream.Request().OnResolve(f.answered) }

// visit is for a sender, and never waits. The feed stops here, or in one of its goroutines, once its connection has ended.
func (f *patchFeed) visit() {
	if f.conn.ended.Load() {
		return
	}
	if p, whole := f.stream.Take(); whole {
		f.send(p)
	} else {
		go f.awaitPatch()
	}
}

func (f *patchFeed) awaitPatch() {
	p, err := f.stream.Next(f.conn.ctx)
	if err != nil {
		f.seat.viewEnded(err)
		return
	}
	f.send(p)
}

// send never waits.
func (f *patchFeed) send(p patch.Patch) {
	buffer := takeBuffer()
	*buffer = appendPatchFrame(*buffer, p)
	tooFarAhead := false
	if f.conn.pace.countPatch(len(*buffer)) {
		*buffer = appendTextFrame(*buffer, ping)
		tooFarAhead = f.conn.pace.behind()
	}
	finishWrite := f.out.tryWrite(*buffer)
	if finishWrite == nil && !tooFarAhead {
		returnBuffer(buffer)
		f.request()
		return
	}
	go f.awaitClient(finishWrite, buffer, tooFarAhead)
}

func (f *patchFeed) awaitClient(finishWrite func() error, buffer *[]byte, tooFarAhead bool) {
	if finishWrite != nil && finishWrite() != nil {
		f.conn.broke()
	}
	returnBuffer(buffer)
	if tooFarAhead {
		f.conn.pace.awaitClient()
	}
	if !f.conn.ended.Load() {
		f.request()
	}
}
