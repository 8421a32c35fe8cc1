package runtime

import (
	"context"
	"fmt"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

const maxUnreadNotices = 1 << 16

// NoticeKind says what a [Notice] reports.
type NoticeKind uint8

// The kinds of notice. More may be added.
const (
	// NoticeProgress reports a new load state, or what the world waits for in one.
	NoticeProgress = NoticeKind(messages.NoticeState)
	// NoticeLoaded reports that a world runs from Tick on: after opening, waking or restarting.
	NoticeLoaded = NoticeKind(messages.NoticeLoaded)
	// NoticeSwitched reports that a switch of the experience or of a feature has succeeded.
	NoticeSwitched = NoticeKind(messages.NoticeSwitched)
	// NoticeSaved reports that the world as of Tick is durable, as Revision.
	NoticeSaved = NoticeKind(messages.NoticeSaved)
	// NoticeSaveFailed reports a checkpoint that failed. It is tried again, unless the world is lost or ending.
	NoticeSaveFailed = NoticeKind(messages.NoticeSaveFailed)
	// NoticeFailed reports that a world has failed to load, or has dropped its unsaved state.
	NoticeFailed = NoticeKind(messages.NoticeFailed)
	// NoticeStuck reports a world that is stuck in game code.
	NoticeStuck = NoticeKind(messages.NoticeStuck)
	// NoticeAsleep reports that a world has gone to sleep.
	NoticeAsleep = NoticeKind(messages.NoticeAsleep)
	// NoticeClosed is the last notice of an opening. Its Err is set if the world is not durable.
	NoticeClosed = NoticeKind(messages.NoticeClosed)
	// NoticeAlarmFailed reports an alarm that has failed three times or more in a row. It is tried again.
	NoticeAlarmFailed = NoticeKind(messages.NoticeAlarmFailed)
)

// String returns the kind in lower case, such as "saved".
func (k NoticeKind) String() string {
	names := [...]string{"progress", "loaded", "switched", "saved", "save failed", "failed", "stuck", "asleep", "closed", "alarm failed"}
	if k == 0 || int(k) > len(names) {
		return fmt.Sprintf("NoticeKind(%d)", k)
	}
	return names[k-1]
}

// Notice is a turn in a world's life.
type Notice struct {
	Kind  NoticeKind
	World string
	Progress
	Experience string
	Source     experience.Source
	Tick       uint64
	Revision   uint64
	Err        error
	// Missed counts the notices that were dropped just before this one, because the reader was too slow.
	Missed int
}

// Watcher is a stream of the notices of all of a runtime's worlds.
type Watcher struct {
	stream *engine.Stream[messages.Notice]
}

// Watch returns the notices from now on. Call it before Open to see a load from its start. It holds 65,536 unread notices.
func (rt *Runtime) Watch() *Watcher {
	w := &Watcher{engine.NewStream[messages.Notice](rt.engine, "a notice", maxUnreadNotices)}
	rt.cfg.Notices.Add(w.stream)
	return w
}

// Next waits for a notice. After Stop it returns those that are left, the final saves among them, and then [ErrStopped].
func (w *Watcher) Next(ctx context.Context) (Notice, error) {
	n, missed, err := w.stream.Next(ctx)
	if err != nil {
		return Notice{}, err
	}
	return Notice{
		Kind: NoticeKind(n.Kind), World: n.World, Progress: progressOf(&n.Phase), Experience: n.Phase.Choice.Experience,
		Source: n.Phase.Choice.Source, Tick: n.Tick, Revision: n.Revision, Err: n.Err, Missed: missed,
	}, nil
}

// Close ends the stream. It may be called more than once.
func (w *Watcher) Close() { w.stream.End(ErrUnsubscribed) }
