package document

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type common struct{ Label string }

type Extra struct{ Note string }

type sample struct {
	common
	*Extra
	Count   int64
	Small   uint8
	Share   float32
	Enabled bool
	Wait    time.Duration
	Address netip.Addr
	Pair    [2]int
	Tags    []string
	Prices  map[int]float64
	Inner   *struct{ A, B int }
	Free    any
	Renamed int `yaml:"by_yaml,omitempty" json:"loses"`
	ByJSON  int `json:"by_json"`
	Skipped int `json:"-"`
	Signal  chan int
}

func decode(t *testing.T, text string, into any) []Fault {
	t.Helper()
	faults, _ := readOne(t, ReadYAML, text).Decode("config", into)
	return faults
}

func TestValuesTakeTheTypeOfTheirField(t *testing.T) {
	var got sample
	require.Empty(t, decode(t, `{LABEL: 007, note: " as is ", count: " -12 ", small: 0xff, share: "0.5",
		enabled: Yes, wait: 1m 30s, address: 127.0.0.1, pair: [1, 2], tags: No, prices: {3: 1}, inner: {a: 1},
		free: [1, 1.0, "1", true], by_yaml: 1, by_json: 2}`, &got))
	assert.Equal(t, sample{
		common: common{"007"}, Extra: &Extra{" as is "}, Count: -12, Small: 255, Share: 0.5, Enabled: true,
		Wait: 90 * time.Second, Address: netip.MustParseAddr("127.0.0.1"), Pair: [2]int{1, 2}, Tags: []string{"No"},
		Prices: map[int]float64{3: 1}, Inner: &struct{ A, B int }{A: 1}, Free: []any{int64(1), 1.0, "1", true},
		Renamed: 1, ByJSON: 2,
	}, got)
}

func TestWholeNumbersReadInEveryPlainSpelling(t *testing.T) {
	for text, want := range map[string]int64{
		"010": 10, "+7": 7, "1_000": 1000, "16.0": 16, "1e3": 1000, "-0b11": -3,
		"9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64,
	} {
		var got int64
		assert.Empty(t, decode(t, text, &got), text)
		assert.Equal(t, want, got, text)
	}
}

func TestUnfitValuesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"count: 1.5": "whole number", "count: 1.000": "whole number", "count: 9223372036854775808": "whole number",
		"count: --1": "whole number", "count: [1]": "not a list", "small: 256": "range of uint8", "small: -1": "range of uint8",
		"share: 1,5": "a number", "share: 1e99": "a number", "share: NaN": "a number", "label: {a: b}": "must be text",
		"address: x": `"address": ParseAddr`, "pair: 1": "must have 2 items", "inner: 1": "must be a mapping",
		"prices: {x: 1}": "whole number", "skipped: 1": "unknown key", "loses: 1": "unknown key", "signal: 1": "chan int",
	} {
		faults := decode(t, text, new(sample))
		if assert.Len(t, faults, 1, text) {
			assert.Contains(t, faults[0].Message, want, text)
		}
	}
}

func TestSharedDefaultsAreNotWrittenThrough(t *testing.T) {
	defaults := sample{Tags: []string{"a"}, Prices: map[int]float64{1: 1}, Inner: &struct{ A, B int }{1, 2}}
	got := defaults
	require.Empty(t, decode(t, "{tags: b, prices: {1: 9}, inner: {a: 9}}", &got))
	assert.Equal(t, sample{Tags: []string{"b"}, Prices: map[int]float64{1: 9}, Inner: &struct{ A, B int }{9, 2}}, got)
	assert.Equal(t, sample{Tags: []string{"a"}, Prices: map[int]float64{1: 1}, Inner: &struct{ A, B int }{1, 2}}, defaults)
}

func TestARecursiveListTypeEnds(t *testing.T) {
	type endless []endless
	assert.Len(t, decode(t, "x", new(endless)), 1)
}

func TestLargeWholeNumbersReadInEverySpelling(t *testing.T) {
	for _, text := range []string{
		"18446744073709551615", "+18446744073709551615", "18_446_744_073_709_551_615",
		"0xFFFFFFFFFFFFFFFF", "0xFFFF_FFFF_FFFF_FFFF", "0o1777777777777777777777",
	} {
		var free any
		assert.Empty(t, decode(t, text, &free), text)
		assert.Equal(t, uint64(math.MaxUint64), free, text)
		var float float64
		assert.Empty(t, decode(t, text, &float), text)
		assert.InEpsilon(t, float64(math.MaxUint64), float, 1e-15, text)
	}
}
