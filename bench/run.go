package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/greenroom/greenroom/internal/measure/benchdata"
	"github.com/greenroom/greenroom/internal/measure/benchhost"
	"github.com/greenroom/greenroom/saveload"
)

// Run measures a workload, and leaves nothing behind, also when ctx ends. An error means that there is no measurement,
// and matches [saveload.ErrInvalid] if the Config is wrong. Operations that fail and data that does not read back are
// findings, which are in [Result.Err].
func Run(ctx context.Context, cfg Config) (Report, error) {
	return eachVariant(ctx, cfg, runOnce)
}

// run is one use of a target, from the scratch folder's making to its removal.
type run struct {
	Config
	variant string
	source  *benchdata.Source
	subject *subject
}

func eachVariant(ctx context.Context, cfg Config, measure func(context.Context, run) (Report, error)) (Report, error) {
	cfg, err := cfg.settled()
	if err != nil {
		return nil, err
	}
	source, err := benchdata.New(cfg.Payloads, cfg.Size)
	if err != nil {
		return nil, err
	}
	var report Report
	for _, r := range variantsOf(run{Config: cfg, source: source}) {
		results, err := measure(ctx, r)
		if err != nil {
			return nil, err
		}
		report = append(report, results...)
	}
	return report, nil
}

func variantsOf(r run) (variants []run) {
	switch r.Workload {
	case HotSlot:
		asked := r.Policy
		for _, r.Policy = range []saveload.Policy{saveload.Reject, saveload.Queue, saveload.Latest} {
			r.variant = r.Policy.String()
			if asked == 0 || asked == r.Policy {
				variants = append(variants, r)
			}
		}
	case Open:
		for _, r.variant = range []string{"create", "resume"} {
			variants = append(variants, r)
		}
	default:
		variants = append(variants, r)
	}
	return variants
}

// workload is a run's own part.
type workload interface {
	// fill starts the subject and gives it its first data.
	fill(ctx context.Context) error
	measure(ctx context.Context) (Report, error)
	// verify reads everything back from a subject that has been reopened.
	verify(ctx context.Context) error
}

func runOnce(ctx context.Context, r run) (report Report, err error) {
	r.subject, err = newSubject(r.Target)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.subject.remove(ctx)) }()
	benchhost.Settle(r.subject.scratch)
	debug.FreeOSMemory()

	var w workload
	switch {
	case r.Workload == Durable:
		w = newDurableLoad(&r)
	case r.Workload == Clients:
		viewers := newViewerLoad(&r)
		defer viewers.close()
		w = viewers
	case r.Workload.hasWorlds():
		w = newWorldLoad(&r)
	default:
		w = newSlotLoad(&r)
	}
	r.tell("filling", Sample{})
	if err := w.fill(ctx); err != nil {
		return nil, err
	}
	if report, err = w.measure(ctx); err != nil {
		return nil, err
	}
	r.tell("verifying", Sample{})
	problem := w.verify(ctx)
	for i := range report {
		report[i].Verified = problem == nil
		if problem != nil {
			report[i].Err = errors.Join(fmt.Errorf("reading back: %w", problem), report[i].Err)
		}
	}
	return report, ctx.Err()
}

func (r *run) tell(phase string, sample Sample) {
	if r.Progress != nil {
		r.Progress(Progress{Name: Result{Workload: r.Workload, Variant: r.variant}.Name(), Phase: phase, Sample: sample})
	}
}

// driver puts load on the subject for about the given time, and returns how much of the time counts.
type driver func(ctx context.Context, duration time.Duration) (elapsed time.Duration, err error)

func (r *run) warmAndMeasure(ctx context.Context, drive driver, tallies ...*tally) (Report, error) {
	if r.Warmup > 0 {
		r.tell("warming up", Sample{})
		if _, err := drive(ctx, r.Warmup); err != nil {
			return nil, err
		}
	}
	return r.measure(ctx, drive, tallies...)
}

// measure returns a result for each tally.
func (r *run) measure(ctx context.Context, drive driver, tallies ...*tally) (Report, error) {
	writtenBefore := r.subject.written.Load()
	for _, t := range tallies {
		t.reset()
	}
	r.tell("measuring", Sample{})
	began, cpuBefore := time.Now(), benchhost.CPU()
	finish := r.sample(began, tallies)
	elapsed, err := drive(ctx, r.Duration)
	cores := float64(benchhost.CPU()-cpuBefore) / float64(max(time.Since(began), 1))
	timelines, peakMemory := finish()

	report := make(Report, len(tallies))
	for i, t := range tallies {
		report[i] = Result{Elapsed: elapsed, Cores: cores, PeakMemory: peakMemory, Timeline: timelines[i]}
		t.fill(&report[i])
		switch {
		case t.writes && r.Target.Direct != nil:
			report[i].Written = report[i].Acknowledged
		case t.writes:
			report[i].Written = r.subject.written.Load() - writtenBefore
		}
	}
	r.describe(report)
	return report, errors.Join(err, ctx.Err())
}

func (r *run) describe(report Report) {
	disk, fileSystem := r.subject.diskBytes(), benchhost.FileSystem(r.subject.scratch)
	if disk == 0 {
		fileSystem = "none here"
	}
	for i := range report {
		result := &report[i]
		result.Workload, result.Target, result.Durability = r.Workload, r.Target.Name, r.Target.Durability
		result.Machine, result.FileSystem, result.Disk = benchhost.Machine(), fileSystem, disk
		result.Settings = r.settings(r.source.About)
	}
}

// sample keeps a timeline for each tally until finish is called.
func (r *run) sample(began time.Time, tallies []*tally) (finish func() (timelines [][]Sample, peakMemory int64)) {
	timelines, counts := make([][]Sample, len(tallies)), make([]uint64, len(tallies))
	for i, t := range tallies {
		counts[i] = t.countEver()
	}
	var peak int64
	var last time.Duration
	take := func() {
		total := Sample{At: time.Since(began), Memory: benchhost.Memory()}
		for i, t := range tallies {
			sample, count := total, t.countEver()
			sample.PerSecond = float64(count-counts[i]) / max(total.At-last, 1).Seconds()
			timelines[i], counts[i] = append(timelines[i], sample), count
			total.PerSecond += sample.PerSecond
		}
		if r.Target.Direct == nil { // walking a file for each slot would cost such a target dearly
			total.Disk = r.subject.diskBytes()
		}
		for _, timeline := range timelines {
			timeline[len(timeline)-1].Disk = total.Disk
		}
		peak, last = max(peak, total.Memory), total.At
		r.tell("measuring", total)
	}
	stop := every(min(max(r.Duration/20, 10*time.Millisecond), time.Second), take)
	return func() ([][]Sample, int64) {
		stop()
		if last == 0 {
			take()
		}
		return timelines, max(peak, benchhost.Memory())
	}
}
