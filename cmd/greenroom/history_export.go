package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/text/terminal"
)

func (o *historyOptions) exportCommand() *cobra.Command {
	var span bool
	cmd := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Write each panic, or a span of one world, as a file that package replay runs",
		Long: `Write each panic that the flags select as a file in FOLDER, with what led up to it. With --span, write one file with all that
happened in --world from --from to --to. A file holds the world's state and its players' profiles. No file is replaced.`,
		Example: `  greenroom history export incidents --store data
  greenroom history export testdata --store data --span --world town --from 14:02 --to 14:04`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if span && (o.world == "" || o.user != "") {
				return usageErrorf("--span needs --world, and takes no --user: a replay needs every player's inputs")
			}
			return o.using(cmd, func(archive *history.Archive) error {
				if span {
					return o.export(cmd, args[0], o.world, cmp.Or(o.to.Time, time.Now()), func(to io.Writer) error {
						return archive.Export(cmd.Context(), to, o.world, o.from.Time, o.to.Time)
					})
				}
				return o.exportPanics(cmd, args[0], archive)
			})
		},
	}
	cmd.Flags().BoolVar(&span, "span", false, "export a span of --world, in place of each panic")
	return cmd
}

// exportPanics goes on past a panic whose checkpoint is no longer kept.
func (o *historyOptions) exportPanics(cmd *cobra.Command, folder string, archive *history.Archive) (failures error) {
	found := false
	for incident, err := range archive.Panics(cmd.Context(), o.query()) {
		if err != nil {
			return errors.Join(failures, err)
		}
		found = true
		if err := o.export(cmd, folder, incident.World, incident.Time, func(to io.Writer) error { return incident.Export(cmd.Context(), to) }); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the panic at %s: %w", localTime(incident.Time), err))
		}
	}
	if !found {
		notice(cmd, "no panic matches; --span exports any span of a world")
	}
	return failures
}

func (o *historyOptions) export(cmd *cobra.Command, folder, world string, at time.Time, write func(io.Writer) error) error {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	if !isPortable(world) {
		world = standIn(world)
	}
	path, err := writeNew(folder, fmt.Sprintf("%.100s-%s", world, strings.ReplaceAll(at.UTC().Format("20060102-150405.000"), ".", "-")), data.Bytes())
	if err != nil {
		return err
	}
	if o.json {
		return writeJSONLine(cmd.OutOrStdout(), struct {
			File string `json:"file"`
		}{path})
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Line(path))
	return err
}

// writeNew returns the path of a file with these bytes. It numbers the name rather than replace another file.
func writeNew(folder, name string, data []byte) (string, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	for number, suffix := 2, ""; ; number, suffix = number+1, fmt.Sprint("-", number) {
		path := filepath.Join(folder, name+suffix+".incident")
		old, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, os.WriteFile(path, data, 0o600)
		}
		if err != nil || bytes.Equal(old, data) {
			return path, err
		}
	}
}
