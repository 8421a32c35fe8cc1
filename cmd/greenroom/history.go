package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/text/terminal"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/saveload"
)

type historyOptions struct {
	store, file string
	world, user string
	from, to    timeFlag
	kinds       []string
	json        bool
}

func newHistoryCommand() *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List what happened in recorded worlds",
		Long: `List what happened in the worlds that runtime.Record has recorded, oldest first: commands with their arguments and outcomes,
joins, travel, letters, alarms, switches, panics, crashes and rollbacks. A server may be running meanwhile.
A user's history also has the panics and crashes of the worlds that they were in.`,
		Example: `  greenroom history --store data --user eve --from 14:00 --to 14:05
  greenroom history --store data --kind panic,crash --json
  greenroom history export incidents --store data`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.using(cmd, func(a *history.Archive) error { return o.list(cmd, a) })
		},
	}
	flags := cmd.PersistentFlags()
	addStoreFlag(flags, &o.store)
	flags.StringVar(&o.file, "file", "", "read an exported incident at this `path`, in place of a store")
	flags.StringVar(&o.world, "world", "", "only this `world`")
	flags.StringVar(&o.user, "user", "", "only this `user`")
	flags.Var(&o.from, "from", "from this `TIME` on: "+timeForms)
	flags.Var(&o.to, "to", "up to this `TIME`")
	flags.BoolVar(&o.json, "json", false, "write a line of JSON for each result")
	cmd.Flags().StringSliceVar(&o.kinds, "kind", nil, "only these `kinds`, such as command,panic")
	cmd.MarkFlagsMutuallyExclusive("store", "file")
	cmd.AddCommand(o.exportCommand())
	return cmd
}

func (o *historyOptions) query() history.Query {
	return history.Query{World: o.world, User: o.user, From: o.from.Time, To: o.to.Time}
}

func (o *historyOptions) using(cmd *cobra.Command, body func(*history.Archive) error) error {
	if !o.to.IsZero() && o.to.Before(o.from.Time) {
		return usageErrorf("--to is %v, which is before --from at %v", &o.to, &o.from)
	}
	for _, kind := range o.kinds {
		if !slices.Contains(historyKinds, kind) {
			return usageErrorf("--kind has %q, and the kinds are %s", kind, strings.Join(historyKinds, ", "))
		}
	}
	if o.file == "" {
		return usingStore(cmd.Context(), o.store, storeRead, func(store saveload.Store) error { return body(history.In(store)) })
	}
	archive, err := history.ReadFile(o.file)
	if err != nil {
		return err
	}
	return body(archive)
}

var historyKinds = strings.Fields("command key reply join leave drop reconnect travel arrival sent letter returned inbox alarm open switch close panic crash rollback gap")

func (o *historyOptions) list(cmd *cobra.Command, archive *history.Archive) error {
	out, listed := bufio.NewWriter(cmd.OutOrStdout()), 0
	for entry, err := range archive.Entries(cmd.Context(), o.query()) {
		if err == nil && (o.kinds == nil || slices.Contains(o.kinds, string(entry.Kind))) {
			listed++
			err = o.show(out, entry)
		}
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	if listed == 0 {
		return o.explainNothing(cmd, archive)
	}
	return out.Flush()
}

func (o *historyOptions) show(out io.Writer, e history.Entry) error {
	if o.json {
		return writeJSONLine(out, e)
	}
	words := []string{e.Name}
	if string(e.Arguments) != "{}" {
		words = append(words, string(e.Arguments))
	}
	if e.Reply != nil {
		words = append(words, "→ "+string(e.Reply))
	}
	if e.Error != "" {
		words = append(words, "→ "+e.Error)
	}
	if e.Detail != "" {
		words = append(words, "("+e.Detail+")")
	}
	if e.Undone {
		words = append(words, "UNDONE")
	}
	what := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
	line := fmt.Sprintf("%s  %s  tick %-6d %-9s %s  %s", localTime(e.Time), cell(e.World), e.Tick, e.Kind, cell(cmp.Or(e.User, "-")), what)
	_, err := fmt.Fprintln(out, terminal.Line(strings.TrimSpace(line)))
	return err
}

// localTime is in the zone in which --from and --to are read.
func localTime(t time.Time) string { return t.Local().Format(recording.TimeLayout) }

// explainNothing says what is recorded, since a wrong name or time zone looks just like a quiet hour.
func (o *historyOptions) explainNothing(cmd *cobra.Command, archive *history.Archive) error {
	var all history.Span
	worlds := 0
	for span, err := range archive.Worlds(cmd.Context(), o.world) {
		if err != nil {
			return err
		}
		worlds++
		if worlds == 1 || span.From.Before(all.From) {
			all.From = span.From
		}
		if span.To.After(all.To) {
			all.To = span.To
		}
	}
	switch {
	case worlds > 0:
		notice(cmd, "nothing matches; the recordings of %s reach from %s to %s", countOf(worlds, "world"), localTime(all.From), localTime(all.To))
	case o.world != "":
		notice(cmd, "nothing is recorded of world %q; see runtime.Record", o.world)
	default:
		notice(cmd, "nothing is recorded; see runtime.Record")
	}
	return nil
}
