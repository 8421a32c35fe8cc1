package table_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/world"
)

type parcel struct {
	X, Y, Speed float32
	Owner, Load int32
	State       uint32
}

var sink float32

// pair is a table and a map with the same rows. A cursor watches the table.
type pair[K comparable] struct {
	table                world.Table[K, parcel]
	cursor               codec.Cursor
	rows                 map[K]parcel
	keys                 []K // shuffled
	tableBytes, mapBytes float64
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func newPair[K comparable](size int, key func(int) K, shuffled bool) *pair[K] {
	p := &pair[K]{keys: make([]K, size)}
	for i := range p.keys {
		p.keys[i] = key(i)
	}
	shuffle := func() {
		rand.New(rand.NewPCG(1, 2)).Shuffle(size, func(i, j int) { p.keys[i], p.keys[j] = p.keys[j], p.keys[i] })
	}
	if shuffled {
		shuffle()
	}
	new(world.Table[K, parcel]).Set(key(0), parcel{}) // what all tables of a type share is not counted
	codec.Tables(&p.table)
	before := heapBytes()
	p.cursor = codec.Tables(&p.table)[0].Table.Watch()
	for _, k := range p.keys {
		p.table.Set(k, parcel{Speed: 1})
	}
	p.cursor.Clear()
	p.tableBytes = heapBytes() - before
	p.rows = map[K]parcel{}
	for _, k := range p.keys {
		p.rows[k] = parcel{Speed: 1}
	}
	p.mapBytes = heapBytes() - before - p.tableBytes
	shuffle()
	return p
}

// inTurns runs the same work on the table and on the map, and reports the time for each of its steps, and the ratio.
func inTurns(b *testing.B, name string, steps int, onTable, onMap func()) {
	b.Run(name, func(b *testing.B) {
		var spent [2]time.Duration
		for b.Loop() {
			for i, work := range []func(){onTable, onMap} {
				start := time.Now()
				work()
				spent[i] += time.Since(start)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(spent[0])/float64(b.N*steps), "table-ns")
		b.ReportMetric(float64(spent[1])/float64(b.N*steps), "map-ns")
		b.ReportMetric(float64(spent[0])/float64(spent[1]), "table/map")
	})
}

// someKeys returns a function that gives the next so many keys at each call.
func (p *pair[K]) someKeys(count int) func() []K {
	at := 0
	return func() []K {
		at = (at + count) % len(p.keys)
		return p.keys[at : at+count]
	}
}

func (p *pair[K]) compare(b *testing.B) {
	count := min(len(p.keys), 10_000)
	forTable, forMap := p.someKeys(count), p.someKeys(count)
	inTurns(b, "Get", count, func() {
		for _, k := range forTable() {
			row, _ := p.table.Get(k)
			sink += row.Speed
		}
	}, func() {
		for _, k := range forMap() {
			row := p.rows[k]
			sink += row.Speed
		}
	})
	inTurns(b, "Edit", count, func() {
		for _, k := range forTable() {
			row := p.table.Edit(k)
			row.X += row.Speed
		}
		p.cursor.Clear() // so that every edit is a row's first, which costs most
	}, func() {
		for _, k := range forMap() {
			row := p.rows[k]
			row.X += row.Speed
			p.rows[k] = row
		}
	})
	inTurns(b, "Walk", len(p.keys), p.walkTable, p.walkMap)
	inTurns(b, "DeleteAndSet", count, func() {
		for _, k := range forTable() {
			p.table.Delete(k)
			p.table.Set(k, parcel{})
		}
	}, func() {
		for _, k := range forMap() {
			delete(p.rows, k)
			p.rows[k] = parcel{}
		}
	})
	b.Run("Memory", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(p.tableBytes/float64(len(p.keys)), "table-B/row")
		b.ReportMetric(p.tableBytes/p.mapBytes, "table/map")
	})
}

func (p *pair[K]) walkTable() {
	var loads int32
	for _, row := range p.table.All() {
		loads += row.Load
	}
	sink += float32(loads)
}

func (p *pair[K]) walkMap() {
	var loads int32
	for _, row := range p.rows {
		loads += row.Load
	}
	sink += float32(loads)
}

func numberKey(i int) uint32 { return uint32(i) }
func stringKey(i int) string { return fmt.Sprintf("parcel-%08d", i) }

func BenchmarkAgainstAMap(b *testing.B) {
	for _, size := range []int{10, 1000, 1_000_000, 10_000_000} {
		b.Run(fmt.Sprint("numbers-", size), func(b *testing.B) { newPair(size, numberKey, false).compare(b) })
	}
	for _, size := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("shuffled-", size), func(b *testing.B) { newPair(size, numberKey, true).compare(b) })
	}
	b.Run("strings-1000000", func(b *testing.B) { newPair(1_000_000, stringKey, false).compare(b) })
}

func BenchmarkSaving(b *testing.B) {
	p := newPair(1_000_000, numberKey, false)
	table, data := codec.Tables(&p.table)[0].Table, marshal(b, p.rows)
	batches := batchesOf(b, table.Freeze(), 1<<20)
	inTurns(b, "Load", len(p.keys), func() {
		into := codec.Tables(new(world.Table[uint32, parcel]))[0].Table
		for _, batch := range batches {
			require.NoError(b, into.Load(batch))
		}
	}, func() { require.NoError(b, codec.Unmarshal(data, new(map[uint32]parcel))) })
	b.Run("Freeze", func(b *testing.B) {
		for b.Loop() {
			table.Freeze()
		}
	})
	b.Run("EditTakeAndEncode10000", func(b *testing.B) {
		keys := p.someKeys(10_000)
		for b.Loop() {
			for _, k := range keys() {
				p.table.Edit(k).X++
			}
			batchesOf(b, p.cursor.Take(), 1<<20)
		}
	})
}
