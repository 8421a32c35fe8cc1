package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"
)

var (
	mainColumns    = []string{"ops_per_s", "p50", "p99", "p999", "max", "cores", "peak_memory", "disk"}
	countColumns   = []string{"requested", "acknowledged", "written", "refused", "failed", "missed"}
	worldColumns   = []string{"ticks_per_s", "ticks_on_time", "ticks_missed", "lateness_p99", "capture_p99", "capture_max", "oldest_unsaved"}
	storageColumns = []string{"written_bytes", "changed_bytes", "state_bytes", "resume"}
	trafficColumns = []string{"patch_bytes", "join_bytes", "cpu_per_tick", "connection_bytes", "client_cores"}
)

// tables returns rows of text, of which the first of each table is its heading.
func (report Report) tables() (tables [][][]string) {
	for i, columns := range [][]string{mainColumns, countColumns, worldColumns, storageColumns, trafficColumns} {
		rows := [][]string{append([]string{"workload", "target"}, columns...)}
		for _, r := range report {
			row := []string{r.Name(), r.Target}
			for _, f := range r.figures() {
				if slices.Contains(columns, f.name) {
					row = append(row, f.String())
				}
			}
			if i == 1 {
				row = append(row, map[bool]string{true: "yes", false: "NO"}[r.Verified])
			}
			if len(row) > 2 {
				rows = append(rows, row)
			}
		}
		if i == 1 {
			rows[0] = append(rows[0], "verified")
		}
		if len(rows) > 1 {
			tables = append(tables, rows)
		}
	}
	return tables
}

// conditions lists what the results were measured under, each thing once.
func (report Report) conditions() (all []Setting) {
	for _, condition := range []func(Result) Setting{
		func(r Result) Setting { return Setting{"machine", r.Machine} },
		func(r Result) Setting { return Setting{"file system", r.FileSystem} },
		func(r Result) Setting { return Setting{"durability", r.Target + ": " + r.Durability} },
		func(r Result) Setting { return Setting{"settings", r.settingsText()} },
	} {
		for _, r := range report {
			if s := condition(r); !slices.Contains(all, s) {
				all = append(all, s)
			}
		}
	}
	return all
}

func (r Result) settingsText() string {
	parts := make([]string, len(r.Settings))
	for i, s := range r.Settings {
		parts[i] = s.Name + " " + s.Value
	}
	return strings.Join(parts, ", ")
}

// oneLine keeps a caller's text from breaking a line or a column, or from disturbing a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

// WriteTable writes the report for people to read.
func (report Report) WriteTable(w io.Writer) error {
	var out bytes.Buffer
	for _, s := range report.conditions() {
		fmt.Fprintf(&out, "%-12s %s\n", s.Name, oneLine(s.Value))
	}
	for _, table := range report.tables() {
		out.WriteByte('\n')
		columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		for _, row := range table {
			row[1] = oneLine(row[1])
			fmt.Fprintln(columns, strings.Join(row, "\t"))
		}
		_ = columns.Flush() // into memory
	}
	for _, r := range report {
		if r.Ticking != nil && !r.Ticking.Held() {
			fmt.Fprintf(&out, "\n%s: the load was not held: only %v of the ticks were on time\n", r.Name(), figure{unit: share, value: r.Ticking.OnTime})
		}
	}
	_, err := out.WriteTo(w)
	return err
}

// WriteJSON writes a line for each result. It has the fields workload, variant, target, verified, error, machine,
// file_system, durability, settings and timeline, the figures of [Require], and load_held if worlds tick. The name of a
// time ends in "_us", and that of a size in "_bytes".
func (report Report) WriteJSON(w io.Writer) error {
	for _, r := range report {
		if _, err := w.Write(r.jsonLine()); err != nil {
			return err
		}
	}
	return nil
}

type sampleJSON struct {
	At        float64 `json:"at_s"`
	PerSecond float64 `json:"ops_per_s"`
	Memory    int64   `json:"memory_bytes"`
	Disk      int64   `json:"disk_bytes"`
}

func (r Result) jsonLine() []byte {
	line := []byte{'{'}
	add := func(name string, value any) {
		encoded, err := json.Marshal(value)
		if err != nil { // a number that is not finite
			encoded = []byte("null")
		}
		line = fmt.Appendf(line, "%q:%s,", name, encoded)
	}
	round := func(value float64) float64 { return math.Round(value*1e6) / 1e6 }
	add("workload", r.Workload)
	add("variant", r.Variant)
	add("target", r.Target)
	for _, f := range r.figures() {
		switch f.unit {
		case nanoseconds:
			add(f.name+"_us", f.value/1e3)
		case byteCount:
			add(strings.TrimSuffix(f.name, "_bytes")+"_bytes", f.value)
		default:
			add(f.name, round(f.value))
		}
	}
	if r.Ticking != nil {
		add("load_held", r.Ticking.Held())
	}
	add("verified", r.Verified)
	if r.Err != nil {
		add("error", r.Err.Error())
	}
	add("machine", r.Machine)
	add("file_system", r.FileSystem)
	add("durability", r.Durability)
	settings, timeline := map[string]string{}, []sampleJSON{}
	for _, s := range r.Settings {
		settings[s.Name] = s.Value
	}
	for _, s := range r.Timeline {
		timeline = append(timeline, sampleJSON{round(s.At.Seconds()), math.Round(s.PerSecond), s.Memory, s.Disk})
	}
	add("settings", settings)
	add("timeline", timeline)
	return append(line[:len(line)-1], '}', '\n')
}

// WriteBenchstat writes the report in the format of Go's benchmarks, for benchstat to compare. Its ns/op is the
// time from one acknowledged operation to the next.
func (report Report) WriteBenchstat(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "goos: %s\ngoarch: %s\n", runtime.GOOS, runtime.GOARCH)
	// benchstat compares only what has the same configuration lines, so what may differ is a comment.
	for _, s := range report.conditions() {
		fmt.Fprintf(&out, "# %s: %s\n", s.Name, oneLine(s.Value))
	}
	word := strings.NewReplacer(" ", "_", "/", "_").Replace
	for _, r := range report {
		if r.Acknowledged == 0 {
			continue
		}
		fmt.Fprintf(&out, "BenchmarkGreenroom/%s/target=%s\t%d\t%.1f ns/op\t%.1f ops/s\t%d p50-ns\t%d p99-ns\t%d peak-B",
			r.Name(), word(strings.Join(strings.Fields(oneLine(r.Target)), " ")), r.Acknowledged, 1e9/r.PerSecond, r.PerSecond,
			r.Latency.P50, r.Latency.P99, r.PeakMemory)
		if t := r.Ticking; t != nil {
			fmt.Fprintf(&out, "\t%d capture-p99-ns\t%d oldest-unsaved-ns", t.CapturePause.P99, t.OldestUnsaved)
		}
		out.WriteByte('\n')
	}
	_, err := out.WriteTo(w)
	return err
}
