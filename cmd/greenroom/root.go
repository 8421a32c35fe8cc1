package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/text/terminal"
)

const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// errReported makes a command exit with 1 and no further message, because its output already shows the finding.
var errReported = errors.New("already reported")

// usageError makes a command exit with 2. Any other error from a command's RunE exits with 1.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "greenroom",
		Short: "Check content, look after saves, tell what happened and measure stores",
		Long: `greenroom is the operator's tool for backends built on the greenroom runtime.

It exits with 0 on success, 1 on a failure or a finding, and 2 on wrong usage.`,
		Example: `  greenroom check content
  greenroom saves ls --store data
  greenroom saves backup backups/monday --store data
  greenroom history --store data --user eve --from 10m
  greenroom bench save --clients 256 --for 10s`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newCheckCommand(),
		newPlanCommand(),
		newSavesCommand(),
		newHistoryCommand(),
		newBenchCommand(),
	)
	return root
}

// run runs one command line and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	var started bool
	prepare(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errReported):
		return exitFailure
	case !started || errors.As(err, new(usageError)):
		fmt.Fprintf(stderr, "greenroom: %s\nRun '%s --help' for usage.\n", errorText(err), cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "greenroom: interrupted:", errorText(err))
	default:
		fmt.Fprintln(stderr, "greenroom:", errorText(err))
	}
	return exitFailure
}

func errorText(err error) string { return terminal.Lines(redact(err.Error())) }

// prepare makes every command note that it started, since all of cobra's errors before that are about usage.
func prepare(cmd *cobra.Command, started *bool) {
	for _, child := range cmd.Commands() {
		prepare(child, started)
	}
	if !cmd.Runnable() {
		cmd.Args, cmd.RunE = cobra.ArbitraryArgs, requireSubcommand
	}
	if body := cmd.RunE; body != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
			*started = true
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("internal error in %s: %v", cmd.CommandPath(), cause)
				}
			}()
			return body(cmd, args)
		}
	}
}

// requireSubcommand replaces cobra's habit of showing help, and exiting with 0, for a mistyped verb.
func requireSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		var names []string
		for _, child := range cmd.Commands() {
			if child.IsAvailableCommand() {
				names = append(names, child.Name())
			}
		}
		return usageErrorf("name a command: %s", strings.Join(names, ", "))
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usageErrorf("unknown command %q; did you mean %q?", args[0], near[0])
	}
	return usageErrorf("unknown command %q", args[0])
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
