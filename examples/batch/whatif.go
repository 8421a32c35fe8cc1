package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	goruntime "runtime"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/runtime"
)

// playCopies plays copies of the twin with the seeds 1 to runs, and returns their summaries in that order. A copy takes memory
// for the rows that it changes, so only as many are open as can run at once.
func playCopies(ctx context.Context, twin *runtime.World, runs, days int) ([]Summary, error) {
	summaries := make([]Summary, runs)
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(goruntime.GOMAXPROCS(0))
	for i := range summaries {
		copies.Go(func() (err error) {
			summaries[i], err = playCopy(ctx, twin, uint64(i+1), days)
			return err
		})
	}
	return summaries, copies.Wait()
}

func playCopy(ctx context.Context, twin *runtime.World, seed uint64, days int) (summary Summary, err error) {
	whatIf, err := twin.Copy(ctx, runtime.Seed(seed))
	if err != nil {
		return Summary{}, err
	}
	defer func() { err = errors.Join(err, whatIf.Close(context.WithoutCancel(ctx))) }()
	if _, err := whatIf.Step(ctx, days); err != nil {
		return Summary{}, err
	}
	return runtime.Ask[Summary](ctx, whatIf, Summarize{})
}

func writeCSV(out io.Writer, summaries []Summary) error {
	lines := [][]string{{"seed", "day", "scans", "delivered", "waiting", "missed"}}
	for i, s := range summaries {
		lines = append(lines, []string{
			fmt.Sprint(i + 1), fmt.Sprint(s.Day), fmt.Sprint(s.Scans), fmt.Sprint(s.Delivered), fmt.Sprint(s.Waiting), fmt.Sprint(s.Missed),
		})
	}
	return csv.NewWriter(out).WriteAll(lines)
}
