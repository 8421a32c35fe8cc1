// Command peers measures greenroom against what it could be replaced with, in turns within one run, and reports the
// ratios. It is a module of its own, so that no user of greenroom depends on the rivals.
//
//	go run . --payloads DIR [ROW...]
//
// With no row it runs the comparisons of stores. Run it with --help for the rows and flags.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/greenroom/greenroom/bench"
	"github.com/greenroom/greenroom/internal/measure/benchhost"
)

type row struct {
	name, about string
	byDefault   bool
	measure     func(*session, context.Context) error
}

var rows = []row{
	{"save", "saves of 4 KiB, 256 clients, 10,240 slots", true, (*session).save},
	{"large", "saves of 256 KiB, 32 clients, 1,024 slots", true, (*session).large},
	{"single", "saves of 4 KiB, one client", true, (*session).single},
	{"load", "loads of 4 KiB from 10,240 slots, which fit the memory budget", true, (*session).load},
	{"uncached", "loads of 4 KiB from 131,072 slots, four times the memory budget", true, (*session).uncached},
	{"caller", "the time that SaveAsync of 4 KiB takes from its caller", false, (*session).caller},
	{"command", "a command and its reply", false, (*session).command},
	{"worlds", "10,000 worlds at 20 Hz, each saving 4 KiB every 5 s", false, (*session).worlds},
	{"many", "50,000 worlds at 20 Hz, and 100,000, each saving 4 KiB every 30 s", false, (*session).manyWorlds},
	{"overload", "at least three times the ticks that the machine can run, cheap or of 2 ms", false, (*session).overload},
	{"entities", "a world of 50,000 entities at 20 Hz, saved by snapshot every second", false, (*session).entities},
	{"durable", "durable commands in a world of 1,000,000 rows, and transfers among 100,000", false, (*session).durable},
	{"clients", "clients who watch 1,000 rows at 20 Hz, of which a tenth move, beside Colyseus", false, (*session).clients},
	{"idle", "the memory of a loaded world with no game state", false, (*session).idle},
	{"scale", "ten times the slots, and ten times the worlds", false, (*session).scale},
	{"overwrite", "one run of saves that is 30 times as long", false, (*session).overwrite},
}

// session is one run of the command.
type session struct {
	out, progress io.Writer
	base          bench.Config // the payloads, the duration and the folder
	runs          int
	shrink        int      // divides the numbers of slots and worlds
	only          []string // rivals

	row    string
	report bench.Report
}

func main() {
	runAsVictim()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	s := &session{out: stdout, progress: stderr}
	flags := pflag.NewFlagSet("peers", pflag.ContinueOnError)
	flags.SetOutput(stderr)
	payloads := flags.String("payloads", "", "take each payload as a fresh slice of the files in `DIR` (default: made-up bytes)")
	flags.StringVar(&s.base.Target.Dir, "dir", os.TempDir(), "make the scratch folders in `DIR`")
	flags.DurationVar(&s.base.Duration, "for", 10*time.Second, "how long each run measures")
	flags.IntVar(&s.runs, "runs", 3, "how many runs each median is taken from")
	flags.IntVar(&s.shrink, "shrink", 1, "divide the numbers of slots, worlds and rows by this, for a quick look")
	flags.StringSliceVar(&s.only, "rivals", nil, fmt.Sprint("run only these of ", rivalNames()))
	html := flags.String("html", "", "write a report of the stores' median runs to `FILE`")
	json := flags.String("json", "", "write those runs to `FILE` as lines of JSON")
	profile := flags.String("cpuprofile", "", "write a CPU profile of the whole command to `FILE`")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "Usage: peers [flags] [ROW...]\n\nRows (by default the first five; \"all\" for all):")
		for _, r := range rows {
			fmt.Fprintf(stderr, "  %-10s %s\n", r.name, r.about)
		}
		fmt.Fprint(stderr, "\nFlags:\n", flags.FlagUsages())
	}
	err := flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	if err = errors.Join(err, s.check(flags.Args())); err != nil {
		fmt.Fprintf(stderr, "peers: %v\nRun it with --help for usage.\n", err)
		return 2
	}
	if *payloads != "" {
		s.base.Payloads = os.DirFS(*payloads)
	}
	err = benchhost.Profile(*profile, func() error { return s.measure(ctx, flags.Args()) })
	if err = errors.Join(err, writeFile(*html, s.report.WriteHTML), writeFile(*json, s.report.WriteJSON)); err != nil {
		fmt.Fprintln(stderr, "peers:", err)
		return 1
	}
	return 0
}

func (s *session) check(names []string) error {
	for _, name := range names {
		if name != "all" && !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return fmt.Errorf("unknown row %q", name)
		}
	}
	for _, name := range s.only {
		if !slices.Contains(rivalNames(), name) {
			return fmt.Errorf("unknown rival %q", name)
		}
	}
	if s.runs < 1 || s.shrink < 1 || s.base.Duration < 10*time.Millisecond {
		return errors.New("--runs and --shrink must be at least 1, and --for at least 10ms")
	}
	return nil
}

func (s *session) measure(ctx context.Context, names []string) error {
	fmt.Fprintf(s.out, "%s\nfile system %s; medians of %d runs of %v\n",
		benchhost.Machine(), benchhost.FileSystem(s.base.Target.Dir), s.runs, s.base.Duration)
	if s.shrink > 1 {
		fmt.Fprintf(s.out, "with 1/%d of the slots, worlds and rows that each row names\n", s.shrink)
	}
	for _, r := range rows {
		if len(names) == 0 && r.byDefault || slices.Contains(names, r.name) || slices.Contains(names, "all") {
			s.row = r.name
			fmt.Fprintf(s.out, "\n== %s: %s\n", r.name, r.about)
			if err := r.measure(s, ctx); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

func writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

func (s *session) shrunk(n int) int { return max(n/s.shrink, 1) }

func (s *session) atLeast(what string, value, goal float64) {
	s.judge(what, value, ">=", goal, value >= goal)
}
func (s *session) atMost(what string, value, goal float64) {
	s.judge(what, value, "<=", goal, value <= goal)
}

func (s *session) judge(what string, value float64, relation string, goal float64, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Fprintf(s.out, "%-58s %9.4g   goal %s %-5g %s\n", what, value, relation, goal, verdict)
}

// medians measures s.runs times, and returns the median of each figure.
func (s *session) medians(measure func() ([]float64, error)) ([]float64, error) {
	var columns [][]float64
	for run := range s.runs {
		figures, err := measure()
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(s.progress, "%s, run %d: %.5g\n", s.row, run+1, figures)
		columns = append(columns, make([][]float64, len(figures)-len(columns))...)
		for i, figure := range figures {
			columns[i] = append(columns[i], figure)
		}
	}
	middles := make([]float64, len(columns))
	for i, column := range columns {
		middles[i] = median(column)
	}
	return middles, nil
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
