package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// deletePieces removes the pieces of a world that has no root. If someone has made the world anew, they are that owner's to remove.
func (rt *Runtime) deletePieces(ctx context.Context, name string) error {
	keys, err := chain.ListPieces(ctx, rt.worlds(), name)
	if err != nil {
		return err
	}
	err = chain.DeletePieces(keys, func(txn chain.Txn) (chain.Head, error) {
		return rt.commit(ctx, savecall.WorldChanges(messages.Change{Key: driver.WorldKey(name), IfAbsent: true}, txn))
	})
	if errors.Is(err, ErrOpen) || errors.Is(err, saveload.ErrConflict) {
		return nil
	}
	return err
}

// closedWorld is a world that is about to be written under no claim, as it was found.
type closedWorld struct {
	name   string
	head   chain.Head
	newest *chain.Snapshot // nil if there is none, or if it cannot be read
}

// replace stores a copy of a checkpoint as a closed world's newest. Each of its transactions needs the root's head to be as the
// one before left it, so it fails with ErrConflict or ErrOpen rather than mix its pieces with those of another writer.
func (rt *Runtime) replace(ctx context.Context, w closedWorld, from *driver.Outline) (revision uint64, err error) {
	position, err := chain.Survey(ctx, rt.worlds(), w.name, w.newest, w.head, false)
	if err != nil {
		return 0, err
	}
	content, err := from.Content(ctx)
	if err != nil {
		return 0, err
	}
	serial := w.head.Serial
	revision, err = chain.Replace(w.name, position, chain.Limits{MaxPayloadBytes: rt.cfg.Saves.MaxPayloadBytes}, content, func(txn chain.Txn) (chain.Head, error) {
		serial++
		return rt.commit(ctx, savecall.WorldChanges(messages.Change{Key: driver.WorldKey(w.name), MakesSerial: serial, Replace: true}, txn))
	})
	if err != nil {
		return 0, err
	}
	if err := rt.indexAlarms(ctx, w.name, from.NextAlarm()); err != nil {
		return revision, fmt.Errorf("it is stored, but its alarms wait until it is next opened: %w", err)
	}
	return revision, nil
}

// indexAlarms has a closed world opened no later than a time.
func (rt *Runtime) indexAlarms(ctx context.Context, name string, due driver.Instant) error {
	if due == driver.Never {
		return nil
	}
	head, err := rt.stored().Stat(ctx, driver.WorldKey(name))
	if err != nil {
		return err
	}
	_, err = call(ctx, rt, rt.tree.AlarmClock, "the index of alarms", func(ask messages.Ask[struct{}]) any {
		return &messages.IndexAlarm{Ask: ask, Change: alarmindex.ForClosedWorld(name, due, &head)}
	})
	return err
}

// commit changes a world under no claim, so the store itself refuses it while the world is open anywhere. The root comes first.
func (rt *Runtime) commit(ctx context.Context, changes []messages.Change) (chain.Head, error) {
	committed, err := call(ctx, rt, rt.tree.SaveWorker, "a commit", func(ask messages.Ask[messages.Committed]) any {
		return &messages.Commit{Changes: changes, Reply: ask.Reply}
	})
	if errors.Is(err, saveload.ErrClaimed) {
		return chain.Head{}, errOpen(changes[0].Key.Name)
	}
	if err != nil {
		return chain.Head{}, err
	}
	return savecall.RootHead(committed.Slots[0]), nil
}

func errOpen(name string) error {
	return about(name, fmt.Errorf("%w; close it first, or open and close it if its runtime died", ErrOpen))
}
