package table_test

import (
	"math"
	"math/big"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/world"
)

// requireOrder sets the keys backwards, and expects them forwards, before a load and after it.
func requireOrder[K comparable](t *testing.T, keys ...K) {
	t.Helper()
	var table, loaded world.Table[K, int]
	for i, key := range slices.Backward(keys) {
		table.Set(key, i)
	}
	require.NoError(t, codec.Unmarshal(marshal(t, &table), &loaded))
	for _, table := range []world.Table[K, int]{table, loaded} {
		var rows []int
		for _, row := range table.All() {
			rows = append(rows, row)
		}
		require.Len(t, rows, len(keys))
		require.IsIncreasing(t, rows)
		for i, key := range keys {
			row, found := table.Get(key)
			require.True(t, found, key)
			require.Equal(t, i, row)
			table.Delete(key)
		}
		require.Zero(t, table.Len())
	}
}

// amount is a key whose memory says nothing about its value.
type amount struct{ n *big.Int }

func (a amount) MarshalText() ([]byte, error) { return a.n.MarshalText() }
func (a *amount) UnmarshalText(text []byte) error {
	a.n = new(big.Int)
	return a.n.UnmarshalText(text)
}

func TestEveryKindOfKeyHasAnOrderThatALoadKeeps(t *testing.T) {
	type cell struct {
		Level int8
		Name  string
		At    [2]float32
		Open  bool
	}
	nan := float32(math.NaN())
	requireOrder(t, -300, -1, 0, 5, 1000)
	requireOrder[int8](t, -128, -1, 127)
	requireOrder[uint16](t, 0, 255, 256)
	requireOrder[uint64](t, 0, 1<<32, math.MaxUint64)
	requireOrder(t, false, true)
	requireOrder(t, "", "aa", "b", "\xff")
	requireOrder(t, math.NaN(), math.Inf(-1), -1, 0, 0.5)
	requireOrder(t, [2]byte{0, 9}, [2]byte{1, 0})
	requireOrder(t, cell{Level: -1}, cell{At: [2]float32{nan, 1}}, cell{}, cell{Open: true}, cell{Name: "a"})
	requireOrder(t, time.Time{}, time.Unix(5, 0).In(time.FixedZone("far", 3600)), time.Unix(6, 0), time.Now())
	requireOrder(t, netip.MustParseAddr("9.0.0.1"), netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("::1"))
	requireOrder(t, amount{big.NewInt(7)}, amount{big.NewInt(12)})
}

func requireOneKey[K comparable](t *testing.T, a, b K) {
	t.Helper()
	var ab, ba world.Table[K, int]
	ab.Set(a, 0)
	ab.Set(b, 1)
	ba.Set(b, 0)
	ba.Set(a, 1)
	require.Equal(t, 1, ab.Len())
	require.Equal(t, marshal(t, &ab), marshal(t, &ba))

	cursor := codec.Tables(&ab)[0].Table.Watch()
	ab.Delete(a)
	ab.Set(b, 2)
	require.Equal(t, 1, cursor.Count())
}

func TestKeysThatALoadCannotTellApartAreOneKey(t *testing.T) {
	type noted struct {
		ID   int
		Note string `save:"-"`
	}
	now := time.Now()
	requireOneKey(t, 0, math.Copysign(0, -1))
	requireOneKey(t, math.NaN(), math.Float64frombits(0xfff8_0000_0000_0123))
	requireOneKey(t, now, now.Round(0).In(time.FixedZone("far", 3600)))
	requireOneKey(t, noted{1, "a"}, noted{1, "b"})
	requireOneKey(t, amount{big.NewInt(7)}, amount{big.NewInt(7)})
}

func TestKeysThatCannotBeSavedAreRefused(t *testing.T) {
	var table world.Table[*int, int]
	_, err := codec.Marshal(&table)
	require.ErrorContains(t, err, "its keys hold pointers")
	require.Panics(t, func() { table.Set(new(1), 1) })
}
