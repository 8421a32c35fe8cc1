package codec_test

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/greenroom/greenroom/internal/codec"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may still choose another
		panic(err)
	}
	os.Exit(m.Run())
}

type (
	item struct {
		Name  string
		Count uint16
		Mass  float32
		Tags  []string
		Hash  [3]byte
	}
	inventory struct {
		Base
		Gold     int64
		Seed     uint64
		Luck     float64
		Alive    bool
		Portrait []byte
		Held     *item
		Hotbar   [2]*int8
		Bags     map[string][]item
		Cells    map[[2]int8]bool
	}
)

func TestAnyValueSurvivesAndAlwaysGivesTheSameBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Make[inventory]().Draw(t, "v")
		loaded := roundTrip(t, v)
		require.Equal(t, v, loaded)
		require.Equal(t, marshal(t, v), marshal(t, loaded))
		require.Empty(t, codec.Diff(v, loaded))
	})
}

func TestTheCBORLibraryReadsOurBytesAndWeReadIts(t *testing.T) {
	canonical, err := cbor.CoreDetEncOptions().EncMode()
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Make[inventory]().Draw(t, "v")
		var theirs, ours inventory
		require.NoError(t, cbor.Unmarshal(marshal(t, v), &theirs))
		require.Equal(t, v, theirs)

		data, err := canonical.Marshal(v)
		require.NoError(t, err)
		require.NoError(t, codec.Unmarshal(data, &ours))
		require.Equal(t, v, ours)
	})
}

func TestACloneIsEqualAndSharesNothing(t *testing.T) {
	clone := codec.Cloner[inventory]()
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Make[inventory]().Draw(t, "v")
		copied := clone(v)
		require.Equal(t, v, copied)
		a, b, shared := codec.Shared([]inventory{v, copied})
		require.False(t, shared, "%s and %s", a, b)
	})
}

func TestDamagedBytesLoadOrAreAMismatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := marshal(t, rapid.Make[inventory]().Draw(t, "v"))
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		for b := range 256 {
			data[at] = byte(b)
			if err := codec.Unmarshal(data, new(inventory)); err != nil {
				require.ErrorIs(t, err, codec.ErrMismatch)
			}
			if shown, err := codec.ToJSON(data); err == nil {
				require.True(t, json.Valid(shown), "%s", shown)
			}
		}
	})
}

func BenchmarkAgainstTheLibrary(b *testing.B) {
	v := inventory{Bags: map[string][]item{}}
	for _, bag := range []string{"left", "right", "back", "bank"} {
		for i := range 20 {
			v.Bags[bag] = append(v.Bags[bag], item{Name: "iron ore", Count: uint16(i), Mass: 1.5, Tags: []string{"raw"}})
		}
	}
	data := marshal(b, v)
	sorted, err := cbor.EncOptions{Sort: cbor.SortCoreDeterministic}.EncMode()
	require.NoError(b, err)
	for _, c := range []struct {
		name string
		run  func() error
	}{
		{"marshal/codec", func() error { _, err := codec.Marshal(&v); return err }},
		{"marshal/library", func() error { _, err := sorted.Marshal(&v); return err }},
		{"unmarshal/codec", func() error { return codec.Unmarshal(data, new(inventory)) }},
		{"unmarshal/library", func() error { return cbor.Unmarshal(data, new(inventory)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := c.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
