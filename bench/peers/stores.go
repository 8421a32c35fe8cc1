package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom/bench"
)

const greenroom = "greenroom"

// standings are the results of one comparison, by greenroom or the name of a rival.
type standings map[string]bench.Result

func (s *session) config(workload bench.Workload, size, clients, slots int) bench.Config {
	cfg := s.base
	cfg.Workload, cfg.Size, cfg.Clients, cfg.Slots = workload, size, s.shrunk(clients), s.shrunk(slots)
	cfg.Warmup = cfg.Duration / 10
	return cfg
}

func (s *session) runChecked(ctx context.Context, cfg bench.Config) (bench.Report, error) {
	report, err := bench.Run(ctx, cfg)
	if err != nil {
		return nil, err
	}
	r := report[0]
	fmt.Fprintf(s.progress, "%s: %s for %v: %.0f/s, p99 %v\n", s.row, r.Target, cfg.Duration, r.PerSecond, r.Latency.P99)
	return report, report.Check()
}

// bestForm tries the forms of a rival in short turns, since a machine's speed drifts, and returns the fastest.
func (s *session) bestForm(ctx context.Context, cfg bench.Config, r rival) (bench.Target, error) {
	forms := r.forms(cfg)
	sums := make([]float64, len(forms))
	cfg.Duration, cfg.Warmup = cfg.Duration/5, cfg.Warmup/2
	for turn := 0; len(forms) > 1 && turn < s.runs*len(forms); turn++ {
		cfg.Target = forms[turn%len(forms)]
		report, err := s.runChecked(ctx, cfg)
		if err != nil {
			return bench.Target{}, err
		}
		sums[turn%len(forms)] += report[0].PerSecond
	}
	return forms[slices.Index(sums, slices.Max(sums))], nil
}

// compare runs greenroom and the rivals in turns, and shows the run with the median rate of each.
func (s *session) compare(ctx context.Context, cfg bench.Config, names ...string) (standings, error) {
	entrants, targets := []string{greenroom}, []bench.Target{cfg.Target}
	for _, r := range rivals {
		if slices.Contains(names, r.name) && (s.only == nil || slices.Contains(s.only, r.name)) {
			target, err := s.bestForm(ctx, cfg, r)
			if err != nil {
				return nil, err
			}
			entrants, targets = append(entrants, r.name), append(targets, target)
		}
	}
	runs := make([][]bench.Report, len(targets))
	for run := range s.runs {
		cfg.Seed = uint64(run)
		for i, target := range targets {
			cfg.Target = target
			report, err := s.runChecked(ctx, cfg)
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], report)
		}
	}
	table, result := bench.Report{}, standings{}
	for variant := range runs[0][0] {
		for i, name := range entrants {
			if table = append(table, middle(runs[i], variant)); variant == 0 {
				result[name] = table[len(table)-1]
			}
		}
	}
	return result, s.show(table)
}

// middle returns the result with the median rate, and gives it the median of each latency and of the peak of memory.
func middle(runs []bench.Report, variant int) bench.Result {
	var results []bench.Result
	for _, report := range runs {
		results = append(results, report[variant])
	}
	slices.SortFunc(results, func(a, b bench.Result) int { return cmp.Compare(a.PerSecond, b.PerSecond) })
	r := results[len(results)/2]
	r.Latency = bench.Latency{
		P50:   medianOf(results, func(r bench.Result) time.Duration { return r.Latency.P50 }),
		P75:   medianOf(results, func(r bench.Result) time.Duration { return r.Latency.P75 }),
		P90:   medianOf(results, func(r bench.Result) time.Duration { return r.Latency.P90 }),
		P99:   medianOf(results, func(r bench.Result) time.Duration { return r.Latency.P99 }),
		P999:  medianOf(results, func(r bench.Result) time.Duration { return r.Latency.P999 }),
		P9999: medianOf(results, func(r bench.Result) time.Duration { return r.Latency.P9999 }),
		Max:   medianOf(results, func(r bench.Result) time.Duration { return r.Latency.Max }),
	}
	r.PeakMemory = medianOf(results, func(r bench.Result) int64 { return r.PeakMemory })
	return r
}

func medianOf[T cmp.Ordered](results []bench.Result, figure func(bench.Result) T) T {
	var figures []T
	for _, r := range results {
		figures = append(figures, figure(r))
	}
	return median(figures)
}

func (s *session) show(table bench.Report) error {
	err := table.WriteTable(s.out)
	fmt.Fprintln(s.out)
	for _, r := range table {
		r.Workload = bench.Workload(s.row) // so that each row has charts of its own
		s.report = append(s.report, r)
	}
	return err
}

// against judges greenroom's rate as a multiple of the fastest of some rivals, if one of them ran.
func (s *session) against(result standings, goal float64, names ...string) (best bench.Result) {
	for _, name := range names {
		if result[name].PerSecond > best.PerSecond {
			best = result[name]
		}
	}
	if best.PerSecond == 0 {
		return best
	}
	what, ratio := "rate / that of "+best.Target, result[greenroom].PerSecond/best.PerSecond
	if goal == 0 {
		fmt.Fprintf(s.out, "%-58s %9.4g\n", what, ratio)
	} else {
		s.atLeast(what, ratio, goal)
	}
	return best
}

var realStores = []string{"files", "bbolt", "sqlite", "pebble"}

func (s *session) save(ctx context.Context) error {
	result, err := s.compare(ctx, s.config(bench.Save, 4<<10, 256, 10_240), rivalNames()...)
	if err != nil {
		return err
	}
	s.against(result, 2, realStores...)
	s.against(result, 30, "serial")
	s.against(result, 0, "disk")
	var lowest bench.Result
	for _, name := range realStores {
		if r, ran := result[name]; ran && (lowest.Target == "" || r.Latency.P99 < lowest.Latency.P99) {
			lowest = r
		}
	}
	if lowest.Target != "" {
		s.atMost("p99 / the lowest of a rival, that of "+lowest.Target, float64(result[greenroom].Latency.P99)/float64(lowest.Latency.P99), 1)
	}
	return nil
}

func (s *session) large(ctx context.Context) error {
	result, err := s.compare(ctx, s.config(bench.Save, 256<<10, 32, 1024), realStores...)
	s.against(result, 1, realStores...)
	return err
}

func (s *session) single(ctx context.Context) error {
	result, err := s.compare(ctx, s.config(bench.Save, 4<<10, 1, 1024), "disk")
	s.against(result, 0.5, "disk")
	return err
}

func (s *session) load(ctx context.Context) error {
	result, err := s.compare(ctx, s.config(bench.Load, 4<<10, 256, 10_240), realStores...)
	s.against(result, 2, "files")
	s.against(result, 0.5, "bbolt")
	return err
}

func (s *session) uncached(ctx context.Context) error {
	result, err := s.compare(ctx, s.config(bench.Load, 4<<10, 256, 131_072), realStores...)
	for _, name := range realStores {
		if name == "bbolt" {
			s.against(result, 0.6, name)
		} else {
			s.against(result, 0, name)
		}
	}
	return err
}

func (s *session) scale(ctx context.Context) error {
	slots, worlds := s.config(bench.Save, 4<<10, 256, 10_240), s.config(bench.Storm, 4<<10, 256, 1000)
	worlds.Worlds = worlds.Slots
	for _, few := range []bench.Config{slots, worlds} {
		many := few
		many.Slots, many.Worlds = 10*few.Slots, 10*few.Worlds
		least := math.Inf(1) // a run may find memory that the C allocator has kept from a larger one
		f, err := s.medians(func() (figures []float64, _ error) {
			for _, cfg := range []bench.Config{few, many} {
				report, err := s.runChecked(ctx, cfg)
				if err != nil {
					return nil, err
				}
				figures = append(figures, report[0].PerSecond, float64(report[0].PeakMemory)/(1<<20))
			}
			least = min(least, figures[1])
			return figures, nil
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(s.out, "%s: %.0f/s in %.0f MiB with %d; %.0f/s in %.0f MiB with %d\n", few.Workload, f[0], least, few.Slots, f[2], f[3], many.Slots)
		s.atLeast("rate of the many / that of the few", f[2]/f[0], 0.7)
		s.atMost("memory of the many / that of the few", f[3]/least, 10)
	}
	return nil
}

func (s *session) overwrite(ctx context.Context) error {
	cfg := s.config(bench.Save, 4<<10, 256, 10_240)
	cfg.Duration *= 30
	report, err := s.runChecked(ctx, cfg)
	if err != nil {
		return err
	}
	if err := s.show(report); err != nil {
		return err
	}
	timeline := report[0].Timeline
	var rates []float64
	var memory, disk [5]float64 // the peaks in each fifth of the time
	for i, sample := range timeline {
		fifth := i * 5 / len(timeline)
		rates = append(rates, sample.PerSecond)
		memory[fifth], disk[fifth] = max(memory[fifth], float64(sample.Memory)/(1<<20)), max(disk[fifth], float64(sample.Disk)/(1<<20))
	}
	fmt.Fprintf(s.out, "peak MiB in each fifth of the time: memory %.0f, disk %.0f; two revisions of each slot are %d MiB\n",
		memory, disk, 2*cfg.Slots*cfg.Size>>20)
	s.atMost("peak memory in the last fifth / that in the first", memory[4]/memory[0], 1.2)
	s.atMost("peak disk in the last fifth / that in the first", disk[4]/disk[0], 1.2)
	s.atLeast("the slowest interval's rate / the median", slices.Min(rates)/median(rates), 0.3)
	return nil
}
