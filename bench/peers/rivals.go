package main

import (
	"bytes"
	"context"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/minio/minlz"

	"github.com/greenroom/greenroom/bench"
)

// memoryBudget is that of greenroom's default store. The system's page cache is free to all.
const memoryBudget = 128 << 20

// rivalStore is a store that greenroom is compared with. None keeps revisions or history, or checks a revision, as greenroom does.
type rivalStore interface {
	put(key string, value []byte) error
	// get passes the value to use. The bytes are use's to keep only if owned.
	get(key string, use func(value []byte, owned bool) error) error
	Close() error
}

type rival struct {
	name, label, durability string
	compresses              bool
	open                    func(dir string, cfg bench.Config) (rivalStore, error)
}

var rivals = []rival{
	{"disk", "disk limit", "grouped writes into a file that was written in advance, and fdatasync; it has no index on disk", false, openDisk},
	{"files", "file per slot", "write, fsync, rename, fsync the folder", true, openFiles},
	{"serial", "one at a time", "as a file per slot, with one save at a time in the process", false, openSerial},
	{"bbolt", "bbolt", "grouped commits, each synced", true, openBolt},
	{"sqlite", "SQLite", "grouped commits, WAL, synchronous=FULL", true, openSQLite},
	{"pebble", "Pebble", "default options but for a cache of the memory budget, each write synced", true, openPebble},
}

func rivalNames() (names []string) {
	for _, r := range rivals {
		names = append(names, r.name)
	}
	return names
}

// forms returns the rival as it is and, where that might help, with each of greenroom's compressors.
func (r rival) forms(cfg bench.Config) []bench.Target {
	form := func(name string, compress compressor) bench.Target {
		return bench.Target{
			Name: name, Durability: r.durability, Dir: cfg.Target.Dir, KeepOpen: r.name == "disk",
			Direct: func(_ context.Context, scratch string) (bench.Direct, error) {
				k, err := r.open(scratch, cfg)
				return direct{k, compress}, err
			},
		}
	}
	if !r.compresses {
		return []bench.Target{form(r.label, nil)}
	}
	return []bench.Target{form(r.label, nil), form(r.label+" + S2", s2.Encode), form(r.label+" + MinLZ", minLZ)}
}

type compressor func(into, payload []byte) []byte

func minLZ(into, payload []byte) []byte {
	block, _ := minlz.Encode(into, payload, minlz.LevelSuperFast) // no row's payload is past its limit
	return block
}

type direct struct {
	rivalStore
	compress compressor // or nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (d direct) Save(_ context.Context, key string, payload []byte) error {
	if d.compress != nil {
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		*buffer = d.compress((*buffer)[:cap(*buffer)], payload)
		payload = *buffer
	}
	return d.put(key, payload)
}

func (d direct) Load(_ context.Context, key string) (payload []byte, err error) {
	err = d.get(key, func(value []byte, owned bool) (err error) {
		switch {
		case d.compress != nil:
			payload, err = minlz.Decode(nil, value) // and S2
		case owned:
			payload = value
		default:
			payload = bytes.Clone(value)
		}
		return err
	})
	return payload, err
}

type pair struct {
	key   string
	value []byte
}

// groupedPuts gives a store its put.
type groupedPuts struct{ groupCommitter[pair] }

func (g *groupedPuts) put(key string, value []byte) error { return g.add(pair{key, value}) }

// groupCommitter commits whatever is waiting as one group, with no timer. The first to wait does the work, so a lone
// caller pays for no hand-over.
type groupCommitter[T any] struct {
	commit func([]T) error

	committing sync.Mutex
	mu         sync.Mutex
	open       *group[T]
}

type group[T any] struct {
	items []T
	done  sync.WaitGroup
	err   error
}

func (g *groupCommitter[T]) add(item T) error {
	g.mu.Lock()
	mine, leads := g.open, g.open == nil
	if leads {
		mine = &group[T]{}
		mine.done.Add(1)
		g.open = mine
	}
	mine.items = append(mine.items, item)
	g.mu.Unlock()
	if !leads {
		mine.done.Wait()
		return mine.err
	}
	g.committing.Lock()
	defer g.committing.Unlock()
	defer mine.done.Done()
	g.mu.Lock()
	g.open = nil
	g.mu.Unlock()
	mine.err = g.commit(mine.items)
	return mine.err
}
