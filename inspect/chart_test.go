package inspect

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestChartsShowTheRateAndTheMeanOfEachSpan(t *testing.T) {
	began := time.Now()
	assert.Equal(t, []chart{
		{Title: "Saves a second", Latest: "15.0", Top: "20", Path: "M562.0 100V75.0H570.0V100ZM572.0 100V100.0H580.0V100ZM582.0 100V25.0H600.0V100Z"},
		{Title: "Mean save latency", Latest: "1.0 ms", Top: "5 ms", Path: "M562.0 100V20.0H570.0V100ZM582.0 100V80.0H600.0V100Z"},
	}, chartsOf([]sample{
		{began, 100, time.Second, 0},
		{began.Add(time.Second), 105, 1020 * time.Millisecond, 0},
		{began.Add(2 * time.Second), 105, 1020 * time.Millisecond, 0},
		{began.Add(4 * time.Second), 135, 1050 * time.Millisecond, 0},
	}))
}

func TestSamplesStayFewHoweverOftenTheyAreTaken(t *testing.T) {
	var s samples
	var kept []sample
	began := time.Now()
	for i := range 1000 {
		kept = s.add(sample{at: began.Add(time.Duration(i) * 250 * time.Millisecond), saves: uint64(i)})
	}
	assert.Len(t, kept, 60)
	overtaken := s.add(sample{at: began.Add(251 * time.Second), saves: 1})
	assert.Equal(t, kept[59], overtaken[len(overtaken)-1])
}
