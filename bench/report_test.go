package bench_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/bench"
)

var sampleReport = bench.Report{{
	Workload: bench.Load, Variant: "warm", Target: "<b>my\x1b store", Machine: "a machine", FileSystem: "xfs", Durability: "synced",
	Settings: []bench.Setting{{Name: "clients", Value: "7"}}, PerSecond: 2500, Acknowledged: 5000, PeakMemory: 3 << 20, Verified: true,
	Latency:  bench.Latency{P50: 1500 * time.Microsecond, P99: 20 * time.Millisecond, Max: time.Second},
	Timeline: []bench.Sample{{At: time.Second, PerSecond: 1000}, {At: 2 * time.Second, PerSecond: 4000}},
}}

func written(t *testing.T, write func(io.Writer) error) string {
	var out strings.Builder
	require.NoError(t, write(&out))
	return out.String()
}

func TestEveryFormatStatesItsConditionsAndKeepsTextAsText(t *testing.T) {
	for _, write := range []func(io.Writer) error{sampleReport.WriteTable, sampleReport.WriteJSON, sampleReport.WriteBenchstat, sampleReport.WriteHTML} {
		text := written(t, write)
		for _, want := range []string{"a machine", "xfs", "synced", "clients"} {
			assert.Contains(t, text, want)
		}
	}
	table := written(t, sampleReport.WriteTable)
	assert.Regexp(t, `load/warm +<b>my  store +2,500 +1\.5ms +20ms`, table)
	assert.Contains(t, written(t, sampleReport.WriteBenchstat), "\nBenchmarkGreenroom/load/warm/target=<b>my_store\t5000\t400000.0 ns/op\t")

	page := written(t, sampleReport.WriteHTML)
	assert.NotContains(t, page, "<b>")
	assert.NotRegexp(t, `NaN|Inf|Zgotmpl|src=|href=`, page)
	assert.Equal(t, 2, strings.Count(page, "<polyline"), "throughput and latency")

	var line map[string]any
	require.NoError(t, json.Unmarshal([]byte(written(t, sampleReport.WriteJSON)), &line))
	assert.Subset(t, line, map[string]any{
		"workload": "load", "target": "<b>my\x1b store", "ops_per_s": 2500.0, "p50_us": 1500.0, "p99_us": 20000.0, "verified": true,
	})
}

func TestARequirementBoundsOneFigure(t *testing.T) {
	for text, want := range map[string]string{
		"p99<=20ms": "", "p99 < 21ms": "", "p99.9<1s": "", "ops_per_s>=2500": "", "peak_memory<3.5MiB": "", "slowest_interval>24%": "",
		"p99<20ms": "it is 20ms", "ops_per_s>2501": "it is 2,500", "peak_memory<=3000KiB": "it is 3.0MiB", "slowest_interval>=0.3": "it is 25%",
		"capture_max<1s": "no such figure",
	} {
		requirement, err := bench.Require(text)
		require.NoError(t, err)
		if err := sampleReport.Check(requirement); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want, text)
		}
	}
	for text, want := range map[string]string{
		"p99": "such as p99<20ms", "p99<20": "not a time", "disk<1TB": "not a size", "cores<NaN": "not a number", "ops_per_sec>1": `"ops_per_s"`,
	} {
		_, err := bench.Require(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAReportSaysWhenTheLoadWasNotHeld(t *testing.T) {
	for onTime, held := range map[float64]bool{0.995: true, 0.4: false} {
		report := bench.Report{{Workload: bench.Worlds, Ticking: &bench.Ticking{OnTime: onTime}}}
		var table, lines strings.Builder
		require.NoError(t, report.WriteTable(&table))
		require.NoError(t, report.WriteJSON(&lines))
		assert.Equal(t, !held, strings.Contains(table.String(), "the load was not held: only 40% of the ticks were on time"))
		assert.Contains(t, lines.String(), fmt.Sprint(`"load_held":`, held))
	}
}

func TestThePageSaysWhichRequirementsAreMet(t *testing.T) {
	var requirements []bench.Requirement
	for _, text := range []string{"p99<10ms", "ops_per_s>1"} {
		requirement, err := bench.Require(text)
		require.NoError(t, err)
		requirements = append(requirements, requirement)
	}
	page := html.UnescapeString(written(t, func(w io.Writer) error { return sampleReport.WriteCheckedHTML(w, requirements...) }))
	assert.Regexp(t, `(?s)has failed.*p99<10ms is not met: it is 20ms.*p99<10ms</code> <b>is not met.*ops_per_s>1</code> is met.*<table>`, page)
	assert.NotContains(t, written(t, sampleReport.WriteHTML), "has failed")
}

func TestEachRunHasItsOwnColourAndStaysWithinItsAxes(t *testing.T) {
	const runs = 12
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var report bench.Report
		for i := range runs {
			r := sampleReport[0]
			r.Target, r.Timeline = []string{"pebble", "postgres"}[i%2], []bench.Sample{{At: time.Duration(1e9 + random.IntN(1e8)), PerSecond: 1000 + 30*random.Float64()}}
			report = append(report, r)
		}
		page := written(t, report.WriteHTML)
		assert.Contains(t, page, "postgres, run 6")
		linesOf := map[string]int{}
		for _, figure := range strings.Split(page, "<figure>")[1:] {
			top := 252.0
			for _, mark := range regexp.MustCompile(`y1="([^"]*)"`).FindAllStringSubmatch(figure, -1) {
				var y float64
				_, err := fmt.Sscan(mark[1], &y)
				require.NoError(t, err)
				top = min(top, y)
			}
			for _, line := range regexp.MustCompile(`<polyline stroke="([^"]*)" points="([^"]*)"`).FindAllStringSubmatch(figure, -1) {
				linesOf[line[1]]++
				for point := range strings.FieldsSeq(line[2]) {
					var x, y float64
					_, err := fmt.Sscanf(point, "%g,%g", &x, &y)
					require.NoError(t, err)
					require.True(t, x >= 72 && x <= 536 && y >= top && y <= 252, point)
				}
			}
		}
		require.Len(t, linesOf, runs)
	}
}
