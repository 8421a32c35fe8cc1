package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/bench"
)

// files keeps each slot in a file of its own, and replaces it atomically.
type files struct {
	folder *os.File
	// filling is for the load workload, whose saves are not measured and would take minutes with their syncs.
	filling bool
}

func openFiles(dir string, cfg bench.Config) (rivalStore, error) {
	folder, err := os.Open(dir)
	return files{folder, cfg.Workload == bench.Load}, err
}

func (f files) put(key string, value []byte) error {
	path := filepath.Join(f.folder.Name(), key)
	if f.filling {
		return os.WriteFile(path, value, 0o600)
	}
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(value)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return f.folder.Sync()
}

func (f files) get(key string, use func([]byte, bool) error) error {
	value, err := os.ReadFile(filepath.Join(f.folder.Name(), key))
	if err != nil {
		return err
	}
	return use(value, true)
}

func (f files) Close() error { return f.folder.Close() }

// serial is files with one save at a time, as a game engine's save system has.
type serial struct {
	rivalStore
	turn chan struct{} // a channel serves its waiters in order
}

func openSerial(dir string, cfg bench.Config) (rivalStore, error) {
	k, err := openFiles(dir, cfg)
	return serial{k, make(chan struct{}, 1)}, err
}

func (s serial) put(key string, value []byte) error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	return s.rivalStore.put(key, value)
}

// disk is the least that a durable save can cost: it goes round a file whose blocks exist, so that a sync writes no
// metadata. Its index is in memory, so it is a limit and not a store.
type disk struct {
	groupedPuts
	file      vfs.File
	cellBytes int
	buffer    []byte

	mu    sync.Mutex
	cells map[string]int
	live  []bool
	next  int
}

func openDisk(dir string, cfg bench.Config) (rivalStore, error) {
	const cellsPerSlot = 8 // so that a write seldom has to step over a live cell
	file, err := vfs.Default.OpenReadWrite(filepath.Join(dir, "ring"), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	d := &disk{file: file, cellBytes: cfg.Size, cells: map[string]int{}, live: make([]bool, cellsPerSlot*cfg.Slots)}
	d.commit = d.write
	// Cell by cell: a large write would make the system cache the file in large pieces, and write them out whole.
	empty := make([]byte, cfg.Size)
	for range d.live {
		if _, err := file.Write(empty); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return d, file.Sync()
}

func (d *disk) write(pairs []pair) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(pairs) > 0 {
		for d.next %= len(d.live); d.live[d.next]; {
			d.next = (d.next + 1) % len(d.live)
		}
		first := d.next
		for d.buffer = d.buffer[:0]; len(pairs) > 0 && d.next < len(d.live) && !d.live[d.next]; d.next++ {
			if old, ok := d.cells[pairs[0].key]; ok {
				d.live[old] = false
			}
			d.cells[pairs[0].key], d.live[d.next] = d.next, true
			d.buffer, pairs = append(d.buffer, pairs[0].value...), pairs[1:]
		}
		if _, err := d.file.WriteAt(d.buffer, int64(first)*int64(d.cellBytes)); err != nil {
			return err
		}
	}
	return d.file.SyncData()
}

func (d *disk) get(key string, use func([]byte, bool) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	cell, ok := d.cells[key]
	if !ok {
		return fs.ErrNotExist
	}
	value := make([]byte, d.cellBytes)
	if _, err := d.file.ReadAt(value, int64(cell)*int64(d.cellBytes)); err != nil {
		return err
	}
	return use(value, true)
}

func (d *disk) Close() error { return d.file.Close() }
