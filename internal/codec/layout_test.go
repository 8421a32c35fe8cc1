package codec_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
)

type Sizes struct {
	I   int
	I8  int8
	I16 int16
	I32 int32
	I64 int64
	U   uint
	U8  uint8
	U16 uint16
	U32 uint32
	U64 uint64
}

type flatRow struct {
	Flag bool `cbor:"1,keyasint"`
	Sizes
	Name   string `save:"n"`
	Points [2]struct {
		X float32
		Y float64
	}
	Last struct{}
}

func TestABatchOfFlatRowsHasTheBytesOfAMap(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 200 {
		value, ok := quick.Value(reflect.TypeFor[flatRow](), random)
		require.True(t, ok)
		key, row := random.Int63()-random.Int63(), value.Interface().(flatRow)
		var batch codec.RowBatch
		w, err := codec.NewBatchWriter[int64, flatRow](1, func(b codec.RowBatch) error {
			batch = b
			return nil
		})
		require.NoError(t, err)
		require.NoError(t, w.Put(&key, &row))
		want, err := codec.Marshal(map[int64]flatRow{key: row})
		require.NoError(t, err)
		require.Equal(t, want, batch.Put)
		alone, err := codec.Marshal(row)
		require.NoError(t, err)
		require.True(t, bytes.HasSuffix(want, alone), "a flat value has the same bytes alone as in a map")
		var back flatRow
		require.NoError(t, codec.Unmarshal(alone, &back))
		require.Equal(t, row, back)
		loaded, err := readRows[int64, flatRow](batch.Put)
		require.NoError(t, err)
		require.Equal(t, map[int64]flatRow{key: row}, loaded)
	}
}

func readRows[K comparable, V any](put []byte) (map[K]V, error) {
	rows := map[K]V{}
	_, err := codec.ReadBatch(codec.RowBatch{Put: put}, nil, nil, func(key K, row *V) { rows[key] = *row })
	return rows, err
}

type oneField[T any] struct{ A T }

func TestABatchLoadsOrRefusesWhatAMapDoes(t *testing.T) {
	stored := []any{
		rowOf(true), rowOf("text"), rowOf([]byte("bytes")), rowOf[*int](nil), rowOf([]int{1}), rowOf(0.5), rowOf(0.1), rowOf(math.NaN()),
		rowOf(math.Inf(1)), rowOf(uint64(math.MaxUint64)), map[int]struct{}{1: {}}, map[int]struct{ B int }{1: {}}, map[int]int{1: 1},
		map[string]oneField[int]{"key": {}},
	}
	for bits := range 64 {
		stored = append(stored, rowOf(uint64(1)<<bits), rowOf(uint64(1)<<bits-1), rowOf(int64(-1)<<bits), rowOf(int64(-1)<<bits-1))
	}
	for _, rows := range stored {
		data, err := codec.Marshal(rows)
		require.NoError(t, err)
		for _, check := range []func(*testing.T, []byte){
			loadsAsAMap[bool], loadsAsAMap[string], loadsAsAMap[float32], loadsAsAMap[float64], loadsAsAMap[[1]int],
			loadsAsAMap[int], loadsAsAMap[int8], loadsAsAMap[int16], loadsAsAMap[int32], loadsAsAMap[int64],
			loadsAsAMap[uint], loadsAsAMap[uint8], loadsAsAMap[uint16], loadsAsAMap[uint32], loadsAsAMap[uint64],
		} {
			check(t, data)
		}
	}
}

func rowOf[T any](value T) map[int]oneField[T] { return map[int]oneField[T]{1: {value}} }

func loadsAsAMap[T any](t *testing.T, data []byte) {
	var want map[int]oneField[T]
	wantErr := codec.Unmarshal(data, &want)
	got, err := readRows[int, oneField[T]](data)
	if wantErr != nil {
		assert.ErrorIs(t, err, codec.ErrMismatch, "%x into %T", data, want)
		return
	}
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "%x into %T", data, want)
}

// secretCount keeps its state in an unexported field, which only its methods can save.
type secretCount struct {
	Shown  int
	hidden byte
}

func (c secretCount) GobEncode() ([]byte, error) { return []byte{c.hidden}, nil }

func (c *secretCount) GobDecode(data []byte) error {
	c.hidden = data[0]
	return nil
}

func TestABatchSavesAFlatRowThroughItsOwnMethods(t *testing.T) {
	key, row := 1, secretCount{Shown: 2, hidden: 3}
	w, err := codec.NewBatchWriter[int, secretCount](1, func(b codec.RowBatch) error {
		loaded, err := readRows[int, secretCount](b.Put)
		assert.Equal(t, map[int]secretCount{key: row}, loaded)
		return err
	})
	require.NoError(t, err)
	require.NoError(t, w.Put(&key, &row))
}
