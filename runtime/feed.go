package runtime

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/greenroom/greenroom/internal/world/feed"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// busyPause is how long a feed waits for a world that other senders keep full.
const busyPause = time.Millisecond

// Feed gives a world durable commands in order, many at a time, and leaves no holes: whatever happens, the world holds commands
// 1 to n of the feed, for some n, and none after them. When the world is busy, a feed waits instead of being refused.
//
// The first error, a handler's own included, ends the feed, and every later call returns it. After [ErrOutcomeUnknown], the
// world may hold more commands than [Feed.Durable] counts. So have the handler count the commands in a component.
// To go on after an error, read that count with a query and the option [Durable], and start a new feed there.
//
// A Feed is for one goroutine at a time. Replies are dropped. With C as any, it takes commands of several types.
type Feed[C any] struct {
	from Sender
	rt   *Runtime
	id   uint64

	durable uint64
	waiting []messages.Command // all that are not known to be durable, oldest first; those that were sent have a Reply
	sent    int                // of waiting
	err     error
}

// NewFeed starts a feed from the host or from a player.
func NewFeed[C any](from Sender) *Feed[C] {
	w, _ := from.from()
	return &Feed[C]{from: from, rt: w.rt, id: w.rt.engine.Random() | 1}
}

// Send copies a command and sends it. It waits only while the feed has half of Limits.Commands under way, or the world is full.
// If ctx ends first, the command is not part of the feed, and the error matches [ErrNotRun].
func (f *Feed[C]) Send(ctx context.Context, command C) error {
	if err := f.settle(ctx, max(1, f.rt.cfg.MaxCommands/2)-1); err != nil {
		return err
	}
	m := messages.Command{Durable: true}
	if err := f.world().checkCommand(&m, command, reflect.TypeFor[any]()); err != nil {
		f.err = f.failure(len(f.waiting), err)
		return f.err
	}
	f.waiting = append(f.waiting, m)
	err := f.sendWaiting(ctx)
	if err != nil && f.err == nil {
		f.waiting = f.waiting[:len(f.waiting)-1]
	}
	return err
}

// Flush returns once every command that Send has taken is durable. If ctx ends first, the feed goes on.
func (f *Feed[C]) Flush(ctx context.Context) error {
	err := f.settle(ctx, 0)
	if err != nil && f.err == nil {
		return fmt.Errorf("%w: the wait ended and the feed goes on: %w", ErrOutcomeUnknown, ctx.Err())
	}
	return err
}

// Durable returns how many of the feed's commands are known to have succeeded and to be durable, as of the last Send or Flush.
func (f *Feed[C]) Durable() uint64 { return f.durable }

// settle takes the answers that are there, and waits for more until few enough commands are left.
func (f *Feed[C]) settle(ctx context.Context, left int) error {
	for f.err == nil {
		if err := f.sendWaiting(ctx); err != nil {
			return err
		}
		if len(f.waiting) == 0 || len(f.waiting) <= left && !f.waiting[0].Reply.Done() {
			return nil
		}
		if err := f.takeAnswer(ctx); err != nil {
			return err
		}
	}
	// What came before a command that was refused at the door still counts.
	for f.sent > 0 {
		if _, err := f.waiting[0].Reply.Wait(ctx); err != nil {
			break
		}
		f.confirm()
	}
	return f.err
}

func (f *Feed[C]) sendWaiting(ctx context.Context) error {
	for f.sent < len(f.waiting) {
		m := new(f.waiting[f.sent])
		m.Feed = feed.Place{Feed: f.id, Number: f.durable + uint64(f.sent) + 1, First: f.sent == 0}
		var w *World
		w, m.Sender = f.from.from()
		reply, err := post(ctx, w, commandRoute, m)
		switch {
		case err == nil:
			f.waiting[f.sent].Reply = reply
			f.sent++
		case !errors.Is(err, ErrOverloaded):
			return err
		case f.sent > 0:
			err = f.takeAnswer(ctx)
		default:
			err = f.pause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeAnswer waits for the oldest command. If the world had no room for it, it has refused all later ones too, and they are sent again.
func (f *Feed[C]) takeAnswer(ctx context.Context) error {
	oldest := f.waiting[0].Reply
	if _, err := oldest.Wait(ctx); !oldest.Done() {
		return worlderr.NotRun(err)
	}
	switch _, err := oldest.Wait(ctx); {
	case err == nil:
		f.confirm()
	case errors.Is(err, ErrNotRun) && errors.Is(err, ErrOverloaded):
		// A new id keeps a later command that is still on its way from following the new copy of this one.
		f.sent, f.id = 0, f.rt.engine.Random()|1
		return f.pause(ctx)
	default:
		f.sent, f.err = 0, f.failure(0, f.world().explain(err))
	}
	return f.err
}

// world returns the sender's world, which changes when a player travels.
func (f *Feed[C]) world() *World {
	w, _ := f.from.from()
	return w
}

func (f *Feed[C]) confirm() {
	f.waiting[0] = messages.Command{}
	f.waiting, f.sent, f.durable = f.waiting[1:], f.sent-1, f.durable+1
}

func (f *Feed[C]) pause(ctx context.Context) error {
	if err := f.rt.engine.Sleep(ctx, busyPause); err != nil {
		return worlderr.NotRun(err)
	}
	return nil
}

func (f *Feed[C]) failure(index int, err error) error {
	return about(f.world().Name(), fmt.Errorf("command %d of the feed: %w", f.durable+uint64(index)+1, err))
}
