package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/text/terminal"
)

type checkResult struct {
	OK       bool                 `json:"ok"`
	Features []checkedFeature     `json:"features"`
	Problems []experience.Problem `json:"problems"`
}

type checkedFeature struct {
	Name         string `json:"name"`
	InitialState string `json:"initialState"`
}

func newCheckCommand() *cobra.Command {
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "check DIR",
		Short: "Report every problem in a content tree",
		Long: `Check reads the definitions and .uplugin files under DIR, lists the game features, and reports every
problem with its file and line. It exits with 1 if any problem is an error.

It knows no game's Go types: the names of components, commands and custom actions pass unchecked.`,
		Example: "  greenroom check content\n  greenroom check MyGame/Plugins/GameFeatures --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			result := checkTree(args[0], strict)
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(result)
			} else {
				err = result.print(cmd.OutOrStdout(), args[0])
			}
			if err == nil && !result.OK {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write the result as one JSON object")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func checkTree(dir string, strict bool) checkResult {
	report := experience.Check(os.DirFS(dir), nil)
	result := checkResult{
		OK:       report.OK() && (!strict || len(report.Problems) == 0),
		Features: []checkedFeature{},
		Problems: append([]experience.Problem{}, report.Problems...),
	}
	for _, feature := range report.Features {
		result.Features = append(result.Features, checkedFeature{feature.Name, feature.InitialState.String()})
	}
	return result
}

func (r checkResult) print(out io.Writer, dir string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printProblems(table, dir, r.Problems)
	for _, feature := range r.Features {
		fmt.Fprintf(table, "feature %s\t%s\n", terminal.Lines(feature.Name), feature.InitialState)
	}
	counts := map[experience.Severity]int{}
	for _, problem := range r.Problems {
		counts[problem.Severity]++
	}
	verdict := "failed"
	if r.OK {
		verdict = "ok"
	}
	fmt.Fprintf(table, "%s: %s, %s\n", verdict, countOf(counts[experience.SeverityError], "error"), countOf(counts[experience.SeverityWarning], "warning"))
	return table.Flush()
}

// printProblems names files from the working folder, so that editors and terminals can open them.
func printProblems(out io.Writer, dir string, problems []experience.Problem) {
	for _, problem := range problems {
		problem.File = filepath.Join(redact(dir), filepath.FromSlash(problem.File))
		fmt.Fprintln(out, problem)
	}
}
