package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/store/indexedjournal"
	"github.com/greenroom/greenroom/saveload"
)

// passedDamage is the parts of a directory store that a verb has passed over.
type passedDamage struct {
	parts []indexedjournal.Damage
	seen  map[string]bool
}

// add keeps each part once, since two pages of a list may meet the same.
func (p *passedDamage) add(part indexedjournal.Damage) {
	if p.seen == nil {
		p.seen = map[string]bool{}
	}
	if text := part.String(); !p.seen[text] {
		p.seen[text], p.parts = true, append(p.parts, part)
	}
}

// take returns the parts that have not been reported yet.
func (p *passedDamage) take() []indexedjournal.Damage {
	parts := p.parts
	p.parts = nil
	return parts
}

// withWhatIsReadable is withStore for the verbs that read many slots. It passes over what is damaged, names it, and then fails.
func (o *savesOptions) withWhatIsReadable(cmd *cobra.Command, body func(context.Context, saveload.Store) error) error {
	if o.store == "" || !isDirectoryStore(o.store) {
		return o.withStore(cmd, storeRead, body)
	}
	dir, err := realPath(o.store)
	if err != nil {
		return o.withStore(cmd, storeRead, body) // which says what is wrong with the path
	}
	store, err := indexedjournal.OpenSnapshot(vfs.Default, dir, o.passed.add)
	if err != nil {
		return fmt.Errorf("opening the store in %q: %w", o.store, err)
	}
	err = errors.Join(body(cmd.Context(), store), store.Close())
	parts := o.passed.take()
	for _, part := range parts {
		notice(cmd, "%v", part)
	}
	if len(parts) > 0 {
		return errors.Join(err, fmt.Errorf("passed over %s of the store", countOf(len(parts), "damaged part")))
	}
	return err
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func damageJSONOf(d indexedjournal.Damage) damageJSON {
	if d.Key == nil {
		return damageJSON{Error: d.Reason}
	}
	key := keyJSONOf(*d.Key)
	return damageJSON{&key, d.Revision, d.Reason}
}
