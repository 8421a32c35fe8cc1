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
	watcher := l.subject.rt.Watch()
	statuses, err := l.subject.rt.Worlds(ctx)
	if err != nil {
		watcher.Close()
		return nil, err
	}
	saved, handles := make(map[string]uint64, len(statuses)), make(map[string]*runtime.World, len(l.open))
	for i := range statuses {
		saved[statuses[i].Name] = statuses[i].SavedTick
	}
	for _, w := range l.open {
		handles[w.Name()] = w
	}
	var most uint64
	note := func(tick, savedTick uint64) { most = max(most, tick-min(tick, savedTick)) }
	watchCtx, stopWatching := context.WithCancel(ctx) // so that a backlog of notices does not hold the end up
	var watching sync.WaitGroup
	watching.Go(func() {
		for notice, err := watcher.Next(watchCtx); err == nil && watchCtx.Err() == nil; notice, err = watcher.Next(watchCtx) {
			if w := handles[notice.World]; w != nil && notice.Kind == runtime.NoticeSaved {
				if status, err := w.Status(ctx); err == nil {
					note(status.Tick, saved[notice.World])
				}
				saved[notice.World] = notice.Tick
			}
		}
	})
	return func() uint64 {
		stopWatching()
		watcher.Close()
		watching.Wait()
		statuses, _ := l.subject.rt.Worlds(ctx) // the Stats that come with it report an error
		for i := range statuses {
			note(statuses[i].Tick, saved[statuses[i].Name])
		}
		return most
	}, nil
}
