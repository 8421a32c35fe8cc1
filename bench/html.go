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

// section is the results that have one name, such as those of several targets or runs.
type section struct {
	Name   string
	Runs   drawnRuns
	Charts []chart
}

// drawnRun is a result with its label and its colour in a section's charts.
type drawnRun struct {
	Result
	Label, Colour string
}

type drawnRuns []drawnRun

// verdict says whether the report meets a requirement.
type verdict struct {
	Requirement
	Met bool
}

// WriteHTML writes a page that needs no other file and no script, with the tables, throughput and memory over time,
// and latency percentiles.
func (report Report) WriteHTML(w io.Writer) error { return report.WriteCheckedHTML(w) }

// WriteCheckedHTML is [Report.WriteHTML] for a page that also says which requirements are met, and how the others are not.
func (report Report) WriteCheckedHTML(w io.Writer, requirements ...Requirement) error {
	page, err := template.New("report").Parse(reportPage)
	if err != nil {
		return err
	}
	var verdicts []verdict
	for _, q := range requirements {
		verdicts = append(verdicts, verdict{q, !slices.ContainsFunc(report, func(r Result) bool { return q.check(r) != nil })})
	}
	return page.Execute(w, struct {
		Conditions []Setting
		Tables     [][][]string
		Problems   error
		Verdicts   []verdict
		Sections   []section
	}{report.conditions(), report.tables(), report.Check(requirements...), verdicts, report.sections()})
}

func (report Report) sections() (sections []section) {
	colours := map[string]string{} // by label, so that a run has one colour in all sections
	for _, r := range report {
		if slices.ContainsFunc(sections, func(s section) bool { return s.Name == r.Name() }) {
			continue
		}
		s := section{Name: r.Name()}
		same := slices.DeleteFunc(slices.Clone(report), func(other Result) bool { return other.Name() != s.Name })
		for i, r := range same {
			label := same.labelOf(i)
			if colours[label] == "" {
				colours[label] = lineColour(len(colours))
			}
			s.Runs = append(s.Runs, drawnRun{r, label, colours[label]})
		}
		s.Charts = []chart{
			s.Runs.timeChart("Operations a second", func(s Sample) float64 { return s.PerSecond }),
			s.Runs.latencyChart(),
			s.Runs.timeChart("Resident memory, MiB", func(s Sample) float64 { return float64(s.Memory) / (1 << 20) }),
			s.Runs.timeChart("On disk, MiB", func(s Sample) float64 { return float64(s.Disk) / (1 << 20) }),
		}
		s.Charts = slices.DeleteFunc(s.Charts, func(c chart) bool { return len(c.Lines) == 0 })
		sections = append(sections, s)
	}
	return sections
}

// labelOf names a result by its target, and by its number if that target has run more than once.
func (report Report) labelOf(index int) string {
	target, number, runs := report[index].Target, 0, 0
	for i, r := range report {
		if r.Target == target {
			runs++
		}
		if i == index {
			number = runs
		}
	}
	if runs == 1 {
		return target
	}
	return fmt.Sprintf("%s, run %d", target, number)
}

// lineColour never repeats itself: after the chosen colours, it goes round the hues by the golden angle.
func lineColour(n int) string {
	if n < len(lineColours) {
		return lineColours[n]
	}
	return fmt.Sprintf("hsl(%.1f 70%% 42%%)", math.Mod(137.508*float64(n), 360))
}

func across(share float64) float64 { return math.Round(10*(plotLeft+share*(plotRight-plotLeft))) / 10 }
func up(share float64) float64     { return math.Round(10*(plotBottom-share*(plotBottom-plotTop))) / 10 }

// axis returns marks at round numbers from zero, and its end, which is at least most. If most is past a mark by no more than
// slack steps, the axis ends at most and not at the next mark.
func axis(most, slack float64, place func(share float64) float64, text func(float64) string) (marks []mark, end float64) {
	step := math.Pow(10, math.Floor(math.Log10(most/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if most/step > 6 {
			step *= factor
		}
	}
	steps := math.Ceil(most/step - slack)
	end = max(steps*step, most)
	for i := 0.0; i <= steps; i++ {
		marks = append(marks, mark{place(i * step / end), text(i * step)})
	}
	return marks, end
}

func (runs drawnRuns) timeChart(title string, value func(Sample) float64) chart {
	c := chart{Title: title}
	var longest, most float64
	for _, r := range runs {
		for _, s := range r.Timeline {
			longest, most = max(longest, float64(s.At)), max(most, value(s))
		}
	}
	if most <= 0 || longest <= 0 {
		return c
	}
	const slack = 0.1 // a last sample that is a moment late does not deserve a step
	c.XMarks, longest = axis(longest, slack, across, func(at float64) string { return time.Duration(at).String() })
	c.YMarks, most = axis(most, 0, up, numberText)
	for _, r := range runs {
		if !slices.ContainsFunc(r.Timeline, func(s Sample) bool { return value(s) > 0 }) {
			continue
		}
		points := fmt.Appendf(nil, "%g,%g", across(0), up(value(r.Timeline[0])/most))
		for _, s := range r.Timeline {
			points = fmt.Appendf(points, " %g,%g", across(float64(s.At)/longest), up(value(s)/most))
		}
		c.Lines = append(c.Lines, line{r.Colour, string(points)})
	}
	return c
}

func (runs drawnRuns) latencyChart() chart {
	c := chart{Title: "Latency by percentile"}
	names := []string{"50%", "75%", "90%", "99%", "99.9%", "99.99%", "max"}
	column := func(i int) float64 { return across(float64(i) / float64(len(names)-1)) }
	for i, name := range names {
		c.XMarks = append(c.XMarks, mark{column(i), name})
	}
	decades := func(d time.Duration) float64 { return math.Log10(float64(max(d, 1))) }
	runs = slices.DeleteFunc(slices.Clone(runs), func(r drawnRun) bool { return r.Latency.Max == 0 })
	low, high := math.Inf(1), 0.0
	for _, r := range runs {
		for _, d := range percentilesOf(r.Latency) {
			low, high = min(low, math.Floor(decades(d))), max(high, math.Floor(decades(d))+1)
		}
	}
	for decade := low; decade <= high; decade++ {
		c.YMarks = append(c.YMarks, mark{up((decade - low) / (high - low)), time.Duration(math.Pow(10, decade)).String()})
	}
	for _, r := range runs {
		var points []byte
		for i, d := range percentilesOf(r.Latency) {
			points = fmt.Appendf(points, "%g,%g ", column(i), up((decades(d)-low)/(high-low)))
		}
		c.Lines = append(c.Lines, line{r.Colour, string(points)})
	}
	return c
}

func percentilesOf(l Latency) []time.Duration {
	return []time.Duration{l.P50, l.P75, l.P90, l.P99, l.P999, l.P9999, l.Max}
}
