package bench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

type unit uint8

const (
	plain unit = iota
	nanoseconds
	byteCount
	share
)

// figure is one number of a result, under the name that requirements and JSON use.
type figure struct {
	name  string
	unit  unit
	value float64
}

func (r Result) figures() []figure {
	span := func(name string, d time.Duration) figure { return figure{name, nanoseconds, float64(d)} }
	count := func(name string, n uint64) figure { return figure{name, plain, float64(n)} }
	all := []figure{
		{"ops_per_s", plain, r.PerSecond},
		span("p50", r.Latency.P50), span("p90", r.Latency.P90), span("p99", r.Latency.P99), span("p999", r.Latency.P999),
		span("max", r.Latency.Max), span("elapsed", r.Elapsed),
		count("requested", r.Requested), count("acknowledged", r.Acknowledged), count("written", r.Written),
		count("refused", r.Refused), count("failed", r.Failed), count("missed", r.Missed),
		{"cores", plain, r.Cores}, {"peak_memory", byteCount, float64(r.PeakMemory)}, {"disk", byteCount, float64(r.Disk)},
		{"slowest_interval", share, r.slowestInterval()},
	}
	if t := r.Ticking; t != nil {
		all = append(all,
			figure{"ticks_per_s", plain, t.PerSecond}, figure{"ticks_on_time", share, t.OnTime}, count("ticks_missed", t.Missed),
			span("lateness_p99", t.Lateness.P99), span("capture_p99", t.CapturePause.P99), span("capture_max", t.CapturePause.Max), span("oldest_unsaved", t.OldestUnsaved))
	}
	if s := r.Storage; s != nil {
		size := func(name string, n int64) figure { return figure{name, byteCount, float64(n)} }
		all = append(all,
			size("written_bytes", s.WrittenBytes), size("changed_bytes", s.ChangedBytes), size("state_bytes", s.StateBytes), span("resume", s.Resume))
	}
	if t := r.Traffic; t != nil {
		all = append(all,
			figure{"patch_bytes", byteCount, t.PatchBytes}, figure{"join_bytes", byteCount, t.JoinBytes}, span("cpu_per_tick", t.CPUPerTick),
			figure{"connection_bytes", byteCount, float64(t.ConnectionBytes)}, figure{"client_cores", plain, t.ClientCores})
	}
	return all
}

// slowestInterval returns the lowest rate of the timeline as a share of the median one.
func (r Result) slowestInterval() float64 {
	var rates []float64
	for _, sample := range r.Timeline {
		rates = append(rates, sample.PerSecond)
	}
	slices.Sort(rates)
	if len(rates) == 0 || rates[0] == 0 {
		return 0
	}
	return rates[0] / rates[len(rates)/2]
}

func (f figure) String() string {
	switch f.unit {
	case nanoseconds:
		return spanText(time.Duration(f.value))
	case byteCount:
		return bytesText(int64(f.value))
	case share:
		return strconv.FormatFloat(math.Floor(f.value*10000)/100, 'f', -1, 64) + "%" // never rounded up to 100%
	}
	return numberText(f.value)
}

func numberText(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
	}
	text := strconv.FormatFloat(value, 'f', 0, 64)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// spanText keeps three digits.
func spanText(d time.Duration) string {
	step := time.Duration(1)
	for d/step >= 1000 {
		step *= 10
	}
	return d.Round(step).String()
}

func bytesText(n int64) string {
	for _, u := range slices.Backward(byteUnits[1:]) {
		if float64(n) >= u.size {
			return fmt.Sprintf("%.1f%s", float64(n)/u.size, u.name)
		}
	}
	return fmt.Sprintf("%dB", n)
}

var byteUnits = []struct {
	name string
	size float64
}{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}}
