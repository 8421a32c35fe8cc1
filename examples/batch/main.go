// Batch simulates the first month of an outbreak once, forks that checkpoint into 100 runs with a seed each, and plays them
// all at full speed. It writes a line of CSV for each run, and the same flags always give the same lines.
//
//	go run ./examples/batch --runs 100 --days 365
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	goruntime "runtime"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
)

//go:embed content
var content embed.FS

const (
	original   = "first-month"
	sharedDays = 30
)

func main() {
	runs := flag.Uint("runs", 100, "the number of forks")
	days := flag.Uint("days", 365, "the days that each fork goes on for")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, int(*runs), int(*days), os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "batch:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, runs, days int, out io.Writer) (err error) {
	rt, err := start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Stop(context.WithoutCancel(ctx))) }()
	if _, err := play(ctx, rt, original, sharedDays); err != nil {
		return err
	}

	results := make([]Census, runs)
	forks, forksCtx := errgroup.WithContext(ctx)
	forks.SetLimit(2 * goruntime.GOMAXPROCS(0))
	for i := range results {
		forks.Go(func() (err error) {
			results[i], err = playFork(forksCtx, rt, fmt.Sprint("run-", i+1), runtime.ForkOptions{Seed: new(uint64(i + 1))}, days)
			return err
		})
	}
	if err := forks.Wait(); err != nil {
		return err
	}
	fmt.Fprintln(out, "seed,day,well,ill,recovered,peak")
	for i, c := range results {
		fmt.Fprintf(out, "%d,%d,%d,%d,%d,%d\n", i+1, c.Day, c.Well, c.Ill, c.Recovered, c.Peak)
	}
	return nil
}

// start keeps checkpoints in memory. With a DataDir in place of the Store, they would outlast the process.
func start(ctx context.Context) (*runtime.Runtime, error) {
	return runtime.Start(ctx, runtime.Config{
		Content:  content,
		Registry: newRegistry(),
		Store:    memstore.New(),
		Worlds:   []runtime.WorldOption{runtime.Stepped, runtime.Autosave(0), runtime.Seed(1)},
	})
}

func playFork(ctx context.Context, rt *runtime.Runtime, name string, options runtime.ForkOptions, days int) (Census, error) {
	if err := rt.Fork(ctx, original, name, options); err != nil {
		return Census{}, err
	}
	census, err := play(ctx, rt, name, days)
	if err != nil {
		return Census{}, err
	}
	return census, rt.Delete(ctx, name)
}

// play creates or resumes a world, runs it as fast as the machine can, and closes it with a checkpoint.
func play(ctx context.Context, rt *runtime.Runtime, name string, days int) (Census, error) {
	w, err := rt.Open(ctx, name, "B_Outbreak")
	if err != nil {
		return Census{}, err
	}
	if _, err := w.Step(ctx, days); err != nil {
		return Census{}, err
	}
	census, err := runtime.Ask[Census](ctx, w, Count{})
	return census, errors.Join(err, w.Close(ctx))
}
