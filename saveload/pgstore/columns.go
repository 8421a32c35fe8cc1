package pgstore

import (
	"slices"
	"sync"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// writeColumns is the arguments of commit_writes.
type writeColumns struct {
	keyColumns
	waveEnds, txns             []int32
	kinds                      []int16
	expects, epochs, histories []int64
	forces, releases           []bool
	ids, holders, infos        [][]byte
	dataStarts                 []int32
	datas                      []byte

	origins []origin // where each write came from
}

type origin struct {
	job   *job
	write int
}

// arrange puts each transaction in the first wave after all the earlier ones that share a key with it. Usually there
// is one wave.
func arrange(jobs []job) *writeColumns {
	var waves [][]int
	size := 0
	nextWave := make(map[saveload.Key]int, len(jobs))
	for i := range jobs {
		wave := 0
		for _, w := range jobs[i].Writes {
			wave = max(wave, nextWave[w.Key])
		}
		for _, w := range jobs[i].Writes {
			nextWave[w.Key] = wave + 1
			size += len(w.Record.Data)
		}
		if wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], i)
	}
	c := newWriteColumns(size)
	for _, wave := range waves {
		for _, i := range wave {
			for write := range jobs[i].Writes {
				c.addWrite(int32(i), origin{&jobs[i], write})
			}
		}
		c.waveEnds = append(c.waveEnds, int32(len(c.origins)))
	}
	return c
}

// arrangePuts returns nil unless the transactions are all of the kind that commit_puts takes.
func arrangePuts(jobs []job) *writeColumns {
	order, size := make([]*job, len(jobs)), 0
	for i := range jobs {
		w := &jobs[i].Writes[0]
		if len(jobs[i].Writes) > 1 || w.Kind != saveload.WritePut || w.Expect == 0 || w.Force || w.Release {
			return nil
		}
		order[i], size = &jobs[i], size+len(w.Record.Data)
	}
	slices.SortFunc(order, func(a, b *job) int { return headrules.Compare(a.Writes[0].Key, b.Writes[0].Key) })
	c := newWriteColumns(size)
	for i, j := range order {
		if i > 0 && order[i-1].Writes[0].Key == j.Writes[0].Key {
			return nil
		}
		c.addWrite(int32(i), origin{j, 0})
	}
	return c
}

var spareColumns = sync.Pool{New: func() any { return new(writeColumns) }}

func newWriteColumns(dataBytes int) *writeColumns {
	c := spareColumns.Get().(*writeColumns)
	c.dataStarts, c.datas = append(c.dataStarts, 0), notNull(slices.Grow(c.datas, dataBytes))
	return c
}

// release lets a later call reuse the arrays. pgx has its own copy by the time that it returns.
func (c *writeColumns) release() {
	const reusedBytes = 4 << 20
	if cap(c.datas) > reusedBytes {
		return
	}
	*c = writeColumns{
		keyColumns: keyColumns{emptied(c.spaces), emptied(c.owners), emptied(c.names), emptied(c.buckets)},
		waveEnds:   emptied(c.waveEnds), txns: emptied(c.txns), kinds: emptied(c.kinds),
		expects: emptied(c.expects), epochs: emptied(c.epochs), histories: emptied(c.histories),
		forces: emptied(c.forces), releases: emptied(c.releases),
		ids: emptied(c.ids), holders: emptied(c.holders), infos: emptied(c.infos),
		dataStarts: emptied(c.dataStarts), datas: c.datas[:0], origins: emptied(c.origins),
	}
	spareColumns.Put(c)
}

func emptied[T any](column []T) []T { return slices.Delete(column, 0, len(column)) }

func (c *writeColumns) addWrite(txn int32, from origin) {
	w := &from.job.Writes[from.write]
	c.add(w.Key)
	c.origins, c.txns, c.ids = append(c.origins, from), append(c.txns, txn), append(c.ids, from.job.ID[:])
	c.kinds, c.histories = append(c.kinds, int16(w.Kind)), append(c.histories, int64(w.History))
	c.expects, c.epochs = append(c.expects, int64(w.Expect)), append(c.epochs, int64(w.Epoch))
	c.forces, c.releases = append(c.forces, w.Force), append(c.releases, w.Release)
	c.holders = append(c.holders, []byte(w.Holder))
	c.infos, c.datas = append(c.infos, encodeInfo(w.Record.Info)), append(c.datas, w.Record.Data...)
	c.dataStarts = append(c.dataStarts, int32(len(c.datas)))
}

func (c *writeColumns) arguments() []any {
	return []any{
		formatVersion, c.waveEnds, c.txns, c.ids, c.spaces, c.owners, c.names, c.buckets,
		c.kinds, c.expects, c.epochs, c.forces, c.releases, c.holders, c.histories, c.infos, c.dataStarts, c.datas,
	}
}

func (c *writeColumns) putArguments() []any {
	return []any{formatVersion, c.ids, c.spaces, c.owners, c.names, c.expects, c.epochs, c.histories, c.infos, c.dataStarts, c.datas}
}
