package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/text/terminal"
	"github.com/greenroom/greenroom/saveload"
)

// keyJSON names a key in JSON output and in an export's manifest.
type keyJSON struct {
	Space spaceName `json:"space"`
	User  string    `json:"user"`
	Name  string    `json:"name"`
}

func keyJSONOf(key saveload.Key) keyJSON { return keyJSON{spaceName(key.Space), key.User, key.Name} }

func (k keyJSON) key() saveload.Key {
	return saveload.Key{Space: saveload.Space(k.Space), Slot: saveload.Slot{User: k.User, Name: k.Name}}
}

type revisionJSON struct {
	keyJSON
	Revision uint64    `json:"revision"`
	Size     int64     `json:"size"`
	Schema   string    `json:"schema"`
	Version  int       `json:"version"`
	SavedAt  time.Time `json:"saved_at"`
	Holder   string    `json:"holder,omitempty"`
}

func revisionJSONOf(key saveload.Key, info saveload.Info, holder string) revisionJSON {
	return revisionJSON{keyJSONOf(key), info.Revision, info.Size, info.Schema, info.Version, info.SavedAt, holder}
}

// result writes one result, as JSON or as a line of text.
func (o *savesOptions) result(cmd *cobra.Command, asJSON any, format string, args ...any) error {
	if o.json {
		return writeJSONLine(cmd.OutOrStdout(), asJSON)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), terminal.Lines(fmt.Sprintf(format, args...)))
	return err
}

func notice(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), terminal.Lines(fmt.Sprintf(format, args...)))
}

// writeJSONLine also escapes the characters that JSON allows but a terminal would act on.
func writeJSONLine(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if unicode.IsGraphic(r) {
			line = append(line, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// revisionTable writes revisions, as JSON lines or as columns.
type revisionTable struct {
	json    bool
	out     *bufio.Writer
	columns *tabwriter.Writer
	rows    int
}

func (o *savesOptions) newRevisionTable(cmd *cobra.Command) *revisionTable {
	out := bufio.NewWriter(cmd.OutOrStdout())
	return &revisionTable{json: o.json, out: out, columns: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

func (t *revisionTable) add(r revisionJSON) error {
	t.rows++
	if t.json {
		return writeJSONLine(t.out, r)
	}
	if t.rows == 1 {
		fmt.Fprintln(t.columns, strings.Join(r.Space.keyWords(), "\t")+"\tREVISION\tSIZE\tSCHEMA\tSAVED")
	}
	name := [...]string{cell(r.User) + "\t" + cell(r.Name), cell(r.Name), cell(r.User)}[r.Space]
	fmt.Fprintf(t.columns, "%s\t%d\t%d\t%s\t%s", name, r.Revision, r.Size, schemaLabel(r.Schema, r.Version), r.SavedAt.UTC().Format(time.RFC3339))
	if r.Holder != "" {
		fmt.Fprint(t.columns, "  held by ", cell(r.Holder))
	}
	fmt.Fprintln(t.columns)
	const rowsAlignedTogether = 1000 // so that a long list starts at once and takes little memory
	if t.rows%rowsAlignedTogether == 0 {
		return t.flush()
	}
	return nil
}

func (t *revisionTable) flush() error {
	if err := t.columns.Flush(); err != nil {
		return err
	}
	return t.out.Flush()
}

// cell quotes text that could be misread in a table, or could disturb a terminal.
func cell(text string) string {
	if quoted := strconv.Quote(text); text == "" || strings.Contains(text, " ") || quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}

func schemaLabel(schema string, version int) string {
	if schema == "" {
		return "raw"
	}
	return fmt.Sprintf("%s@%d", cell(schema), version)
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
