package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

const (
	// feedEvents is how many events may wait for their turn to cross.
	feedEvents       = 4096
	maxEventsAtATime = 1024
	// fullBatchBytes ends a batch. An event of this size or more travels alone, so that it has the whole message.
	fullBatchBytes = 64 << 10
)

var errUnsubscribed = errors.New("unsubscribed")

// feed is a subscription at its world's node. It has one batch on its way at a time, so a slow node drops events, and
// counts them, just as a slow reader does.
type feed struct {
	stream   *engine.Stream[messages.Event]
	fetching bool
	held     *wire.Event // did not fit in the last batch; the job owns it while fetching
}

func (v *visitor) addFeed(id uint64, stream *engine.Stream[messages.Event]) {
	if v.feeds == nil {
		v.feeds = map[uint64]*feed{}
	}
	v.feeds[id] = &feed{stream: stream}
}

func (v *visitor) endFeed(id uint64) {
	if f := v.feeds[id]; f != nil {
		f.stream.End(errUnsubscribed)
		delete(v.feeds, id)
	}
}

func (v *visitor) endFeeds() {
	for id := range inOrder(v.feeds) {
		v.endFeed(id)
	}
}

func (h *host) fetch(c *engine.Context, o *opening, v *visitor, id uint64) {
	f := v.feeds[id]
	if f == nil || f.fetching {
		return
	}
	f.fetching = true
	codec := h.codec
	engine.Job("events of "+o.world.Name, then(c, func(events []wire.Event, end error) {
		f.fetching = false
		if v.feeds[id] == f {
			h.sendEvents(o, v, id, events, end)
		}
	}), func() ([]wire.Event, error) { return f.next(codec) })
}

// next waits for an event, and returns it with those that are behind it, and with why there will be no more.
func (f *feed) next(codec wire.Codec) (events []wire.Event, end error) {
	ctx, stopWaiting := context.WithCancel(context.Background())
	defer stopWaiting()
	if f.held != nil {
		events, f.held = []wire.Event{*f.held}, nil
		return events, nil
	}
	for size := 0; len(events) < maxEventsAtATime && size < fullBatchBytes; stopWaiting() {
		event, missed, err := f.stream.Next(ctx)
		if err != nil && err == ctx.Err() { //nolint:errorlint // Next returns it bare
			break
		} else if err != nil {
			return events, err
		}
		packed, err := codec.PackEvent(event, missed)
		if err != nil {
			return events, fmt.Errorf("the event %s cannot cross nodes: %w", packed.Name, err)
		}
		if len(events) > 0 && len(packed.Value) >= fullBatchBytes {
			f.held = &packed
			break
		}
		events, size = append(events, packed), size+len(packed.Value)
	}
	return events, nil
}

func (h *host) sendEvents(o *opening, v *visitor, id uint64, events []wire.Event, end error) {
	m := o.message(wire.Events, id)
	m.Events, m.Failure, m.Moved = events, h.codec.Describe(end), moving(end) && o.world.Phase.Get().Ended != nil
	if err := h.send(v.node, m); err != nil {
		m.Events, m.Failure, m.Moved = nil, h.codec.Describe(fmt.Errorf("an event cannot cross nodes: %w", err)), false
		h.post(v.node, m)
	}
	if m.Failure != nil {
		v.endFeed(id)
		h.finishIfQuiet(o)
	}
}
