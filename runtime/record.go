package runtime

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/messages"
)

const (
	defaultRecordingBytes = 256 << 20
	minRecordingBytes     = 64 << 10
)

// Record stores a world's inputs, and enough checkpoints to reach any tick of the last keep. [Runtime.History] lists what
// happened, and package replay runs it again. Zero, the default, records nothing.
//
// Entries reach the store within a second. A recording never holds up or fails its world: if the store cannot keep up, it gets a
// marked gap. A field of a command or a reply with the tag `record:"-"` is left out.
func Record(keep time.Duration) WorldOption {
	return setting(func(o *messages.WorldOptions) {
		o.Record.Keep, o.Record.MaxBytes = keep, cmp.Or(o.Record.MaxBytes, defaultRecordingBytes)
	}, invalidUnless(keep == 0 || keep >= time.Second, "Record keeps %v, and that must be 0 or at least 1s", keep))
}

// RecordAtMost bounds a world's recording, before compression. Past it the oldest part goes, however young it is. A world whose
// state takes more than half of this has a history, but cannot be replayed. Default: 256 MiB.
func RecordAtMost(bytes int64) WorldOption {
	return setting(func(o *messages.WorldOptions) { o.Record.MaxBytes = bytes },
		invalidUnless(bytes >= minRecordingBytes, "RecordAtMost is %d bytes, and must be at least %d", bytes, minRecordingBytes))
}

// History returns the recordings in the runtime's store, of every node. The last second may be missing from them:
// see [Runtime.FlushRecordings].
func (rt *Runtime) History() *history.Archive { return history.In(rt.cfg.Store) }

// FlushRecordings returns once all that this runtime's worlds have recorded so far is in the store, or fails after
// Timeouts.Flush. [Runtime.Stop] does this too.
func (rt *Runtime) FlushRecordings(ctx context.Context) error {
	ctx, cancel := rt.engine.WithTimeout(ctx, rt.cfg.FlushTimeout)
	defer cancel()
	worlds, err := rt.openWorlds(ctx)
	if err != nil {
		return err
	}
	var replies []*engine.Promise[struct{}]
	for w := range worlds.Open {
		reply := engine.NewPromise[struct{}](rt.engine, "a world to hand over its recording")
		w.State.Tell(&messages.HandOverRecording{Ask: messages.Ask[struct{}]{Reply: reply}})
		replies = append(replies, reply)
	}
	for _, reply := range replies {
		if _, err := reply.Wait(ctx); err != nil && errors.Is(err, ctx.Err()) { // a world that has ended has handed over all
			return err
		}
	}
	return rt.awaitArchive(ctx)
}

func (rt *Runtime) awaitArchive(ctx context.Context) error {
	_, err := call(ctx, rt, rt.tree.Archivist, "the recordings to be stored", func(ask messages.Ask[struct{}]) any {
		return &messages.AwaitArchive{Ask: ask, Within: rt.cfg.FlushTimeout}
	})
	return err
}

func (rt *Runtime) recordings() savecall.Recordings { return savecall.Recordings{Worlds: rt.worlds()} }

// deleteRecording is for a world that has been closed, whose last entries may still be on their way.
func (rt *Runtime) deleteRecording(ctx context.Context, world string) error {
	if err := rt.awaitArchive(ctx); err != nil {
		return err
	}
	return recording.Delete(ctx, rt.recordings(), world)
}
