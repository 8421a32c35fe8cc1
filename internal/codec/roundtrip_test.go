package codec_test

import (
	"encoding/hex"
	"errors"
	"log/slog"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
)

func marshal(t require.TestingT, v any) []byte {
	data, err := codec.Marshal(v)
	require.NoError(t, err)
	return data
}

func roundTrip[T any](t require.TestingT, v T) (loaded T) {
	require.NoError(t, codec.Unmarshal(marshal(t, &v), &loaded))
	return loaded
}

func TestTheStoredBytesNeverChange(t *testing.T) {
	type save struct {
		Base
		Name   string `save:"n"`
		Small  int    `cbor:"7,keyasint,omitempty"`
		Secret bool   `json:"-"`
		Skip   int    `save:"-"`
		Bag    map[string]float64
		At     time.Time
	}
	v := save{Base{-2}, "é", 0, true, 9, map[string]float64{"b": 0.1, "aa": 2}, time.Unix(1, 5).UTC()}
	assert.Equal(t, "a6"+"62494421"+"616e62c3a9"+"0700"+"66536563726574f5"+
		"63426167a2"+"6162fb3fb999999999999a"+"626161fa40000000"+
		"624174c0781e"+hex.EncodeToString([]byte("1970-01-01T00:00:01.000000005Z")), hex.EncodeToString(marshal(t, v)))
	v.Skip = 0
	assert.Equal(t, v, roundTrip(t, v))
}

func TestNilEmptyAndPointersToNilStayApart(t *testing.T) {
	type save struct {
		Lists    [][]int
		Bytes    [][]byte
		Maps     []map[int]int
		Pointers []***int
		ToSlice  *[]int
		Zero     *time.Time
		*Base
	}
	v := save{
		[][]int{nil, {}}, [][]byte{nil, {}}, []map[int]int{nil, {}},
		[]***int{nil, new(**int), new(new(*int)), new(new(new(4)))}, new([]int), new(time.Time), nil,
	}
	assert.Equal(t, v, roundTrip(t, v))
	assert.Nil(t, roundTrip[*Base](t, nil))
}

func TestStringsThatAreNotUTF8Survive(t *testing.T) {
	v := map[string]string{"\xff": "a\xc3", "": "\x00"}
	assert.Equal(t, v, roundTrip(t, v))
}

func TestTimesKeepTheirNanosecondsAndOffset(t *testing.T) {
	for _, year := range []int{-5, 0, 1, 1969, 2031, 9999, 10000, 3_000_000} {
		for _, offset := range []int{0, 5*3600 + 1800, -8 * 3600, 1172, -1, 30 * 3600} {
			at := time.Date(year, 3, 4, 5, 6, 7, 123456789, time.FixedZone("X", offset))
			loaded := roundTrip(t, at)
			_, loadedOffset := loaded.Zone()
			assert.True(t, at.Equal(loaded), "%v became %v", at, loaded)
			assert.Equal(t, offset, loadedOffset)
		}
	}
}

func TestTypesThatMarshalThemselvesSurvive(t *testing.T) {
	type save struct {
		time.Time // its promoted methods must not stand for the whole struct
		Ints      []*big.Int
		Ratio     *big.Rat
		Addr      netip.Addr
		IPs       []net.IP
		Link      *url.URL
		Raw       cbor.RawMessage
	}
	huge := new(big.Int).Lsh(big.NewInt(-3), 200)
	v := save{
		time.Unix(5, 6).UTC(), []*big.Int{huge, big.NewInt(7), nil}, big.NewRat(1, 3), netip.MustParseAddr("fe80::1%eth0"),
		[]net.IP{net.ParseIP("10.0.0.1"), nil}, &url.URL{Scheme: "game", Host: "valley"}, cbor.RawMessage{0x81, 0x01},
	}
	assert.Equal(t, v, roundTrip(t, v))
	assert.Equal(t, v, codec.Cloner[save]()(v))

	third := new(big.Float).SetPrec(300).Quo(big.NewFloat(1), big.NewFloat(3))
	assert.Zero(t, third.Cmp(roundTrip(t, third)))
}

// moody writes any number, and reads only 0.
type moody int

func (m moody) MarshalText() ([]byte, error) { return []byte{"01"[m]}, nil }
func (m *moody) UnmarshalText(text []byte) error {
	if string(text) != "0" {
		return errors.New("not zero")
	}
	return nil
}

type node struct {
	Next *node
	Kids []node
	Map  map[string]node
}

func chain(length int) (head *node) {
	for range length {
		head = &node{Next: head}
	}
	return head
}

func TestWhatCouldNotBeLoadedIsRefusedWhenSaved(t *testing.T) {
	kids, table := make([]node, 1), map[string]node{}
	kids[0].Kids, table["me"] = kids, node{Map: table}
	for _, cyclic := range []any{kids, table} {
		_, err := codec.Marshal(cyclic)
		assert.ErrorContains(t, err, "contains itself")
	}
	for want, v := range map[string]any{
		"nested more than 10000 deep":     chain(5001),
		`two keys are both saved as "NaN`: map[float64]int{math.NaN(): 1, math.NaN(): 2},
		"value[1]: codec_test.moody cann": []moody{0, 1},
		"panic":                           moody(2),
		"unexpected EOF":                  cbor.RawMessage{0x82, 0x01},
		"is a channel":                    make(chan int),
		"nil has no type":                 nil,
	} {
		_, err := codec.Marshal(v)
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 300)
	}
}

func TestTheDeepestAndLongestSavesLoad(t *testing.T) {
	type nest []nest
	deepest := nest{}
	for range 9_999 {
		deepest = nest{deepest}
	}
	assert.Equal(t, marshal(t, deepest), marshal(t, roundTrip(t, deepest)))
	_, err := codec.Marshal(nest{deepest})
	assert.Error(t, err)

	long := map[int]bool{}
	for i := range 140_000 { // over the library's default limit
		long[i] = true
	}
	assert.Len(t, roundTrip(t, long), len(long))
	assert.Len(t, roundTrip(t, make([]int, 140_000)), 140_000)

	shared := chain(50) // met twice, but no cycle
	assert.Len(t, roundTrip(t, []*node{shared, shared}), 2)
}

func TestDataThatDoesNotFitIsAMismatchThatNamesTheField(t *testing.T) {
	type item struct {
		Count int8
		Size  uint
		Mass  float32
		Grid  [2]int
		At    time.Time
	}
	for want, stored := range map[string]map[string]any{
		`value[0]: the save has a field "Gold"`:    {"Gold": 1},
		`the save has a field "count"`:             {"count": 1},
		"value[0].Count: the save holds 128":       {"Count": 128},
		"Count: the save holds 184467440737095516": {"Count": uint64(math.MaxUint64)},
		"Size: the save holds -1":                  {"Size": -1},
		"Mass: the save holds 0.1":                 {"Mass": 0.1},
		"Count: the save holds a float":            {"Count": 1.5},
		"Count: the save holds nil":                {"Count": nil},
		"Grid: the save holds 3 elements":          {"Grid": []int{1, 2, 3}},
		"At: cannot load time.Time":                {"At": 3},
	} {
		data, err := cbor.Marshal([]any{stored})
		require.NoError(t, err)
		err = codec.Unmarshal(data, new([]item))
		assert.ErrorIs(t, err, codec.ErrMismatch)
		assert.ErrorContains(t, err, want)
	}
	assert.ErrorContains(t, codec.Unmarshal([]byte("\xa2\x62ID\x01\x62ID\x02"), new(Base)), "twice")
	assert.ErrorContains(t, codec.Unmarshal([]byte("\xa2\x01\x01\x01\x02"), new(map[int]int)), "twice")
	assert.ErrorIs(t, codec.Unmarshal([]byte{1, 1}, new(int)), codec.ErrMismatch)
	assert.ErrorIs(t, codec.Unmarshal(nil, new(int)), codec.ErrMismatch)
	assert.ErrorContains(t, codec.Unmarshal([]byte{1}, 0), "needs a pointer")
}

func TestHostileSizesAllocateLittle(t *testing.T) {
	type large struct{ Cells [1 << 12]int }
	for _, data := range [][]byte{
		{0x9a, 0x7f, 0xff, 0xff, 0xff},
		slices.Concat([]byte{0x99, 0x27, 0x10}, make([]byte, 10_000)), // each zero claims a 32 KiB element
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := codec.Unmarshal(data, new([]large))
		runtime.ReadMemStats(&after)
		assert.ErrorIs(t, err, codec.ErrMismatch)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	}
}

func TestLoadingReplacesWhatAConstructorSavedAndKeepsTheRest(t *testing.T) {
	type saved struct {
		Stock  map[string]int
		Queue  []Base
		Gone   []int
		Leader *Base
	}
	type component struct {
		saved
		Added   int
		Setting int `save:"-"`
		service string
	}
	defaults := saved{map[string]int{"ore": 1}, []Base{{1}, {2}}, []int{1}, &Base{1}}
	stored := saved{map[string]int{"gold": 2}, []Base{{3}}, nil, &Base{2}}
	into := component{defaults, 5, 6, "db"}

	require.NoError(t, codec.Unmarshal(marshal(t, stored), &into))

	assert.Equal(t, component{stored, 5, 6, "db"}, into)
	assert.Equal(t, saved{map[string]int{"ore": 1}, []Base{{1}, {2}}, []int{1}, &Base{1}}, defaults)
}

func TestToJSONShowsEveryKindOfValue(t *testing.T) {
	shown, err := codec.ToJSON(marshal(t, struct {
		Z     int64
		Cells map[[2]int]bool
		ByID  map[int]*string
		Odd   []float64
		Raw   []byte
		Huge  *big.Int
		Times []time.Time
		Half  cbor.RawMessage
	}{
		math.MinInt64, map[[2]int]bool{{1, 2}: true}, map[int]*string{3: nil, 4: new("\x1b\"")},
		[]float64{0.1, math.Inf(-1)}, []byte{1}, new(big.Int).Lsh(big.NewInt(-1), 70),
		[]time.Time{time.Unix(0, 1).UTC(), time.Date(12000, 1, 1, 0, 0, 0, 0, time.UTC)}, cbor.RawMessage{0xf9, 0x3e, 0},
	}))
	require.NoError(t, err)
	assert.Equal(t, `{"Z":-9223372036854775808,"Cells":{"[1,2]":true},"ByID":{"3":null,"4":"\u001b\""},"Odd":[0.1,"-Inf"],`+
		`"Raw":"AQ==","Huge":-1180591620717411303424,"Times":["1970-01-01T00:00:00.000000001Z","12000-01-01T00:00:00Z"],"Half":1.5}`,
		string(shown))
	_, err = codec.ToJSON([]byte("GVAS"))
	assert.ErrorContains(t, err, "not CBOR")
}

func TestToJSONOpensTheNamedFieldsThatHoldCBOR(t *testing.T) {
	inner := marshal(t, Base{7})
	shown, err := codec.ToJSON(marshal(t, struct{ Data, Junk, Other []byte }{inner, []byte{0xff}, inner}), "Data", "Junk")
	require.NoError(t, err)
	assert.Equal(t, `{"Data":{"ID":7},"Junk":"/w==","Other":"oWJJRAc="}`, string(shown))
}

func TestAValueLoadsAfterItsTypeHasGainedMarshalingMethods(t *testing.T) {
	var level slog.Level // an integer with the text methods
	require.NoError(t, codec.Unmarshal(marshal(t, 4), &level))
	assert.Equal(t, slog.LevelWarn, level)

	var address netip.Addr // it has the text and the binary methods, and any 16 bytes are an address
	require.NoError(t, codec.Unmarshal(marshal(t, "2001:db8::aa:bbb"), &address))
	assert.Equal(t, "2001:db8::aa:bbb", address.String())

	assert.ErrorIs(t, codec.Unmarshal(marshal(t, "a/b"), new(url.URL)), codec.ErrMismatch, "it has only the binary methods")
}
