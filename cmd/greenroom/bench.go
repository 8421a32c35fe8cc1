package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/bench"
	_ "github.com/greenroom/greenroom/bench/clients" // for the workload of that name
	"github.com/greenroom/greenroom/internal/measure/benchhost"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// benchOptions holds the flags of `greenroom bench`.
type benchOptions struct {
	config                                 bench.Config
	store, payloads, policy, html, profile string
	require                                []string
	viewers                                bench.Config // the flags of clients that other workloads have too, with other defaults
	count                                  int
	json, benchstat, search                bool
}

func newBenchCommand() *cobra.Command {
	o := &benchOptions{}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure saves, loads and worlds",
		Long: `Measure saves, loads and worlds.

A run works in a scratch folder inside the store's directory, or in a scratch schema of its database, and removes it
at the end. It warms up, measures, and then reads all its data back and checks it. It exits with 1 if that check
fails, if an operation failed, or if a --require is not met.`,
		Example: `  greenroom bench save --clients 256 --payloads saves --size 4096 --store /var/lib/game
  greenroom bench save --rate 5000 --require 'p99<20ms' --html report.html
  greenroom bench worlds --worlds 5000 --search
  greenroom bench durable --rows 100000 --changed 0 --clients 2560
  greenroom bench clients --clients 200 --sees 100`,
	}
	o.addSharedFlags(cmd)
	for _, verb := range []struct {
		workload bench.Workload
		short    string
		flags    []string
	}{
		{bench.Save, "Overwrite slots", []string{"slots", "rate", "policy"}},
		{bench.Load, "Load slots, warm and after reopening the store", []string{"slots", "rate"}},
		{bench.Mixed, "Save and load slots", []string{"slots", "rate", "policy", "load-share"}},
		{bench.HotSlot, "Save to one slot from every client, under each policy", []string{"slots", "rate", "policy"}},
		{bench.Storm, "Save all worlds at the same instant", []string{"worlds", "rate"}},
		{bench.Worlds, "Tick worlds with autosave", []string{"worlds", "rate", "autosave"}},
		{bench.Open, "Create and resume worlds", []string{"worlds"}},
		{bench.Drain, "Stop a runtime that has running worlds", []string{"worlds"}},
		{bench.Durable, "Give durable commands to a large world", []string{"rows", "rate"}},
		{bench.Clients, "Send moving rows to clients through a gateway", []string{"viewers"}},
	} {
		child := &cobra.Command{
			Use: string(verb.workload), Short: verb.short, Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				return benchhost.Profile(o.profile, func() error { return o.run(cmd, verb.workload) })
			},
		}
		for _, group := range verb.flags {
			o.addFlags(child, group)
		}
		cmd.AddCommand(child)
	}
	return cmd
}

func (o *benchOptions) addSharedFlags(cmd *cobra.Command) {
	flags, c := cmd.PersistentFlags(), &o.config
	flags.StringVar(&o.store, "store", "", "the `STORE` to work in: a directory, a postgres:// URL or mem: (default: the folder for temporary files)")
	flags.IntVar(&c.Size, "size", 0, "the `BYTES` in a payload (default: whole files of --payloads, or else 4096)")
	flags.StringVar(&o.payloads, "payloads", "", "take payloads from the files in `DIR`; with --size, each save is a fresh slice of them")
	flags.IntVar(&c.Clients, "clients", 64, "how many operations may be under way at once")
	flags.IntVar(&c.Slots, "slots", 0, "how many slots to use (default: 40 a client; 1 for hot-slot); with worlds, the same as --worlds")
	flags.DurationVar(&c.Duration, "for", 10*time.Second, "how long to measure")
	flags.DurationVar(&c.Warmup, "warmup", 0, "how long to run first (default: a fifth of --for, at most 2s)")
	flags.Uint64Var(&c.Seed, "seed", 0, "decides the slots and payloads")
	flags.IntVar(&o.count, "count", 1, "run this many times")
	flags.StringArrayVar(&o.require, "require", nil, "exit with 1 unless a `BOUND` holds, such as 'p99<20ms' or 'ops_per_s>=5000'; may be repeated")
	flags.BoolVar(&o.json, "json", false, "write a line of JSON for each result")
	flags.BoolVar(&o.benchstat, "benchstat", false, "write the results as Go benchmarks, for benchstat")
	flags.StringVar(&o.html, "html", "", "also write a report with charts to `FILE`")
	flags.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile of the whole command to `FILE`")
	cmd.MarkFlagsMutuallyExclusive("json", "benchstat")
}

func (o *benchOptions) addFlags(cmd *cobra.Command, group string) {
	switch flags, c := cmd.Flags(), &o.config; group {
	case "slots":
		flags.Float64Var(&c.Skew, "skew", 0, "the Zipf exponent of the slots' popularity: 0 is uniform, 1 is usual")
	case "rate":
		flags.Float64Var(&c.Rate, "rate", 0, "start this many operations a second, and count latency from their intended start")
		flags.BoolVar(&o.search, "search", false, "find the highest rate that is sustained and meets each --require")
	case "policy":
		flags.StringVar(&o.policy, "policy", "", "reject, queue or latest, for saves that meet in a slot (default: queue; each for hot-slot)")
	case "load-share":
		flags.Float64Var(&c.LoadShare, "load-share", 0.8, "the part of the operations that are loads")
	case "worlds":
		flags.IntVar(&c.Worlds, "worlds", 0, "how many worlds are open at once (default 1000)")
		flags.IntVar(&c.TickRate, "tick-rate", 20, "ticks in a second")
	case "rows":
		flags.IntVar(&c.Rows, "rows", 1_000_000, "how many accounts the world has")
		flags.Float64Var(&c.Changed, "changed", 0.01, "the `SHARE` of the accounts that each tick changes; 0 for a world at rest")
		flags.IntVar(&c.TickRate, "tick-rate", 20, "ticks in a second")
	case "viewers":
		flags.IntVar(&o.viewers.Clients, "clients", 200, "how many clients connect, to all worlds together")
		flags.IntVar(&o.viewers.Worlds, "worlds", 1, "how many worlds the clients are spread over")
		flags.IntVar(&o.viewers.Rows, "rows", 1000, "how many rows each world has")
		flags.Float64Var(&o.viewers.Changed, "changed", 0.1, "the `SHARE` of the active rows that each tick moves")
		flags.IntVar(&c.Active, "active", 0, "how many of the rows can move and be seen (default: all)")
		flags.IntVar(&c.Sees, "sees", 0, "how many of the active rows each client sees (default: all)")
		flags.IntVar(&c.TickRate, "tick-rate", 20, "ticks in a second")
	case "autosave":
		flags.DurationVar(&c.Autosave, "autosave", 0, "the time between a world's checkpoints (default: 5s, or --for if that is less)")
	}
}

func (o *benchOptions) run(cmd *cobra.Command, workload bench.Workload) error {
	requirements, err := o.settle(cmd, workload)
	if err != nil {
		return err
	}
	var report bench.Report
	for range o.count {
		var results bench.Report
		if results, err = o.measure(cmd, requirements); err != nil {
			break
		}
		report = append(report, results...)
	}
	if len(report) == 0 {
		return err
	}
	write := report.WriteTable
	if o.json {
		write = report.WriteJSON
	} else if o.benchstat {
		write = report.WriteBenchstat
	}
	return errors.Join(err, write(cmd.OutOrStdout()), o.writeHTML(report, requirements), report.Check(requirements...))
}

func (o *benchOptions) measure(cmd *cobra.Command, requirements []bench.Requirement) (report bench.Report, err error) {
	var started bool
	show := benchProgress(cmd.ErrOrStderr())
	o.config.Progress = func(p bench.Progress) {
		started = true
		show(p)
	}
	if o.search {
		report, err = bench.Search(cmd.Context(), o.config, requirements...)
	} else {
		report, err = bench.Run(cmd.Context(), o.config)
	}
	if !started && errors.Is(err, saveload.ErrInvalid) {
		return nil, usageError{err}
	}
	return report, err
}

// settle turns the flags into the configuration, and refuses what would otherwise fail only after the run.
func (o *benchOptions) settle(cmd *cobra.Command, workload bench.Workload) (requirements []bench.Requirement, err error) {
	c := &o.config
	c.Workload = workload
	if v := o.viewers; workload == bench.Clients {
		c.Clients, c.Worlds, c.Rows, c.Changed = v.Clients, v.Worlds, v.Rows, v.Changed
	}
	for _, name := range []string{"size", "clients", "slots", "for", "count", "worlds", "tick-rate", "autosave", "load-share", "rows", "active", "sees"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && (flag.Value.String() == "0" || flag.Value.String() == "0s" || name == "count" && o.count < 0) {
			return nil, usageErrorf("--%s must be more than 0", name)
		}
	}
	if cmd.Flags().Changed("warmup") && c.Warmup == 0 {
		c.Warmup = -1
	}
	if c.Changed < 0 {
		return nil, usageErrorf("--changed must be from 0 to 1")
	}
	if cmd.Flags().Changed("changed") && c.Changed == 0 {
		c.Changed = -1
	}
	if c.Worlds == 0 && cmd.Flags().Lookup("worlds") != nil {
		c.Worlds = c.Slots
	}
	for _, policy := range []saveload.Policy{saveload.Reject, saveload.Queue, saveload.Latest} {
		if o.policy == policy.String() {
			c.Policy = policy
		}
	}
	if o.policy != "" && c.Policy == 0 {
		return nil, usageErrorf("unknown policy %q; give reject, queue or latest", o.policy)
	}
	for _, text := range o.require {
		requirement, err := bench.Require(text)
		if err != nil {
			return nil, usageError{err}
		}
		requirements = append(requirements, requirement)
	}
	c.Target, err = benchTarget(o.store)
	if err != nil {
		return nil, err
	}
	if o.payloads != "" {
		c.Payloads, err = os.DirFS(o.payloads), requireFolder("--payloads", o.payloads)
	}
	if err == nil && o.html != "" {
		err = requireFolder("--html", filepath.Dir(o.html))
	}
	return requirements, err
}

func requireFolder(flag, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if !info.IsDir() {
		return fmt.Errorf("%s: %s is not a folder", flag, path)
	}
	return nil
}

func benchTarget(location string) (bench.Target, error) {
	switch {
	case isDirectoryStore(location):
		return bench.Target{Dir: location}, nil
	case isPostgresStore(location):
		return bench.Target{
			Name: "greenroom-postgres", Durability: "committed by PostgreSQL before it is acknowledged", KeepOpen: true,
			Store: func(ctx context.Context, _ string) (saveload.Store, error) {
				return asStore(pgstore.Open(ctx, location, pgstore.Options{Scratch: true}))
			},
		}, nil
	case location != memoryStore:
		return bench.Target{}, unknownStore(location)
	}
	return bench.Target{
		Name: "greenroom-memory", Durability: "none: it is kept in memory", KeepOpen: true,
		Store: func(ctx context.Context, _ string) (saveload.Store, error) {
			return openStore(ctx, memoryStore, storeCreate)
		},
	}, nil
}

func (o *benchOptions) writeHTML(report bench.Report, requirements []bench.Requirement) error {
	if o.html == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteCheckedHTML(&page, requirements...); err != nil {
		return err
	}
	return os.WriteFile(o.html, page.Bytes(), 0o666)
}

// benchProgress writes a line for each phase, and one a second while measuring.
func benchProgress(w io.Writer) func(bench.Progress) {
	var shown time.Duration
	return func(p bench.Progress) {
		switch at := p.Sample.At; {
		case at == 0:
			shown = 0
			fmt.Fprintf(w, "%s: %s\n", p.Name, p.Phase)
		case at/time.Second > shown:
			shown = at / time.Second
			fmt.Fprintf(w, "%s: %4ds %9.0f/s %6d MiB\n", p.Name, int64(shown), p.Sample.PerSecond, p.Sample.Memory>>20)
		}
	}
}
