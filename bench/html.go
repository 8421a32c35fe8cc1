package bench

import (
	_ "embed" // for report.html
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"time"
)

//go:embed report.html
var reportPage string

// The plot's box within a chart, in the units of report.html's viewBox.
const plotLeft, plotRight, plotTop, plotBottom = 72.0, 536.0, 12.0, 252.0

var lineColours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a52cc", "#808080"}

type chart struct {
	Title          string
	XMarks, YMarks []mark
	Lines          []line
}

type mark struct {
	At   float64
	Text string
}

type line struct{ Colour, Points string }

// section is the results that have one name, such as those of several targets.
type section struct {
	Name   string
	Legend []Setting // a target and its colour
	Charts []chart
}

// WriteHTML writes a page that needs no other file and no script, with the tables, throughput and memory over time,
// and latency percentiles.
func (report Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Parse(reportPage)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Conditions []Setting
		Tables     [][][]string
		Problems   error
		Sections   []section
	}{report.conditions(), report.tables(), report.Check(), report.sections()})
}

func (report Report) sections() (sections []section) {
	var targets []string
	for _, r := range report {
		if !slices.Contains(targets, r.Target) {
			targets = append(targets, r.Target)
		}
	}
	colour := func(r Result) string { return lineColours[slices.Index(targets, r.Target)%len(lineColours)] }
	for _, r := range report {
		if slices.ContainsFunc(sections, func(s section) bool { return s.Name == r.Name() }) {
			continue
		}
		s := section{Name: r.Name()}
		same := slices.DeleteFunc(slices.Clone(report), func(other Result) bool { return other.Name() != s.Name })
		for _, r := range same {
			if entry := (Setting{r.Target, colour(r)}); !slices.Contains(s.Legend, entry) {
				s.Legend = append(s.Legend, entry)
			}
		}
		s.Charts = []chart{
			same.timeChart("Operations a second", colour, func(s Sample) float64 { return s.PerSecond }),
			same.latencyChart(colour),
			same.timeChart("Resident memory, MiB", colour, func(s Sample) float64 { return float64(s.Memory) / (1 << 20) }),
			same.timeChart("On disk, MiB", colour, func(s Sample) float64 { return float64(s.Disk) / (1 << 20) }),
		}
		s.Charts = slices.DeleteFunc(s.Charts, func(c chart) bool { return len(c.Lines) == 0 })
		sections = append(sections, s)
	}
	return sections
}

func across(share float64) float64 { return math.Round(10*(plotLeft+share*(plotRight-plotLeft))) / 10 }
func up(share float64) float64     { return math.Round(10*(plotBottom-share*(plotBottom-plotTop))) / 10 }

// axis returns marks at round numbers from zero to at least most, and the last of those numbers.
func axis(most float64, place func(share float64) float64, text func(float64) string) (marks []mark, end float64) {
	step := math.Pow(10, math.Floor(math.Log10(most/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if most/step > 6 {
			step *= factor
		}
	}
	steps := math.Ceil(most/step - 0.1) // a last sample that is a moment late does not deserve a step
	for i := 0.0; i <= steps; i++ {
		marks = append(marks, mark{place(i / steps), text(i * step)})
	}
	return marks, steps * step
}

func (report Report) timeChart(title string, colour func(Result) string, value func(Sample) float64) chart {
	c := chart{Title: title}
	var longest, most float64
	for _, r := range report {
		for _, s := range r.Timeline {
			longest, most = max(longest, float64(s.At)), max(most, value(s))
		}
	}
	if most <= 0 || longest <= 0 {
		return c
	}
	c.XMarks, longest = axis(longest, across, func(at float64) string { return time.Duration(at).String() })
	c.YMarks, most = axis(most, up, numberText)
	for _, r := range report {
		if !slices.ContainsFunc(r.Timeline, func(s Sample) bool { return value(s) > 0 }) {
			continue
		}
		points := fmt.Appendf(nil, "%g,%g", across(0), up(value(r.Timeline[0])/most))
		for _, s := range r.Timeline {
			points = fmt.Appendf(points, " %g,%g", across(float64(s.At)/longest), up(value(s)/most))
		}
		c.Lines = append(c.Lines, line{colour(r), string(points)})
	}
	return c
}

func (report Report) latencyChart(colour func(Result) string) chart {
	c := chart{Title: "Latency by percentile"}
	names := []string{"50%", "75%", "90%", "99%", "99.9%", "99.99%", "max"}
	column := func(i int) float64 { return across(float64(i) / float64(len(names)-1)) }
	for i, name := range names {
		c.XMarks = append(c.XMarks, mark{column(i), name})
	}
	decades := func(d time.Duration) float64 { return math.Log10(float64(max(d, 1))) }
	report = slices.DeleteFunc(slices.Clone(report), func(r Result) bool { return r.Latency.Max == 0 })
	low, high := math.Inf(1), 0.0
	for _, r := range report {
		low, high = min(low, math.Floor(decades(r.Latency.P50))), max(high, math.Floor(decades(r.Latency.Max))+1)
	}
	for decade := low; decade <= high; decade++ {
		c.YMarks = append(c.YMarks, mark{up((decade - low) / (high - low)), time.Duration(math.Pow(10, decade)).String()})
	}
	for _, r := range report {
		var points []byte
		for i, d := range []time.Duration{r.Latency.P50, r.Latency.P75, r.Latency.P90, r.Latency.P99, r.Latency.P999, r.Latency.P9999, r.Latency.Max} {
			points = fmt.Appendf(points, "%g,%g ", column(i), up((decades(d)-low)/(high-low)))
		}
		c.Lines = append(c.Lines, line{colour(r), string(points)})
	}
	return c
}
