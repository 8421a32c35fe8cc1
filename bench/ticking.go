package bench

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

// measureTicking is warmAndMeasure that also reports how the worlds fared.
func (l *worldLoad) measureTicking(ctx context.Context, drive driver) (Report, error) {
	var ticking Ticking // of the last drive
	report, err := l.warmAndMeasure(ctx, func(ctx context.Context, duration time.Duration) (time.Duration, error) {
		finish, err := l.watchUnsaved(ctx)
		if err != nil {
			return 0, err
		}
		before, beforeErr := l.subject.rt.Stats(ctx)
		l.lateness.reset()
		l.pauses.reset()
		l.ops.reset()
		start := time.Now()
		elapsed, err := drive(ctx, duration)
		seconds := time.Since(start).Seconds()
		after, afterErr := l.subject.rt.Stats(ctx)

		ticks, late, skipped := after.Ticks-before.Ticks, after.LateTicks-before.LateTicks, after.SkippedTicks-before.SkippedTicks
		ticking = Ticking{
			PerSecond: float64(ticks) / seconds, OnTime: (float64(ticks) - float64(late)) / float64(max(ticks+skipped, 1)),
			Missed: late + skipped, Lateness: l.lateness.latency(), CapturePause: l.pauses.latency(), OldestUnsaved: time.Duration(finish()) * l.period(),
		}
		return elapsed, errors.Join(err, beforeErr, afterErr)
	}, l.ops)
	if err != nil {
		return nil, err
	}
	report[0].Ticking = &ticking
	return report, nil
}

// watchUnsaved follows how many ticks the worlds are ahead of their checkpoints. That is most at the moment when the
// next checkpoint becomes durable.
func (l *worldLoad) watchUnsaved(ctx context.Context) (finish func() (mostTicks uint64), err error) {
	type watched struct {
		world     *runtime.World
		savedTick uint64
	}
	watcher, worlds := l.subject.rt.Watch(), make(map[string]*watched, len(l.open))
	for _, w := range l.open {
		status, err := w.Status(ctx)
		if err != nil {
			watcher.Close()
			return nil, err
		}
		worlds[w.Name()] = &watched{w, status.SavedTick}
	}
	var most uint64
	look := func(w *watched) {
		if status, err := w.world.Status(ctx); err == nil && status.Tick > w.savedTick {
			most = max(most, status.Tick-w.savedTick)
		}
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for notice, err := watcher.Next(ctx); err == nil; notice, err = watcher.Next(ctx) {
			if w := worlds[notice.World]; w != nil && notice.Kind == runtime.NoticeSaved {
				look(w)
				w.savedTick = notice.Tick
			}
		}
	})
	return func() uint64 {
		watcher.Close()
		watching.Wait()
		for _, w := range worlds {
			look(w)
		}
		return most
	}, nil
}
