package bench

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/text/suggest"
)

// Requirement is a bound on one figure of a result. [Require] makes one.
type Requirement struct {
	text, figure string
	below, equal bool
	bound        float64
}

var requirementForm = regexp.MustCompile(`^\s*([\w.]+)\s*([<>])(=?)\s*(\S+)\s*$`)

// Require reads a requirement such as "p99<20ms", "ops_per_s>=5000", "peak_memory<512MiB" or "ticks_on_time>=99%".
//
// The figures are ops_per_s; the latencies p50, p90, p99, p999 and max; the counts requested, acknowledged, written,
// refused, failed and missed; elapsed, cores, peak_memory and disk; and slowest_interval, which is the timeline's
// lowest rate as a share of its median. Storm, Worlds and Durable also have ticks_per_s, ticks_on_time, ticks_missed,
// lateness_p99, capture_p99, capture_max and oldest_unsaved. Durable has written_bytes, changed_bytes, state_bytes and resume.
func Require(text string) (Requirement, error) {
	parts := requirementForm.FindStringSubmatch(text)
	if parts == nil {
		return Requirement{}, fmt.Errorf("the requirement %q must be a figure, one of < <= > >=, and a bound, such as p99<20ms", text)
	}
	q := Requirement{text: strings.TrimSpace(text), figure: strings.ReplaceAll(parts[1], ".", ""), below: parts[2] == "<", equal: parts[3] != ""}
	var names []string
	for _, f := range (Result{Ticking: &Ticking{}, Storage: &Storage{}, Traffic: &Traffic{}}).figures() {
		if names = append(names, f.name); f.name != q.figure {
			continue
		}
		var err error
		q.bound, err = f.unit.parse(parts[4])
		if err != nil {
			return Requirement{}, fmt.Errorf("the requirement %q: %w", text, err)
		}
		return q, nil
	}
	hint := suggest.Hint(q.figure, names)
	if hint == "" {
		hint = "; there are " + strings.Join(names, ", ")
	}
	return Requirement{}, fmt.Errorf("the requirement %q names an unknown figure%s", text, hint)
}

func (u unit) parse(text string) (float64, error) {
	number, scale, example := text, 1.0, "a number"
	switch u {
	case nanoseconds:
		d, err := time.ParseDuration(text)
		if err != nil {
			return 0, fmt.Errorf("%q is not a time such as 20ms", text)
		}
		return float64(d), nil
	case byteCount:
		example = "a size such as 512MiB"
		for _, u := range byteUnits {
			if digits, ok := strings.CutSuffix(text, u.name); ok {
				number, scale = digits, u.size
			}
		}
	case share:
		example = "a share such as 99%"
		if digits, ok := strings.CutSuffix(text, "%"); ok {
			number, scale = digits, 0.01
		}
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(value) {
		return 0, fmt.Errorf("%q is not %s", text, example)
	}
	return value * scale, nil
}

// String returns the text that the requirement was read from.
func (q Requirement) String() string { return q.text }

func (q Requirement) check(r Result) error {
	figures := r.figures()
	at := slices.IndexFunc(figures, func(f figure) bool { return f.name == q.figure })
	if at < 0 {
		return fmt.Errorf("%v cannot be met: the workload has no such figure", q)
	}
	if value := figures[at].value; value == q.bound && !q.equal || value != q.bound && value < q.bound != q.below {
		return fmt.Errorf("%v is not met: it is %v", q, figures[at])
	}
	return nil
}

// Check returns nil if every result is verified, has acknowledged something, has no failed operation and meets the
// requirements. Otherwise its error names all that is wrong.
func (report Report) Check(requirements ...Requirement) error {
	var all []error
	for _, r := range report {
		problems := []error{r.Err}
		if r.Acknowledged == 0 {
			problems = append(problems, errors.New("no operation was acknowledged in the time"))
		}
		for _, q := range requirements {
			problems = append(problems, q.check(r))
		}
		for _, problem := range problems {
			if problem != nil {
				all = append(all, fmt.Errorf("%s on %s: %w", r.Name(), r.Target, problem))
			}
		}
	}
	return errors.Join(all...)
}
