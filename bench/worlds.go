package bench

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

// openers is how many worlds are opened or closed at once, where that is not what is measured.
const openers = 256

// mostTicksTimed is about how many ticks in a second have their lateness tallied. Tallying all of a million would cost more
// than running them.
const mostTicksTimed = 50_000

// worldLoad is the workloads that run worlds.
type worldLoad struct {
	*run
	game Game
	ops  *tally
	book *slotBook // of Drain

	open    []*runtime.World
	first   int      // the number of open[0]
	reached []uint64 // by the number of a world: a tick that was reported durable

	lateness, pauses *tally
}

func newWorldLoad(r *run) *worldLoad {
	l := &worldLoad{run: r, game: r.Game, ops: newTally(r.variant, true), open: make([]*runtime.World, r.Worlds), reached: make([]uint64, r.Worlds)}
	if l.game.Content == nil {
		l.game = stockGame(r.source, r.Seed)
	}
	config := &r.subject.config
	config.Content, config.Registry = l.game.Content, l.game.Registry
	config.Worlds = []runtime.WorldOption{runtime.TickRate(r.TickRate)}
	if r.Workload != Durable {
		config.Worlds = append(config.Worlds, runtime.Autosave(0))
	}
	if r.Workload == Storm || r.Workload == Worlds || r.Workload == Durable {
		l.lateness, l.pauses = newTally("", false), newTally("", false)
		tallies := map[string]*tally{latenessMetric: l.lateness, "greenroom.checkpoint.pause": l.pauses}
		if r.Workload == Worlds {
			tallies["greenroom.save.duration"] = l.ops
			config.Worlds = append(config.Worlds, runtime.Autosave(r.Autosave))
		}
		config.MeterProvider = meters{tallies: tallies, oneTickIn: 1 + r.Worlds*r.TickRate/mostTicksTimed}
	}
	if r.Workload == Drain {
		l.book = newSlotBook(r, r.Clients)
	}
	return l
}

func worldName(number int) string { return "world-" + strconv.Itoa(number) }

func (l *worldLoad) period() time.Duration { return time.Second / time.Duration(l.TickRate) }

func (l *worldLoad) fill(ctx context.Context) error {
	if err := l.subject.start(ctx); err != nil {
		return err
	}
	return l.openAll(ctx)
}

func (l *worldLoad) openOne(ctx context.Context, i int) (err error) {
	l.open[i], err = l.subject.rt.Open(ctx, worldName(l.first+i), l.game.URL, runtime.Seed(mix(l.Seed, uint64(l.first+i))))
	return err
}

func (l *worldLoad) openAll(ctx context.Context) error {
	return inParallel(ctx, openers, l.Worlds, func(i int) error { return l.openOne(ctx, i) })
}

// noteTicks is for worlds that are about to be closed or stopped, which promises to keep all that they have done.
func (l *worldLoad) noteTicks(ctx context.Context) error {
	return inParallel(ctx, openers, len(l.open), func(i int) error {
		status, err := l.open[i].Status(ctx)
		l.reached[l.first+i] = status.Tick
		return err
	})
}

func (l *worldLoad) measure(ctx context.Context) (Report, error) {
	switch l.Workload {
	case Open:
		return l.warmAndMeasure(ctx, l.driveOpens, l.ops)
	case Drain:
		return l.warmAndMeasure(ctx, l.driveStops, l.ops)
	case Storm:
		return l.measureTicking(ctx, l.driveStorms)
	}
	return l.measureTicking(ctx, l.driveAutosave)
}

// driveAutosave counts as missed the checkpoints that the interval called for, less the one that each world may
// have just outside the time.
func (l *worldLoad) driveAutosave(ctx context.Context, duration time.Duration) (time.Duration, error) {
	start := time.Now()
	sleep(ctx, duration)
	if due, done := uint64(l.Worlds)*uint64(duration/l.Autosave), l.ops.count(); l.Rate > 0 && due > done {
		l.ops.miss(due-done, duration-time.Duration(float64(done)/l.Rate*float64(time.Second)))
	}
	return time.Since(start), ctx.Err()
}

func (l *worldLoad) driveStorms(ctx context.Context, duration time.Duration) (elapsed time.Duration, _ error) {
	sleep(ctx, l.period())
	start, storms := time.Now(), 0
	for ; storms == 0 || time.Since(start) < duration; storms++ {
		began := time.Now()
		if l.Rate > 0 {
			if began = start.Add(time.Duration(storms) * l.roundTime()); began.Sub(start) >= duration {
				break
			}
			sleep(ctx, time.Until(began))
		}
		if err := inParallel(ctx, l.Worlds, l.Worlds, func(i int) error {
			_, err := l.open[i].Save(ctx)
			l.ops.add(err, time.Since(began))
			return nil
		}); err != nil {
			return 0, err
		}
		elapsed += time.Since(began)
		sleep(ctx, l.period()) // a world that has not ticked has nothing to save
	}
	if l.Rate == 0 {
		return elapsed, nil
	}
	if due := int(duration / l.roundTime()); due > storms {
		l.ops.miss(uint64((due-storms)*l.Worlds), time.Since(start)-time.Duration(storms)*l.roundTime())
	}
	return max(time.Since(start), time.Duration(storms)*l.roundTime()), nil
}

func (l *worldLoad) driveOpens(ctx context.Context, duration time.Duration) (elapsed time.Duration, err error) {
	for start := time.Now(); err == nil && (elapsed == 0 || time.Since(start) < duration); {
		if err := l.noteTicks(ctx); err != nil {
			return 0, err
		}
		written := l.subject.written.Load()
		if err := inParallel(ctx, openers, l.Worlds, func(i int) error { return l.open[i].Close(ctx) }); err != nil {
			return 0, err
		}
		l.subject.written.Store(written) // closing is not what is measured
		if l.variant == "create" {
			l.first, l.reached = len(l.reached), append(l.reached, make([]uint64, l.Worlds)...)
		}
		round := time.Now()
		err = inParallel(ctx, l.Clients, l.Worlds, func(i int) error {
			began := time.Now()
			err := l.openOne(ctx, i)
			l.ops.add(err, time.Since(began))
			return err
		})
		elapsed += time.Since(round)
	}
	return elapsed, err
}

func (l *worldLoad) driveStops(ctx context.Context, duration time.Duration) (elapsed time.Duration, _ error) {
	for start := time.Now(); elapsed == 0 || time.Since(start) < duration; {
		sleep(ctx, 2*l.period())
		took, err := l.timeStop(ctx)
		if err != nil {
			return 0, err
		}
		elapsed += took
		written := l.subject.written.Load()
		if err := l.fill(ctx); err != nil {
			return 0, err
		}
		l.subject.written.Store(written) // opening is not what is measured
	}
	return elapsed, nil
}

func (l *worldLoad) timeStop(ctx context.Context) (time.Duration, error) {
	if err := l.noteTicks(ctx); err != nil {
		return 0, err
	}
	waits := make([]func(context.Context) (uint64, error), l.Clients)
	number := func(i int) uint64 { return mix(l.Seed+l.book.slots[i].revision, uint64(i)) }
	for i := range waits {
		waits[i] = l.book.values.saveAsync(l.subject.rt.Saves(), l.book.slots[i].name, number(i)).Wait
	}
	began := time.Now()
	if err := l.subject.stop(ctx); err != nil {
		return 0, err
	}
	took := time.Since(began)
	for i, wait := range waits {
		revision, err := wait(ctx)
		l.book.slots[i].answered(revision, number(i), err)
		l.ops.add(err, took)
	}
	for range l.Worlds {
		l.ops.add(nil, took)
	}
	return took, nil
}

func (l *worldLoad) verify(ctx context.Context) error {
	if err := l.noteTicks(ctx); err != nil {
		return err
	}
	if err := l.subject.reopen(ctx, false); err != nil {
		return err
	}
	err := inParallel(ctx, openers, len(l.reached), func(number int) error {
		if err := l.verifyWorld(ctx, number); err != nil {
			return fmt.Errorf("%s: %w", worldName(number), err)
		}
		return nil
	})
	if err == nil && l.book != nil {
		err = l.book.verifySlots(ctx)
	}
	return err
}

func (l *worldLoad) verifyWorld(ctx context.Context, number int) error {
	w, err := l.subject.rt.Open(ctx, worldName(number), "", runtime.ResumeOnly(), runtime.Paused())
	if err != nil {
		return err
	}
	status, err := w.Status(ctx)
	if err != nil {
		return err
	}
	if status.Tick < l.reached[number] {
		return fmt.Errorf("it resumed at tick %d, and had been saved at %d", status.Tick, l.reached[number])
	}
	if l.Game.Content == nil {
		if _, err := runtime.Ask[struct{}](ctx, w, inspectCargo{}); err != nil {
			return err
		}
	}
	return w.Close(ctx)
}
