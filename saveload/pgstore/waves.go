package pgstore

import "github.com/greenroom/greenroom/saveload"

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
	c := &writeColumns{dataStarts: []int32{0}, datas: make([]byte, 0, size)}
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
