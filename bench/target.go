package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/measure/benchhost"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// Target is what a run measures: a runtime on the default store, a runtime on your Store, or a Direct one.
type Target struct {
	// Name labels the results, and Durability says what an acknowledged save has been through.
	Name, Durability string
	// Dir is the folder in which a run makes its scratch folder, which it removes at the end. It touches nothing else
	// there. Default: the folder for temporary files.
	Dir string

	// Store opens a store, in the scratch folder if it needs one. A store that holds anything at first is refused.
	// The run closes it, and opens it again to read the data back.
	Store func(ctx context.Context, scratch string) (saveload.Store, error)
	// Direct is like Store, for something that is called with no runtime in between, such as what you use today.
	Direct func(ctx context.Context, scratch string) (Direct, error)
	// KeepOpen is for a store that Close empties. It is then opened once for a run, and only the runtime restarts.
	KeepOpen bool
}

// Direct is any way to keep bytes under a key. It is called from many goroutines, with one Save to a key at a time.
type Direct interface {
	// Save returns once the payload is as durable as it will get. It must not change the payload.
	Save(ctx context.Context, key string, payload []byte) error
	// Load returns bytes that are the caller's to keep.
	Load(ctx context.Context, key string) ([]byte, error)
	Close() error
}

func (t Target) settled() Target {
	if t.Store == nil && t.Direct == nil {
		t.Store = func(_ context.Context, scratch string) (saveload.Store, error) {
			return pebblestore.Open(scratch, pebblestore.Options{})
		}
		t.Name, t.Durability = cmp.Or(t.Name, "greenroom"), cmp.Or(t.Durability, "synced to disk before it is acknowledged")
	}
	t.Name, t.Durability, t.Dir = cmp.Or(t.Name, "own"), cmp.Or(t.Durability, "not stated"), cmp.Or(t.Dir, os.TempDir())
	return t
}

// subject is a target that has been set up for one run.
type subject struct {
	target  Target
	config  runtime.Config
	scratch string
	madeDir bool
	opened  bool // at least once

	written      atomic.Uint64 // transactions
	writtenBytes atomic.Int64

	store  saveload.Store
	rt     *runtime.Runtime
	direct Direct
}

func newSubject(target Target) (*subject, error) {
	_, err := os.Lstat(target.Dir)
	s := &subject{target: target, madeDir: errors.Is(err, fs.ErrNotExist)}
	if err = os.MkdirAll(target.Dir, 0o750); err == nil {
		// A store passes over names with a dot, should Dir be one.
		s.scratch, err = os.MkdirTemp(target.Dir, ".greenroom-bench-")
	}
	if err != nil {
		return nil, fmt.Errorf("making a scratch folder: %w", err)
	}
	return s, nil
}

func (s *subject) start(ctx context.Context) error {
	if err := s.open(ctx); err != nil || s.direct != nil {
		return err
	}
	config := s.config
	config.Store = metrics.CountingStore{Store: s.store, Written: &s.written, Bytes: &s.writtenBytes}
	var err error
	s.rt, err = runtime.Start(ctx, config)
	return err
}

func (s *subject) open(ctx context.Context) error {
	if s.store != nil || s.direct != nil {
		return nil
	}
	if s.target.Direct != nil {
		direct, err := s.target.Direct(ctx, s.scratch)
		if err == nil {
			s.direct = direct
		}
		return err
	}
	store, err := s.target.Store(ctx, s.scratch)
	if err != nil {
		return err
	}
	first := !s.opened
	s.store, s.opened = store, true
	if first {
		return requireEmpty(ctx, store)
	}
	return nil
}

func requireEmpty(ctx context.Context, store saveload.Store) error {
	for _, space := range []saveload.Space{saveload.SpaceSaves, saveload.SpaceWorlds, saveload.SpaceProfiles} {
		held, err := store.List(ctx, space, saveload.Query{AllUsers: true, Limit: 1})
		if err != nil {
			return err
		}
		if len(held) > 0 {
			return fmt.Errorf("the store holds %v, and a benchmark needs an empty one", saveload.Key{Space: space, Slot: held[0].Slot})
		}
	}
	return nil
}

func (s *subject) stop(ctx context.Context) (err error) {
	if s.rt != nil {
		err, s.rt = s.rt.Stop(ctx), nil
	}
	if s.target.KeepOpen {
		return err
	}
	return errors.Join(err, s.close())
}

func (s *subject) close() (err error) {
	switch {
	case s.store != nil:
		err = s.store.Close()
	case s.direct != nil:
		err = s.direct.Close()
	}
	s.store, s.direct = nil, nil
	return err
}

// reopen starts afresh. If cold, the system also forgets what it has cached of the files.
func (s *subject) reopen(ctx context.Context, cold bool) error {
	if err := s.stop(ctx); err != nil {
		return err
	}
	if cold {
		s.eachFile(func(path string, _ fs.DirEntry) { benchhost.Evict(path) })
	}
	return s.start(ctx)
}

func (s *subject) remove(ctx context.Context) error {
	err := errors.Join(s.stop(context.WithoutCancel(ctx)), s.close(), os.RemoveAll(s.scratch))
	if s.madeDir {
		_ = os.Remove(s.target.Dir) // it stays if someone else has put something there
	}
	return err
}

func (s *subject) diskBytes() (total int64) {
	s.eachFile(func(_ string, file fs.DirEntry) {
		if info, err := file.Info(); err == nil {
			total += info.Size()
		}
	})
	return total
}

// eachFile passes over errors, since a running store deletes files.
func (s *subject) eachFile(visit func(path string, file fs.DirEntry)) {
	_ = filepath.WalkDir(s.scratch, func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			visit(path, file)
		}
		return nil
	})
}
