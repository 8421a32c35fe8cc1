package simtest

import (
	"context"
	"fmt"
	"hash/maphash"
	"io/fs"
	"reflect"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/settings"
)

// contentKey tells two readings of content apart: by the tree, and by the game's names that it was checked against.
type contentKey struct {
	tree  any
	names uint64
}

// contentOf returns a tree whose definitions are read once, and whose assets meet faults.
func (s *Sim) contentOf(files fs.FS) fs.FS {
	return settings.CachedContent{FS: assets{s, files}, Load: func(v *experience.Vocabulary) (content *experience.Content, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		key := contentKey{s.identityOf(files), s.namesOf(v)}
		if content = s.contents[key]; content == nil {
			if content, err = experience.Load(files, v); key.tree != nil {
				s.contents[key] = content
			}
		}
		return content, err
	}}
}

// identityOf returns nil for a tree that cannot be recognised.
func (x *explorer) identityOf(files fs.FS) any {
	if tree, ok := files.(fstest.MapFS); ok {
		var sum uint64
		for name, file := range tree {
			sum += maphash.Comparable(x.hash, [2]string{name, string(file.Data)})
		}
		return sum
	}
	// A pointer is likely to be new in each run, and would only fill the cache.
	if value := reflect.ValueOf(files); value.Comparable() && len(x.contents) < 64 {
		return files
	}
	return nil
}

func (x *explorer) namesOf(v *experience.Vocabulary) (sum uint64) {
	type checks = map[string]func(experience.Settings) error
	for kind, names := range []checks{v.Actions, v.WorldComponents, v.PlayerComponents, v.PawnComponents} {
		for name := range names {
			sum += maphash.String(x.hash, name) * uint64(2*kind+3)
		}
	}
	for _, name := range v.Commands {
		sum += maphash.String(x.hash, name)
	}
	return sum
}

// assets is opened only by the jobs that load assets.
type assets struct {
	sim   *Sim
	files fs.FS
}

func (a assets) Open(name string) (fs.File, error) {
	s := a.sim
	if variant := s.strikes(AssetHangs, len(spans)); variant > 0 {
		hang := min(3*s.span(variant), 2*time.Minute)
		s.faultf("%s hangs for %v", name, hang)
		_ = s.pause(context.Background(), hang) // that context never ends
	}
	if s.strikes(AssetFails, 1) > 0 {
		s.faultf("%s fails to open", name)
		return nil, fmt.Errorf("opening %s: %w", name, ErrInjected)
	}
	return a.files.Open(name)
}
