package indexedjournal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/store/diskguard"
	"github.com/greenroom/greenroom/internal/store/frozenfs"
	"github.com/greenroom/greenroom/internal/store/journal"
)

// errChanged means that the folder's owner got in the way of a capture, and that another may work.
var errChanged = errors.New("its files changed while they were being read")

// capture holds the files of a folder that another process may be writing, as a crash could have left them.
//
// The index is taken first, and the journal after it, so the journal has every frame that the index has. Had the owner
// meanwhile reused a segment that the index refers to, the frames that free that segment are in the journal too, and the
// replay applies them. Had it reused one with frames that the index lacks, the replay finds the gap and fails.
type capture struct {
	from    folder
	mirror  *journal.Mirror
	tables  []vfs.File // Pebble never changes a table, so holding it open is as good as a copy
	files   *frozenfs.FS
	horizon uint64 // the last stamp to replay, or 0 if the journal stood still
	highest uint64 // the last stamp that the previous attempt copied, or 0
}

// take may be called again, and then copies only the frames that are new.
func (c *capture) take() (err error) {
	c.release()
	c.files, err = frozenfs.New(c.from.dir)
	if err != nil {
		return err
	}
	// The slow part comes first, so that little time passes between the index and the journal.
	before, err := c.mirror.CatchUp(math.MaxUint64)
	if err != nil {
		return err
	}
	if err := c.takeIndex(); err != nil {
		return err
	}
	horizon, err := c.mirror.CatchUp(math.MaxUint64)
	if err != nil {
		return err
	}
	if overtaken, err := c.mirror.Overtaken(); overtaken || err != nil {
		return cmp.Or(err, errChanged)
	}
	// Frames up to the horizon may have reached a segment after the last pass had looked at it.
	after, err := c.mirror.CatchUp(horizon)
	c.horizon = 0
	if after != cmp.Or(c.highest, before) {
		c.horizon = horizon
	}
	c.highest = after
	for name, segment := range c.mirror.Segments() {
		err = errors.Join(err, c.files.Borrow(name, segment, segment.Size()))
	}
	return err
}

// takeIndex fails if the manifest changes meanwhile. Only after such a change does Pebble delete a table or reuse a log.
func (c *capture) takeIndex() error {
	names, manifestBytes, err := c.listIndex()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := c.takeFile(name); err != nil {
			return err
		}
	}
	namesAfter, manifestBytesAfter, err := c.listIndex()
	if err == nil && (manifestBytes != manifestBytesAfter || !slices.Equal(names, namesAfter)) {
		return errChanged
	}
	return err
}

// listIndex leaves out the lock's file. A process that closes it would lose a POSIX lock that it has on it.
func (c *capture) listIndex() (names []string, manifestBytes int64, err error) {
	all, err := c.from.fs.List(c.from.dir)
	if err != nil {
		return nil, 0, err
	}
	names = slices.DeleteFunc(all, func(name string) bool {
		return name != markerFile && !isStoreFile(name) || journal.IsSegment(name)
	})
	slices.Sort(names)
	for _, name := range names {
		if diskguard.IsManifest(name) {
			info, err := c.from.fs.Stat(c.from.path(name))
			if err != nil {
				return nil, 0, vanished(err)
			}
			manifestBytes += info.Size()
		}
	}
	// A change between the listing and the sizes may have brought a file that the listing lacks. The next listing has it.
	return names, manifestBytes, nil
}

func (c *capture) takeFile(name string) error {
	if !diskguard.IsTable(name) {
		content, err := c.from.read(name, math.MaxInt64)
		if err != nil {
			return vanished(err)
		}
		return c.files.Put(name, content)
	}
	table, err := c.from.fs.Open(c.from.path(name))
	if err != nil {
		return vanished(err)
	}
	c.tables = append(c.tables, table)
	info, err := table.Stat()
	if err != nil {
		return err
	}
	return c.files.Borrow(name, table, info.Size())
}

func vanished(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errChanged
	}
	return err
}

func (c *capture) release() {
	for _, table := range c.tables {
		_ = table.Close() // nothing was written
	}
	c.tables = nil
	c.mirror.Forget()
}

// fingerprint changes whenever someone writes to the store, give or take a tick of the file system's clock.
func (f folder) fingerprint() string {
	names, err := f.fs.List(f.dir)
	slices.Sort(names)
	var text strings.Builder
	fmt.Fprintln(&text, names, err)
	for _, name := range names {
		if info, err := f.fs.Stat(f.path(name)); err == nil {
			fmt.Fprintln(&text, info.Size(), info.ModTime().UnixNano())
		}
	}
	return text.String()
}
