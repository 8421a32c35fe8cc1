package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// A large world is a root and many pieces. The verbs show and move it as one value, which chain calls its file.

// isChained reports whether a value is a world in the format that has pieces.
func isChained(key saveload.Key, info saveload.Info) bool {
	return key.Space == saveload.SpaceWorlds && info.Schema == chain.RootSchema && info.Version == chain.Version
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

// worldWriter changes the keys of one world. Each transaction expects the root's head that the one before it left, so it fails
// rather than mix its pieces with those of a backend.
type worldWriter struct {
	store saveload.Store
	key   saveload.Key
	head  saveload.Head
	force bool
}

// replace stores a world as the newest revision, and returns that.
func (w *worldWriter) replace(ctx context.Context, content chain.Content, maxBytes uint32) (saveload.Info, error) {
	store := chain.Direct{Store: w.store}
	newest, err := chain.Open(ctx, store, w.key.Name, 0)
	if err != nil && !isUnreadable(err) && !errors.Is(err, saveload.ErrNotFound) && !errors.Is(err, saveload.ErrWrongSchema) {
		return saveload.Info{}, err
	}
	position, err := chain.Survey(ctx, store, w.key.Name, newest, chain.HeadOf(&w.head), false)
	if err != nil {
		return saveload.Info{}, err
	}
	commit := func(txn chain.Txn) (chain.Head, error) { return w.commit(ctx, txn) }
	if _, err := chain.Replace(w.key.Name, position, limitsOf(maxBytes), content, commit); err != nil {
		return saveload.Info{}, err
	}
	if err := w.indexAlarms(ctx); err != nil {
		return saveload.Info{}, fmt.Errorf("it is stored, but its alarms wait until it is next opened: %w", err)
	}
	return w.head.Kept[0], nil
}

// indexAlarms has the next backend open the world for its first alarm, if it has one.
func (w *worldWriter) indexAlarms(ctx context.Context) error {
	var outline *driver.Outline
	err := chain.Read(ctx, chain.Direct{Store: w.store}, w.key.Name, 0, func(s *chain.Snapshot) (err error) {
		outline, err = driver.ReadOutline(ctx, s)
		return err
	})
	if err != nil || outline.NextAlarm() == driver.Never {
		return err
	}
	key := alarmindex.NumberOf(w.key.Name).Key()
	head, err := headOf(ctx, w.store, key)
	if err != nil {
		return err
	}
	stored, err := load(ctx, w.store, key, 0)
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		return err
	}
	bucket, err := alarmindex.Decode(stored.info, stored.payload)
	if err != nil {
		return err
	}
	bucket.Apply(alarmindex.ForClosedWorld(w.key.Name, outline.NextAlarm(), &w.head))
	stored.info, stored.payload, err = bucket.Encode()
	if err != nil {
		return err
	}
	write := putWrite(key, head, stored, false)
	write.History = 1
	return outcomeError(commitEach(ctx, w.store, write)[0])
}

// deletePieces is for a world whose root is gone.
func (w *worldWriter) deletePieces(ctx context.Context) error {
	keys, err := chain.ListPieces(ctx, chain.Direct{Store: w.store}, w.key.Name)
	if err != nil {
		return err
	}
	return chain.DeletePieces(keys, func(txn chain.Txn) (chain.Head, error) { return w.commit(ctx, txn) })
}

func (w *worldWriter) commit(ctx context.Context, txn chain.Txn) (chain.Head, error) {
	writes := []saveload.Write{{Key: w.key, Kind: saveload.WriteTouch, Expect: w.head.Serial, Force: w.force}}
	if txn.Root != nil {
		writes[0] = putWrite(w.key, w.head, contents{saveload.Info{Schema: chain.RootSchema, Version: chain.Version}, txn.Root}, w.force)
	}
	for _, piece := range txn.Put {
		head, err := headOf(ctx, w.store, piece.Key)
		if err != nil {
			return chain.Head{}, err
		}
		write := putWrite(piece.Key, head, contents{saveload.Info{Schema: chain.PieceSchema, Version: chain.Version}, piece.Payload}, false)
		write.History = 1
		writes = append(writes, write)
	}
	for _, key := range txn.Delete {
		head, err := headOf(ctx, w.store, key)
		if err != nil {
			return chain.Head{}, err
		}
		writes = append(writes, saveload.Write{Key: key, Kind: saveload.WriteDelete, Expect: head.Serial})
	}
	outcome := commitAll(ctx, w.store, []saveload.Txn{{Writes: writes}})[0]
	if err := outcomeError(outcome); err != nil {
		return chain.Head{}, err
	}
	if outcome.Heads[0].Serial != w.head.Serial+1 { // the transaction was sent twice, and someone wrote in between
		return chain.Head{}, fmt.Errorf("%w since this command wrote to it; look at its history", saveload.ErrConflict)
	}
	w.head = outcome.Heads[0]
	return chain.HeadOf(&w.head), nil
}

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
		var origin [8]byte
		_, _ = rand.Read(origin[:]) // it never fails
		outline.Detach(binary.LittleEndian.Uint64(origin[:]))
		result.Damage, what = damage.Error(), "the last whole checkpoint"
		notice(cmd, "%v, revision %d: %v", w.key, root.info.Revision, damage)
	}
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
