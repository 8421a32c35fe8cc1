package table_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/world"
)

func tableOf[K comparable, V any](rows map[K]V) (table world.Table[K, V]) {
	for key, row := range rows {
		table.Set(key, row)
	}
	return table
}

func TestTheZeroTableIsEmptyAndOnePointerWide(t *testing.T) {
	var table world.Table[int, string]
	_, found := table.Get(1)
	table.Delete(1)
	require.False(t, found)
	require.Nil(t, table.Edit(1))
	require.Empty(t, maps.Collect(table.All()))
	require.Empty(t, maps.Collect(table.EditAll()))
	require.Equal(t, marshal(t, map[int]string{}), marshal(t, table))
	require.Equal(t, unsafe.Sizeof(new(0)), unsafe.Sizeof(table))
	require.False(t, codec.IsFlat(reflect.TypeOf(table)))
}

func TestALoadReplacesTheRows(t *testing.T) {
	for _, stored := range []map[int]string{nil, {}, {2: "b"}} {
		table := tableOf(map[int]string{1: "a"})
		alias := table
		require.NoError(t, codec.Unmarshal(marshal(t, stored), &table))
		require.True(t, maps.Equal(stored, maps.Collect(table.All())))
		require.Equal(t, map[int]string{1: "a"}, maps.Collect(alias.All()))
	}
}

func TestTablesWithinOtherValuesAreCopiedAndComparedWhole(t *testing.T) {
	type node struct {
		List []int
		Kids world.Table[string, node]
	}
	type order struct{ Boxes []*node }
	leaf := node{List: []int{1}}
	original := order{[]*node{{Kids: tableOf(map[string]node{"a": {Kids: tableOf(map[string]node{"b": leaf})}})}}}
	require.NoError(t, codec.Check(reflect.TypeFor[order](), false))
	require.Nil(t, codec.Tables(&original))

	var loaded order
	require.NoError(t, codec.Unmarshal(marshal(t, original), &loaded))
	for _, copied := range []order{loaded, codec.Cloner[order]()(original)} {
		require.Empty(t, codec.Diff(original, copied))
		copied.Boxes[0].Kids.Edit("a").Kids.Edit("b").List[0] = 2
		require.Equal(t, `order.Boxes[0].Kids["a"].Kids["b"].List[0]`, codec.Diff(original, copied))
	}
}

func TestOneTableInTwoFieldsIsReportedAsShared(t *testing.T) {
	type yard struct{ A, B world.Table[int, int] }
	y := yard{tableOf(map[int]int{1: 1}), tableOf(map[int]int{1: 1})}
	_, _, shared := codec.Shared(&y)
	require.False(t, shared)
	y.B = y.A
	a, b, _ := codec.Shared(&y)
	require.Equal(t, []string{"yard.A", "yard.B"}, []string{a, b})
}

func TestRowsThatCannotBeSavedAreRefused(t *testing.T) {
	type row struct{ Done chan int }
	type yard struct{ Rows world.Table[int, row] }
	require.ErrorContains(t, codec.Check(reflect.TypeFor[yard](), true), "yard.Rows[].Done cannot be saved")
}

func TestATableIsEmbeddedAloneOrNotAtAll(t *testing.T) {
	type alone struct{ world.Table[int, int] }
	type beside struct {
		world.Table[int, int]
		Paid int
	}
	type outer struct {
		alone
		Paid int
	}
	require.ErrorContains(t, codec.Check(reflect.TypeFor[beside](), true), "embeds a table beside other fields")
	require.ErrorContains(t, codec.Check(reflect.TypeFor[outer](), true), "embeds a table beside other fields")

	var saved, loaded alone
	saved.Set(1, 2)
	require.NoError(t, codec.Unmarshal(marshal(t, saved), &loaded))
	require.Equal(t, map[int]int{1: 2}, maps.Collect(loaded.All()))
	require.Equal(t, "Table", codec.ShowPath(codec.Tables(&loaded)[0].Path))
}

func TestTablesAreFoundThroughSavedFieldsAlone(t *testing.T) {
	type rows = world.Table[int, int]
	type Base struct{ Inherited rows }
	type yard struct {
		Base
		Dock struct {
			Renamed  rows `save:"cranes"`
			Numbered rows `cbor:"7,keyasint"`
		}
		Behind  *rows
		Dropped rows `save:"-"`
	}
	y := yard{Behind: new(tableOf(map[int]int{1: 2}))}
	empty := marshal(t, &y)
	var paths []string
	for _, field := range codec.Tables(&y) {
		paths = append(paths, codec.ShowPath(field.Path))
		require.NoError(t, field.Table.Load(codec.RowBatch{Put: marshal(t, map[int]int{3: 4})}))
	}
	require.Equal(t, []string{"Inherited", "Dock.cranes", "Dock.7"}, paths)
	require.Equal(t, 1, y.Dock.Numbered.Len())
	withoutRows, err := codec.MarshalWithoutRows(&y)
	require.NoError(t, err)
	require.Equal(t, empty, withoutRows)
	require.True(t, codec.HasTables(reflect.TypeFor[yard]()))
	require.False(t, codec.HasTables(reflect.TypeFor[struct{ Behind *rows }]()))
}

func TestJSONIsThatOfAMap(t *testing.T) {
	rows := map[int][]string{10: {"a"}, 9: nil}
	want, _ := json.Marshal(rows)
	got, err := json.Marshal(tableOf(rows))
	require.NoError(t, err)
	require.Equal(t, string(want), string(got))

	var loaded world.Table[int, []string]
	require.NoError(t, json.Unmarshal(got, &loaded))
	require.Equal(t, rows, maps.Collect(loaded.All()))
	require.Error(t, json.Unmarshal([]byte(`{"x":[]}`), &loaded))
}

func TestMigrationsReadAndReturnTables(t *testing.T) {
	type old struct{ Rows world.Table[int, int] }
	type current struct{ Rows world.Table[int, []int] }
	step := codec.NewStep(1, func(from old) (to current, _ error) {
		for key, row := range from.Rows.All() {
			to.Rows.Set(key, []int{row})
		}
		return to, nil
	})
	var loaded current
	stored := marshal(t, struct{ Rows map[int]int }{map[int]int{1: 2}})
	require.NoError(t, codec.Upgrade(nil, []codec.Step{step}, 1, 2, stored, &loaded))
	require.Equal(t, map[int][]int{1: {2}}, maps.Collect(loaded.Rows.All()))
}

func TestMemoryThatGameCodeKeptReachesNoView(t *testing.T) {
	table := tableOf(map[int][]int{1: nil})
	cursor := codec.Tables(&table)[0].Table.Watch()
	kept := []int{1}
	*table.Edit(1) = kept
	taken, frozen := cursor.Take(), codec.Tables(&table)[0].Table.Freeze()
	kept[0] = 2
	(*table.Edit(1))[0] = 3
	for _, rows := range []codec.Rows{taken, frozen} {
		require.Equal(t, []codec.RowBatch{{Put: marshal(t, map[int][]int{1: {1}})}}, batchesOf(t, rows, 100))
	}
}

func TestATableThatNeverSettlesStaysSmall(t *testing.T) {
	var table world.Table[int, [16]int]
	before := heapBytes()
	for i := range 100_000 {
		table.Set(i, [16]int{})
		table.Edit(i)[0]++
		table.Delete(i - 100)
	}
	require.Less(t, heapBytes()-before, 1e6, "all the rows that it ever held take 13 MB")
	require.Equal(t, 100, table.Len())
}

func TestDamagedBatchesAreRefused(t *testing.T) {
	for name, batch := range map[string]codec.RowBatch{
		"cut short":       {Put: []byte{0xa2, 1, 1}},
		"not a map":       {Put: []byte{0x80}},
		"not a list":      {Deleted: []byte{0xa0}},
		"a key twice":     {Put: []byte{0xa2, 1, 1, 1, 2}},
		"set and deleted": {Put: []byte{0xa1, 1, 1}, Deleted: []byte{0x81, 1}},
	} {
		require.ErrorIs(t, codec.Tables(new(world.Table[int, int]))[0].Table.Load(batch), codec.ErrMismatch, name)
		_, err := codec.Splice([]byte{0xa0}, "", []codec.RowBatch{batch})
		require.ErrorIs(t, err, codec.ErrMismatch, name)
	}
	wrongRow := codec.RowBatch{Put: marshal(t, map[int]string{1: "a"})}
	require.ErrorIs(t, codec.Tables(new(world.Table[int, int]))[0].Table.Load(wrongRow), codec.ErrMismatch)
	for _, path := range []string{"\x61A", "\x65cut"} {
		_, err := codec.Splice([]byte{0xa0}, path, nil)
		require.ErrorContains(t, err, "has no table")
	}
}

func TestBatchesHaveAboutTheSizeAskedFor(t *testing.T) {
	var table world.Table[int, string]
	for i := range 1000 {
		table.Set(i, "a row")
	}
	batches := batchesOf(t, codec.Tables(&table)[0].Table.Freeze(), 500)
	for _, batch := range batches[:len(batches)-1] {
		require.InDelta(t, 500, len(batch.Put), 12)
	}
	require.Greater(t, len(batches), 10)
}
