// Demo is a small mining-colony backend, written as any user of greenroom would write one.
//
// It opens a few worlds, lets bots dig in them, switches one to a festival and back, and stops. Run it again, and every
// world resumes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	data, url, experience string
	worlds, players       int
	runFor, autosave      time.Duration
	json                  bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	o, err := parse(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		return 2
	}
	if err := serve(ctx, o, newReport(stdout, stderr, o.json)); err != nil {
		fmt.Fprintln(stderr, "demo:", err)
		return 1
	}
	return 0
}

func parse(args []string, stderr io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("demo", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.data, "data", "greenroom-demo", "the `folder` of the saves")
	flags.StringVar(&o.url, "url", "L_Valley", "the travel `URL` of every world")
	flags.StringVar(&o.experience, "experience", "", "the experience's `id`, for new worlds whose URL names none")
	flags.IntVar(&o.worlds, "worlds", 3, "the number of worlds")
	flags.IntVar(&o.players, "players", 2, "the number of bots in each world")
	flags.DurationVar(&o.runFor, "for", 5*time.Second, "how long to run")
	flags.DurationVar(&o.autosave, "autosave", time.Second, "the time between checkpoints, or 0 for none")
	flags.BoolVar(&o.json, "json", false, "write a line of JSON for each event")
	flags.Usage = func() {
		fmt.Fprint(stderr, "Demo runs a small mining colony on greenroom. Run it again, and every world resumes.\n\n",
			"Examples:\n  demo\n  demo --worlds 100 --for 1m --json\n  demo --data fair --url 'L_Valley?Experience=B_Festival'\n\nFlags:\n")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.worlds < 1:
		err = errors.New("--worlds must be at least 1")
	case o.players < 0 || o.runFor < 0 || o.autosave < 0:
		err = errors.New("--players, --for and --autosave must not be negative")
	case o.data == "":
		err = errors.New("--data must name a folder")
	}
	if err != nil {
		fmt.Fprintln(stderr, "demo:", err)
	}
	return o, err
}
