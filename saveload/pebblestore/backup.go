package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/greenroom/greenroom/internal/store/storecopy"
	"github.com/greenroom/greenroom/saveload"
)

// Backup copies any store, as of one instant, into a new store in dir, which must be missing or an empty folder.
// Saves to from go on meanwhile. Progress, unless nil, is told how many keys and bytes have been copied so far.
//
// The copy is built beside dir and gets its name only when it is whole and durable. A killed process leaves a folder
// whose name ends in ".partial", which is not a store and can be deleted.
func Backup(ctx context.Context, from saveload.Store, dir string, progress func(keys int, bytes int64)) error {
	if dir == "" {
		return fmt.Errorf("%w: a backup needs a folder, and none was given", saveload.ErrInvalid)
	}
	if err := backup(ctx, from, dir, progress); err != nil {
		return fmt.Errorf("backing up to %q: %w", dir, err)
	}
	return nil
}

func backup(ctx context.Context, from saveload.Store, dir string, progress func(int, int64)) (err error) {
	if dir, err = resolve(dir); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%w: the folder is not empty", saveload.ErrInvalid)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(parent, filepath.Base(dir)+".*.partial")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	draft := filepath.Join(partial, "incomplete")
	to, err := Open(draft, Options{Memory: 32 << 20})
	if err != nil {
		return err
	}
	if err := errors.Join(storecopy.Copy(ctx, from, to, progress), to.Close()); err != nil {
		return err
	}
	if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(draft, dir); err != nil {
		return err
	}
	folder, err := vfs.Default.OpenDir(parent)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
