// Batch is a logistics twin. It keeps a million parcels in a table, gives them a durable feed of scans, and then plays 100
// what-if copies in parallel, with a seed each. It writes a line of CSV for each copy, and the same flags always give the same
// lines. Its progress goes to standard error.
//
//	go run ./examples/batch --data twin --runs 100 --days 365
//
// Kill it and run it again, or run it again with more --scans, and the feed goes on where it stood. Without --data, the twin is
// kept in memory only.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
)

//go:embed content
var content embed.FS

// maxParcels keeps the twin well within the default of Limits.WorldBytes.
const maxParcels = 20_000_000

type options struct {
	dataDir           string
	parcels           uint32
	scans, runs, days int
}

func main() {
	dataDir := flag.String("data", "", "the folder that keeps the twin between runs; without one, nothing is kept")
	parcels := flag.Uint("parcels", 1_000_000, "the number of parcels")
	scans := flag.Uint("scans", 1_000_000, "the length of the feed, with the scans that earlier runs have fed")
	runs := flag.Uint("runs", 100, "the number of what-if copies")
	days := flag.Uint("days", 365, "the days that each copy goes on for")
	flag.Parse()
	if *parcels < 1 || *parcels > maxParcels {
		fmt.Fprintf(os.Stderr, "batch: --parcels is %d, and must be from 1 to %d\n", *parcels, maxParcels)
		os.Exit(2)
	}
	o := options{dataDir: *dataDir, parcels: uint32(*parcels), scans: int(*scans), runs: int(*runs), days: int(*days)}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout, slog.Default())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "batch:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer, log *slog.Logger) (err error) {
	rt, err := start(ctx, o.dataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Stop(context.WithoutCancel(ctx))) }()
	twin, err := openTwin(ctx, rt, o.parcels)
	if err != nil {
		return err
	}
	if err := feedScans(ctx, twin, o, log); err != nil {
		return err
	}
	log.Info("playing copies", "runs", o.runs, "days", o.days)
	summaries, err := playCopies(ctx, twin, o.runs, o.days)
	if err != nil {
		return err
	}
	return writeCSV(out, summaries)
}

func start(ctx context.Context, dataDir string) (*runtime.Runtime, error) {
	warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config := runtime.Config{Content: content, Registry: newRegistry(), DataDir: dataDir, Logger: warnings}
	if dataDir == "" {
		config.Store = memstore.New()
	}
	return runtime.Start(ctx, config)
}

// openTwin creates or resumes the twin. It is Stepped and is never given a step: only scans change it, and days pass in its copies.
func openTwin(ctx context.Context, rt *runtime.Runtime, parcels uint32) (*runtime.World, error) {
	twin, err := rt.Open(ctx, "twin", "B_Logistics", runtime.Stepped)
	if err != nil {
		return nil, err
	}
	if _, err := runtime.Ask[struct{}](ctx, twin, Stock{Parcels: parcels}); err != nil {
		return nil, err
	}
	return twin, nil
}
