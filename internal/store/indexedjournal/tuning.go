package indexedjournal

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/internal/store/journal"
)

const (
	defaultMemory = 128 << 20
	minimumMemory = 1 << 20
)

// The budget goes to two memtables, Pebble's blocks, and the cache of states and records.
func (c Config) memtableBytes() int64 { return min(max(c.Memory/16, 128<<10), 64<<20) }
func (c Config) blockBytes() int64    { return c.Memory / 8 }
func (c Config) cacheBytes() int64    { return c.Memory - 2*c.memtableBytes() - c.blockBytes() }

func (c Config) segmentBytes() int64 { return min(c.Memory/8, 64<<20) }

func (c Config) segmentSizes() journal.SegmentSizes {
	return journal.SegmentSizes{Least: min(c.segmentBytes()/4, 1<<20), Most: c.segmentBytes()}
}

// leastGarbageBytes is how much garbage even the smallest store may keep.
func (c Config) leastGarbageBytes() int64 { return min(c.segmentBytes()/2, 2<<20) }

// logBytes is how much the index writes to its log before it flushes. Pebble keeps up to three logs for reuse, each as
// large as it once was, which would be most of a small store if they could grow to the size of a memtable.
func logBytes(journalBytes int64) int64 { return max(journalBytes/16, 256<<10) }

// readAroundBytes is how much one opening may read from the disk before it is asked for.
func (c Config) readAroundBytes() int64 { return 8 * c.Memory }

func (d *database) options(c Config) *pebble.Options {
	events := &events{log: c.Logger, guard: d.guard}
	opts := &pebble.Options{
		FS:                 d.guard,
		Logger:             events,
		FormatMajorVersion: pebble.FormatValueSeparation,

		CacheSize:                   c.blockBytes() + 2*c.memtableBytes(), // memtables are charged to the cache
		MemTableSize:                uint64(c.memtableBytes()),
		MemTableStopWritesThreshold: 2,
		L0CompactionThreshold:       4,
		FlushSplitBytes:             math.MaxInt32,
		// Pebble would stop writes for as long as compactions fail. See database.pause instead.
		L0StopWritesThreshold:      math.MaxInt32,
		CompactionConcurrencyRange: func() (int, int) { return 1, min(max(runtime.GOMAXPROCS(0)/2, 1), 4) },
		MaxManifestFileSize:        1 << 20,
		DisableConsistencyCheck:    d.tolerant,

		EventListener: &pebble.EventListener{
			BackgroundError: events.backgroundError,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { events.Errorf("%s is damaged: %v", info.Path, info.Details) },
			FlushEnd:        func(pebble.FlushInfo) { d.levelsChanged.Store(true) },
			CompactionEnd:   func(pebble.CompactionInfo) { d.levelsChanged.Store(true) },
		},
	}
	for i := range opts.Levels {
		opts.TargetFileSizes[i] = 2 * c.memtableBytes()
		// A third of a head is random ids, and a load should not have to inflate a block.
		opts.Levels[i].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
		opts.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
	}
	opts.Experimental.EnableColumnarBlocks = func() bool { return true }
	return opts
}

// pause returns how long a write should wait, so that writers slow down smoothly when compaction falls behind.
func (d *database) pause(bytes int) time.Duration {
	const easySublevels, longest = 12, 250 * time.Millisecond
	if d.levelsChanged.Swap(false) {
		d.backlog = max(int(d.db.Metrics().Levels[0].Sublevels)-easySublevels, 0)
	}
	return min(time.Duration(d.backlog)*time.Duration(bytes)*time.Nanosecond, longest)
}

// events is Pebble's logger.
type events struct {
	log        *slog.Logger
	guard      *diskguard.FS
	quietUntil atomic.Int64
}

func (e *events) Infof(format string, args ...any) {
	if e.log.Enabled(context.Background(), slog.LevelDebug) {
		e.log.Debug("pebble: " + fmt.Sprintf(format, args...))
	}
}

// Errorf logs at a bounded rate, and not at all after a trip, when files seem to be missing.
func (e *events) Errorf(format string, args ...any) {
	now := time.Now()
	if e.guard.Fault() == nil && now.UnixNano() >= e.quietUntil.Load() {
		e.quietUntil.Store(now.Add(10 * time.Second).UnixNano())
		e.log.Error("the store met an error", "error", fmt.Sprintf(format, args...))
	}
}

// Fatalf cuts the database off from the disk, where Pebble would end the process.
func (e *events) Fatalf(format string, args ...any) {
	e.guard.Trip(fmt.Errorf("pebble: %s", fmt.Sprintf(format, args...)))
}

// backgroundError waits a little, because Pebble retries some failed work at once and without end.
func (e *events) backgroundError(err error) {
	e.Errorf("%s", describe(err))
	time.Sleep(time.Millisecond)
}

// longLoop counts the steps of a loop that could keep commits from running.
type longLoop int

// step yields the processor now and then. Go would otherwise leave it to the loop for 10 ms at a time.
func (t *longLoop) step() {
	*t++
	if *t%512 == 0 {
		runtime.Gosched()
	}
}
