package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/bench"
	"github.com/greenroom/greenroom/internal/measure/benchbank"
	"github.com/greenroom/greenroom/runtime"
)

const (
	changedShare = 0.01
	inFlight     = 2560
)

// durable shows that durability costs what has changed, whatever the size of the world.
func (s *session) durable(ctx context.Context) error {
	for _, part := range []func(context.Context) error{s.waitAtRest, s.waitWhileChanging, s.transferRate, s.bytesWritten, s.resumeAfterKill} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

// bankRun is one run of transfers in a world of accounts.
type bankRun struct {
	game    runtime.Config
	rows    int
	clients int // or 0 for a feed
	changed float64
}

func (r bankRun) drive(ctx context.Context, w *runtime.World, duration time.Duration) (transfers, error) {
	if r.clients == 0 {
		return feedTransfers(ctx, w, r.rows, duration)
	}
	return makeTransfers(ctx, r.clients, r.rows, duration, durablyIn(ctx, w))
}

// bankFigures is what a bankRun found.
type bankFigures struct {
	transfers
	missedTicks float64
	heapMiB     float64 // more than before the world was opened, with the store's caches
}

// runBanks runs each in turn.
func (s *session) runBanks(ctx context.Context, runs ...bankRun) ([]bankFigures, error) {
	figures := make([]bankFigures, len(runs))
	for i, r := range runs {
		_, err := s.withRuntime(ctx, r.game, func(rt *runtime.Runtime) (_ []float64, err error) {
			figures[i], err = s.runBank(ctx, rt, r)
			return nil, err
		})
		if err != nil {
			return nil, err
		}
	}
	return figures, nil
}

func (s *session) runBank(ctx context.Context, rt *runtime.Runtime, r bankRun) (f bankFigures, err error) {
	empty := heapInUse()
	w, err := rt.Open(ctx, "bank", "")
	if err != nil {
		return f, err
	}
	if err := benchbank.Fill(ctx, w, r.rows, r.changed); err != nil {
		return f, err
	}
	f.heapMiB = (heapInUse() - empty) / (1 << 20)
	warmup, err := r.drive(ctx, w, s.base.Duration/10)
	if err != nil {
		return f, err
	}
	before, beforeErr := rt.Stats(ctx)
	f.transfers, err = r.drive(ctx, w, s.base.Duration)
	after, afterErr := rt.Stats(ctx)
	if err := errors.Join(err, beforeErr, afterErr); err != nil {
		return f, err
	}
	f.missedTicks = float64(after.LateTicks + after.SkippedTicks - before.LateTicks - before.SkippedTicks)
	f.books.Add(warmup.books)
	return f, audit(ctx, w, r.rows, f.books)
}

func (s *session) waitAtRest(ctx context.Context) error {
	atRest := func(rows int) bankRun { return bankRun{game: tableBank(), rows: rows, clients: 1} }
	f, err := s.medians(func() ([]float64, error) {
		b, err := s.runBanks(ctx, atRest(10), atRest(s.shrunk(100_000)), atRest(s.shrunk(1_000_000)))
		if err != nil {
			return nil, err
		}
		return []float64{median(b[0].waits), median(b[1].waits), median(b[2].waits), b[1].heapMiB, b[2].heapMiB}, nil
	})
	if err == nil {
		fmt.Fprintf(s.out, "at rest, the median wait is %.3f ms with 10 rows, %.3f with 100,000 and %.3f with 1,000,000; the last two take %.1f and %.1f MiB\n",
			f[0], f[1], f[2], f[3], f[4])
		s.atMost("wait with 1,000,000 rows / with ten", f[2]/f[0], 3)
		s.atMost("wait with 1,000,000 rows / with 100,000", f[2]/f[1], 1.25)
		s.atMost("memory with 1,000,000 rows / with 100,000", f[4]/f[3], 10)
	}
	return err
}

func (s *session) waitWhileChanging(ctx context.Context) error {
	changing := func(game runtime.Config) bankRun {
		return bankRun{game: game, rows: s.shrunk(1_000_000), clients: 1, changed: changedShare}
	}
	var missed float64 // in all the runs
	f, err := s.medians(func() ([]float64, error) {
		b, err := s.runBanks(ctx, changing(tableBank()), changing(mapBank()))
		if err != nil {
			return nil, err
		}
		missed += b[0].missedTicks
		return []float64{mean(b[0].waits), percentile99(b[0].waits), slices.Max(b[0].waits), mean(b[1].waits)}, nil
	})
	if err == nil {
		fmt.Fprintf(s.out, "with 1%% of 1,000,000 rows changing each tick, the mean wait is %.2f ms (p99 %.1f, longest %.1f); in a map it is %.0f ms\n",
			f[0], f[1], f[2], f[3])
		s.atLeast("mean wait in a map / p99 wait in a table", f[3]/f[1], 25)
		s.atMost("ticks skipped or over a period late, in all runs", missed, 0)
	}
	return err
}

func percentile99(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*99/100]
}

func (s *session) transferRate(ctx context.Context) error {
	rows, clients := s.shrunk(100_000), s.shrunk(inFlight)
	f, err := s.medians(func() ([]float64, error) {
		b, err := s.runBanks(ctx,
			bankRun{game: tableBank(), rows: rows, clients: clients}, bankRun{game: mapBank(), rows: rows, clients: clients},
			bankRun{game: tableBank(), rows: rows})
		if err != nil {
			return nil, err
		}
		sqlite, err := s.sqliteTransfers(ctx, clients, rows)
		return []float64{b[0].perSecond, b[1].perSecond, sqlite, b[2].perSecond}, err
	})
	if err == nil {
		fmt.Fprintf(s.out, "transfers a second among 100,000 accounts, 2,560 in flight: a table %.0f, a map %.0f, SQLite %.0f\n", f[0], f[1], f[2])
		fmt.Fprintf(s.out, "through one feed, with 2,048 in flight: %.0f\n", f[3])
		s.atLeast("rate in a table / in a map", f[0]/f[1], 5)
		s.atLeast("rate in a table / in SQLite", f[0]/f[2], 5)
	}
	return err
}

// bytesWritten is one run, since it counts bytes and not time.
func (s *session) bytesWritten(ctx context.Context) error {
	cfg := s.base
	cfg.Workload, cfg.Rows, cfg.Changed, cfg.Clients = bench.Durable, s.shrunk(100_000), -1, s.shrunk(inFlight)
	report, err := bench.Run(ctx, cfg)
	if err := errors.Join(err, report.Check()); err != nil {
		return err
	}
	stored, disk := report[0].Storage, report[0].Disk
	for _, sample := range report[0].Timeline {
		disk = max(disk, sample.Disk)
	}
	fmt.Fprintf(s.out, "those transfers changed %d MiB and wrote %d MiB; the state is %d MiB, and the folder was at most %d MiB\n",
		stored.ChangedBytes>>20, stored.WrittenBytes>>20, stored.StateBytes>>20, disk>>20)
	s.atMost("bytes written / bytes changed", float64(stored.WrittenBytes)/float64(stored.ChangedBytes), 4)
	s.atMost("disk / state", float64(disk)/float64(stored.StateBytes), 4)
	return nil
}

func (s *session) resumeAfterKill(ctx context.Context) error {
	f, err := s.medians(func() ([]float64, error) {
		killed, fresh, err := s.resumes(ctx, s.shrunk(1_000_000))
		if err != nil {
			return nil, err
		}
		_, freshTenth, err := s.resumes(ctx, s.shrunk(100_000))
		return []float64{killed, fresh, freshTenth}, err
	})
	if err == nil {
		fmt.Fprintf(s.out, "1,000,000 rows resume in %.3f s after kill -9 and in %.3f s from a fresh base; 100,000 in %.3f s\n", f[0], f[1], f[2])
		s.atMost("resuming after kill -9 / from a fresh base", f[0]/f[1], 2)
		s.atMost("resuming 1,000,000 rows / 100,000", f[1]/f[2], 10)
	}
	return err
}
