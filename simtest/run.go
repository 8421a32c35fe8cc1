package simtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Option adjusts [Run] or [Explore].
type Option struct{ apply func(*options) error }

type options struct {
	first           uint64
	seeds, maxSteps int
	span            time.Duration // 0 for no limit
	parallel        bool
	threads         bool
	contracts       Contract
	mustReach       []string
	replay          *schedule
	onTrace         func(seed uint64, steps []Step)
}

func positive(what string, n int) error {
	if n < 1 {
		return fmt.Errorf("%s is %d, and must be at least 1", what, n)
	}
	return nil
}

// Seeds sets how many seeds are tried. Default: 200.
func Seeds(count int) Option {
	return Option{func(o *options) error { o.seeds, o.span = count, 0; return positive("the number of seeds", count) }}
}

// For tries seeds until a span of real time has passed, in place of a count.
func For(span time.Duration) Option {
	return Option{func(o *options) error {
		if span <= 0 {
			return fmt.Errorf("the time to run for is %v, and must be positive", span)
		}
		o.seeds, o.span = math.MaxInt, span
		return nil
	}}
}

// Parallel runs as many seeds at once as GOMAXPROCS allows, so the scenario's runs must share nothing that they change. The
// report is the same as without it: a failure is that of the lowest seed.
func Parallel() Option {
	return Option{func(o *options) error { o.parallel = true; return nil }}
}

// FirstSeed sets the seed to begin with; the others follow it. Default: 1.
func FirstSeed(seed uint64) Option {
	return Option{func(o *options) error { o.first = seed; return nil }}
}

// MaxSteps sets after how many steps, moves of the clock included, a run counts as one that never ends. Default: 1,000,000.
func MaxSteps(steps int) Option {
	return Option{func(o *options) error { o.maxSteps = steps; return positive("MaxSteps", steps) }}
}

// Replay runs a schedule that [Failure.WriteSchedule] wrote, in place of any seeds. If the scenario passes but has changed so
// that the schedule no longer fits it, that is a failure too, since the pass says nothing about the old bug.
func Replay(file string) Option {
	return Option{func(o *options) (err error) { o.replay, err = readSchedule(file); return err }}
}

// MustReach fails a search in which no run reaches one of the states, as [Sim.Reached] and [Report] name them. It does not apply
// to a schedule, nor to a seed that SIMTEST_SEED runs alone.
func MustReach(states ...string) Option {
	return Option{func(o *options) error { o.mustReach = append(o.mustReach, states...); return nil }}
}

// OnTrace shows fn the whole trace of each run, passing ones too. That makes runs a few times slower.
func OnTrace(fn func(seed uint64, steps []Step)) Option {
	return Option{func(o *options) error { o.onTrace = fn; return nil }}
}

// OnThreads runs the scenario on real goroutines and the real clock, for the race detector: one step at a time, there
// are no data races to see. Assertions, [Sim.AlwaysStored] and the checks for panics and leftovers apply. A failure has
// no trace, and may not come again. What clients share needs locks.
func OnThreads() Option {
	return Option{func(o *options) error { o.threads = true; return nil }}
}

// Run runs a scenario under many seeds, and fails the test at the first that breaks a check, with a shrunk trace and the
// command that replays it. It logs what the runs reached. The scenario must make all its state afresh each time.
//
// These environment variables come before the options, apart from [Replay]:
//
//	SIMTEST_SEED      run this seed alone, or with SIMTEST_SEEDS or SIMTEST_FOR begin at it
//	SIMTEST_SEEDS     how many seeds to run
//	SIMTEST_FOR       for how long to run seeds, such as 10m; with SIMTEST_SEEDS, the limit that comes first ends the search
//	SIMTEST_PARALLEL  1 to run seeds on all cores, and 0 to run them on one
//	SIMTEST_TRACE     "full" to print every step of a failure, and not only what the game saw
//	SIMTEST_OUT       a folder to write a failure's HTML trace and schedule to
func Run(t testing.TB, scenario func(*Sim), options ...Option) Report {
	t.Helper()
	level := os.Getenv("SIMTEST_TRACE")
	if level != "" && level != "full" {
		t.Fatalf(`SIMTEST_TRACE is %q, and must be "full" or empty`, level)
	}
	report, err := Explore(scenario, slices.Concat(options, []Option{{fromEnvironment}})...)
	if err != nil {
		t.Fatal(err)
	}
	switch f := report.Failure; {
	case f == nil:
		t.Log(report)
	case f.Check == checkReaches || f.Check == checkFits:
		t.Fatalf("%v%v", f, report)
	default:
		text := f.String()
		if level == "full" {
			text = f.Full()
		}
		f.command = replayCommand(t.Name(), f.Seed)
		t.Fatalf("%s\nReplay it with:\n\t%s\n%s", text, f.command, writeFiles(t.Name(), f))
	}
	return report
}

func fromEnvironment(o *options) (err error) {
	if text := os.Getenv("SIMTEST_SEED"); text != "" {
		o.first, err = strconv.ParseUint(text, 10, 64)
		if err != nil {
			return fmt.Errorf("SIMTEST_SEED is %q, and must be a whole number", text)
		}
		o.seeds, o.span = 1, 0
	}
	if text := os.Getenv("SIMTEST_SEEDS"); text != "" {
		o.seeds, err = strconv.Atoi(text)
		if err != nil || o.seeds < 1 {
			return fmt.Errorf("SIMTEST_SEEDS is %q, and must be a number from 1 up", text)
		}
		o.span = 0
	}
	if text := os.Getenv("SIMTEST_FOR"); text != "" {
		o.span, err = time.ParseDuration(text)
		if err != nil || o.span <= 0 {
			return fmt.Errorf("SIMTEST_FOR is %q, and must be a span of time such as 90s or 10m", text)
		}
		if os.Getenv("SIMTEST_SEEDS") == "" {
			o.seeds = math.MaxInt
		}
	}
	if text := os.Getenv("SIMTEST_PARALLEL"); text != "" {
		o.parallel, err = strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("SIMTEST_PARALLEL is %q, and must be 1 or 0", text)
		}
	}
	if os.Getenv("SIMTEST_SEED") != "" && o.seeds == 1 {
		o.mustReach = nil
	}
	return nil
}

func replayCommand(test string, seed uint64) string {
	parts := strings.Split(test, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	tags := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "-tags" {
				tags = " -tags " + setting.Value
			}
		}
	}
	folder, err := os.Getwd()
	if err != nil {
		folder = "."
	}
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	return fmt.Sprintf("SIMTEST_SEED=%d go test -C %s%s -run %s", seed, quote(folder), tags, quote(strings.Join(parts, "/")))
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_-]+`)

// writeFiles returns a line that says what it wrote.
func writeFiles(test string, f *Failure) string {
	folder := os.Getenv("SIMTEST_OUT")
	if folder == "" {
		return "SIMTEST_TRACE=full prints every step. SIMTEST_OUT=folder writes the trace as a page, and the schedule as a file to commit."
	}
	stem := filepath.Join(folder, fmt.Sprintf("%.60s-%d", unsafeInFileName.ReplaceAllString(test, "_"), f.Seed))
	save := func(file string, write func(io.Writer) error) error {
		var data bytes.Buffer
		if err := write(&data); err != nil {
			return err
		}
		return os.WriteFile(file, data.Bytes(), 0o644)
	}
	written := stem + ".html"
	err := errors.Join(os.MkdirAll(folder, 0o755), save(written, f.WriteHTML))
	if err == nil && f.tape != nil {
		written, err = written+" and "+stem+".json", save(stem+".json", f.WriteSchedule)
	}
	if err != nil {
		return "Writing to SIMTEST_OUT failed: " + err.Error()
	}
	return "Wrote " + written
}
