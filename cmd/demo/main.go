// Demo is a small mining-colony backend, written as any user of greenroom would write one.
//
// It opens a few worlds, lets bots dig in them, switches one to a festival and back, and stops. Run it again, and every
// world resumes. With --serve, it lets browsers play in those worlds.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

const untilInterrupted = 100 * 365 * 24 * time.Hour

type options struct {
	data, url, experience string
	inspect, serve        string
	worlds, players       int
	runFor, autosave      time.Duration
	json, record, replay  bool
}

// failure is an error of the run itself. Every other error is one of usage.
type failure struct{ error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	cmd := newCommand()
	cmd.SetArgs(args)
	cmd.SetOut(stdout)
	cmd.SetErr(stderr)
	switch err := cmd.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.As(err, new(failure)):
		fmt.Fprintln(stderr, "demo:", redact(err))
		return 1
	default:
		fmt.Fprintf(stderr, "demo: %v\nRun 'demo --help' for usage.\n", redact(err))
		return 2
	}
}

// secret finds where a password may begin: after the user of a URL, or after its keyword.
var secret = regexp.MustCompile(`(?i)(://[^:/\s]*:).*@|(password\s*=).*`)

// redact hides the passwords in an error, which may repeat any argument.
func redact(err error) string { return secret.ReplaceAllString(err.Error(), "${1}${2}...") }

func newCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:  "demo",
		Long: "Demo runs a small mining colony on greenroom. Run it again, and every world resumes.",
		Example: `  demo
  demo --worlds 100 --for 1m --json
  demo --data fair --url 'L_Valley?Experience=B_Festival'
  demo --inspect 127.0.0.1:8080
  demo --serve 127.0.0.1:8080
  demo --record && demo --replay`,
		Version:       version(),
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if (o.inspect != "" || o.serve != "") && !cmd.Flags().Changed("for") {
				o.runFor = untilInterrupted
			}
			if err := o.check(); err != nil {
				return err
			}
			do := serve
			if o.replay {
				do = replayAll
			}
			if err := do(cmd.Context(), o, newReport(cmd.OutOrStdout(), cmd.ErrOrStderr(), o.json)); err != nil {
				return failure{err}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.data, "data", "greenroom-demo", "the `folder` of the saves")
	flags.StringVar(&o.url, "url", "L_Valley", "the travel `URL` of every world")
	flags.StringVar(&o.experience, "experience", "", "the experience's `id`, for new worlds whose URL names none")
	flags.IntVar(&o.worlds, "worlds", 3, "the number of worlds")
	flags.IntVar(&o.players, "players", 2, "the number of bots in each world")
	flags.DurationVar(&o.runFor, "for", 5*time.Second, "how long to run")
	flags.DurationVar(&o.autosave, "autosave", time.Second, "the time between checkpoints, or 0 for none")
	flags.BoolVar(&o.json, "json", false, "write a line of JSON for each event")
	flags.StringVar(&o.inspect, "inspect", "", "serve the inspector and /metrics at this `address`, until Ctrl-C unless --for is given")
	flags.StringVar(&o.serve, "serve", "", "serve the colony to browsers at this `address`, until Ctrl-C unless --for is given")
	flags.BoolVar(&o.record, "record", false, "record the worlds, and keep a day of that")
	flags.BoolVar(&o.replay, "replay", false, "replay what is recorded, say whether it comes out the same, and end")
	for _, other := range []string{"record", "serve", "inspect"} {
		cmd.MarkFlagsMutuallyExclusive("replay", other)
	}
	addCompletion(cmd)
	return cmd
}

func addCompletion(cmd *cobra.Command) {
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagDirname("data")
	_ = cmd.RegisterFlagCompletionFunc("experience", cobra.FixedCompletions([]string{"B_Mining", "B_Festival"}, cobra.ShellCompDirectiveNoFileComp))
	shells := []string{"bash", "fish", "powershell", "zsh"}
	// Cobra's own shows help, and succeeds, for a shell that it does not know.
	cmd.AddCommand(&cobra.Command{
		Use:       "completion bash|fish|powershell|zsh",
		Short:     "Write the completion script for a shell",
		Example:   "  source <(demo completion bash)",
		ValidArgs: shells,
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			switch out := cmd.OutOrStdout(); args[0] {
			case "bash":
				return cmd.GenBashCompletionV2(out, true)
			case "fish":
				return cmd.GenFishCompletion(out, true)
			case "zsh":
				return cmd.GenZshCompletion(out)
			default:
				return cmd.GenPowerShellCompletionWithDesc(out)
			}
		},
	})
}

func (o options) check() error {
	switch {
	case o.worlds < 1:
		return errors.New("--worlds must be at least 1")
	case o.players < 0 || o.runFor < 0 || o.autosave < 0:
		return errors.New("--players, --for and --autosave must not be negative")
	case o.data == "":
		return errors.New("--data must name a folder")
	case strings.Contains(o.data, "://") || secret.MatchString(o.data):
		return errors.New("--data must name a folder, not a database")
	}
	return nil
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
