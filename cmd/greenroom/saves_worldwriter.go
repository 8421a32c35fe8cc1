package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// worldWriter changes the keys of one world. Each transaction expects the root's head that the one before it left, so it fails
// rather than mix its pieces with those of a backend.
type worldWriter struct {
	store saveload.Store
	key   saveload.Key
	head  saveload.Head
	force bool
}

// newest returns the world as it is stored, without its rows.
func (w *worldWriter) newest(ctx context.Context) (c *driver.Checkpoint, _ error) {
	err := chain.Read(ctx, chain.Direct{Store: w.store}, w.key.Name, 0, func(s *chain.Snapshot) (err error) {
		c, err = driver.ReadWithoutRows(ctx, s)
		return err
	})
	return c, err
}

// isNoWorld reports whether an error means that no world is stored that could be read.
func isNoWorld(err error) bool {
	return isUnreadable(err) || errors.Is(err, saveload.ErrNotFound) || errors.Is(err, saveload.ErrWrongSchema)
}

// replaceWithFile keeps the file's bytes only in a store that has no world which this one could be a copy of.
func (w *worldWriter) replaceWithFile(ctx context.Context, file contents, maxBytes uint32) (saveload.Info, error) {
	if !isChained(w.key, file.info) {
		return w.upgradeAndReplace(ctx, file, maxBytes)
	}
	content, err := chain.ReadFile(bytes.NewReader(file.payload), limitsOf(maxBytes))
	if err != nil {
		return saveload.Info{}, err
	}
	worlds, err := w.store.List(ctx, saveload.SpaceWorlds, saveload.Query{Limit: 1})
	if err != nil {
		return saveload.Info{}, err
	}
	if len(worlds) == 0 && w.head.Revision == 0 {
		return w.replace(ctx, content, maxBytes)
	}
	return w.replaceWithCopy(ctx, content, maxBytes)
}

// replaceWithCopy is replace for a world whose letters others may have seen, from its later self or from its original.
func (w *worldWriter) replaceWithCopy(ctx context.Context, content chain.Content, maxBytes uint32) (_ saveload.Info, err error) {
	content.Header, err = driver.WithOrigin(content.Header, rand.Uint64())
	if err != nil {
		return saveload.Info{}, err
	}
	return w.replace(ctx, content, maxBytes)
}

// upgradeAndReplace is replaceWithCopy for a world in format 1.
func (w *worldWriter) upgradeAndReplace(ctx context.Context, saved contents, maxBytes uint32) (saveload.Info, error) {
	s, err := snapshotOf(w.store, w.key, saved)
	if err != nil {
		return saveload.Info{}, err
	}
	outline, err := driver.ReadOutline(ctx, s)
	if err != nil {
		return saveload.Info{}, err
	}
	content, err := outline.Content(ctx)
	if err != nil {
		return saveload.Info{}, err
	}
	return w.replaceWithCopy(ctx, content, maxBytes)
}

// replace stores a world as the newest revision, and returns that.
func (w *worldWriter) replace(ctx context.Context, content chain.Content, maxBytes uint32) (saveload.Info, error) {
	store := chain.Direct{Store: w.store}
	newest, err := chain.Open(ctx, store, w.key.Name, 0)
	if err != nil && !isNoWorld(err) {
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

// indexAlarms has the next backend open the world for its first alarm, or at once if it has letters to deliver.
func (w *worldWriter) indexAlarms(ctx context.Context) error {
	c, err := w.newest(ctx)
	if err != nil {
		return err
	}
	due := c.NextAlarm()
	if len(c.Mail.Outbox) > 0 {
		due = min(due, driver.InstantOf(time.Now()))
	}
	if due == driver.Never {
		return nil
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
	bucket.Apply(alarmindex.ForClosedWorld(w.key.Name, due, &w.head))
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
