package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// replayAll runs every recorded world again, as one would before a deploy. The demo may be running meanwhile.
func replayAll(ctx context.Context, o options, out *report) (err error) {
	content, err := fs.Sub(embedded, "content")
	if err != nil {
		return err
	}
	store, err := pebblestore.OpenSnapshot(o.data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	game, archive := replay.Game{Registry: newRegistry(), Content: content}, history.In(store)
	worlds, different := 0, 0
	for span, err := range archive.Worlds(ctx, "") {
		if err != nil {
			return err
		}
		verified, err := verify(ctx, game, archive, span.World)
		if err != nil {
			return err
		}
		same := verified.Same()
		out.result(event{Event: "replayed", World: span.World, Tick: &verified.Tick, Same: &same, Gaps: &verified.Gaps, Skipped: &verified.Skipped}, "%v", verified)
		worlds++
		if !same {
			different++
		}
	}
	switch {
	case worlds == 0:
		return errors.New("nothing is recorded; run the demo with --record first")
	case different > 0:
		return fmt.Errorf("%d of %d worlds do not replay the same", different, worlds)
	}
	return nil
}

func verify(ctx context.Context, game replay.Game, archive *history.Archive, world string) (replay.Report, error) {
	r, err := replay.Open(ctx, game, archive, world)
	if err != nil {
		return replay.Report{}, err
	}
	verified, err := r.Verify(ctx)
	return verified, errors.Join(err, r.Close())
}
