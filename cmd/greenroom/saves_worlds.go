package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// A large world is a root and many pieces. The verbs show and move it as one value, which chain calls its file.

// isChained reports whether a value is a world in the format that has pieces.
func isChained(key saveload.Key, info saveload.Info) bool {
	return key.Space == saveload.SpaceWorlds && info.Schema == chain.RootSchema && info.Version == chain.Version
}

// needsUpgrade reports whether a value is a world in format 1 that is to replace one in the format that has pieces.
func needsUpgrade(key saveload.Key, info saveload.Info, head saveload.Head) bool {
	return info.Schema == chain.RootSchema && info.Version < chain.Version && len(head.Kept) > 0 && isChained(key, head.Kept[0])
}

func snapshotOf(store saveload.Store, key saveload.Key, root contents) (*chain.Snapshot, error) {
	return chain.NewSnapshot(chain.Direct{Store: store}, key.Name, root.info, root.payload)
}

// writeValue writes a loaded value's exact bytes, or a world's file.
func writeValue(ctx context.Context, store saveload.Store, key saveload.Key, saved contents, to io.Writer) error {
	if !isChained(key, saved.info) {
		_, err := to.Write(saved.payload)
		return err
	}
	s, err := snapshotOf(store, key, saved)
	if err != nil {
		return err
	}
	return s.WriteFile(ctx, to)
}

// worldJSON shows a revision of a world with all its rows, so it holds them in memory.
func worldJSON(ctx context.Context, store saveload.Store, world string, revision uint64) (json.RawMessage, error) {
	var c *driver.Checkpoint
	err := chain.Read(ctx, chain.Direct{Store: store}, world, revision, func(s *chain.Snapshot) (err error) {
		c, err = driver.ReadCheckpoint(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := c.Flatten(); err != nil {
		return nil, err
	}
	whole, err := codec.Marshal(c)
	if err != nil {
		return nil, err
	}
	return codec.ToJSON(whole, nestedFields...)
}

// checkRows reads the rest of a world's file.
func checkRows(file chain.Content) error { return file.Rows(0, func(chain.Batch) error { return nil }) }

func limitsOf(maxBytes uint32) chain.Limits { return chain.Limits{MaxPayloadBytes: int64(maxBytes)} }

// restoreWorld saves a revision again. If one of its deltas is damaged, it saves the last whole checkpoint before that.
func (o *savesOptions) restoreWorld(ctx context.Context, cmd *cobra.Command, w worldWriter, root contents, maxBytes uint32) error {
	s, err := snapshotOf(w.store, w.key, root)
	if err != nil {
		return err
	}
	outline, damage, err := driver.ReadLastWhole(ctx, s)
	if err != nil {
		return err
	}
	result := struct {
		revisionJSON
		Tick   uint64 `json:"tick"`
		Damage string `json:"damage,omitempty"`
	}{Tick: outline.Tick}
	what := fmt.Sprintf("revision %d", root.info.Revision)
	if damage != nil {
		result.Damage, what = damage.Error(), "the last whole checkpoint"
		notice(cmd, "%v, revision %d: %v", w.key, root.info.Revision, damage)
	}
	newest, err := w.newest(ctx)
	if err != nil && !isNoWorld(err) {
		return err
	}
	outline.Supersede(newest, rand.Uint64, tape.TimeOf(time.Now()))
	content, err := outline.Content(ctx)
	if err != nil {
		return err
	}
	info, err := w.replace(ctx, content, maxBytes)
	if err != nil {
		return err
	}
	result.revisionJSON = revisionJSONOf(w.key, info, "")
	return o.result(cmd, result, "restored %s of %v as revision %d, at tick %d", what, w.key, info.Revision, outline.Tick)
}

// verifyWorld checks the pieces of a revision. If a delta is damaged, its error says how far back the world can be restored.
func verifyWorld(ctx context.Context, v *chain.Verifier, store saveload.Store, key saveload.Key, root contents) error {
	s, err := snapshotOf(store, key, root)
	if err != nil {
		return err
	}
	damage := v.Verify(ctx, s)
	if !errors.Is(damage, saveload.ErrCorrupt) {
		return damage
	}
	if whole, err := s.LastWhole(ctx); err == nil && whole != s {
		if c, err := driver.ReadHeader(whole); err == nil {
			return fmt.Errorf("%w; restoring this revision goes back to the last whole checkpoint, at tick %d", damage, c.Tick)
		}
	}
	return damage
}
