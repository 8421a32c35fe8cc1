package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// One commit of an import ends at whichever limit comes first.
const (
	importBatchSlots = 500
	importBatchBytes = 8 << 20
)

func (o *savesOptions) importCommand() *cobra.Command {
	var (
		im   importer
		user string
	)
	cmd := &cobra.Command{
		Use:   "import DIR",
		Short: "Save every file of a folder, or read an export back",
		Long: `Save every file of a plain folder, such as Unreal's SaveGames, as a slot of one user, named by its path in the
folder. A folder that export wrote is read back with its users, names, schemas and versions.

Everything is checked before anything is written. Slots that already hold the same value are left alone, so an
import that was interrupted can be run again. A missing store is created.`,
		Example: `  greenroom saves import Saved/SaveGames --user ana --store data
  greenroom saves import out --store other`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			im.folder.root, err = os.OpenRoot(args[0])
			if err != nil {
				return err
			}
			defer func() { _ = im.folder.root.Close() }()
			if err := im.folder.survey(cmd, user); err != nil {
				return fmt.Errorf("nothing was imported from %s: %w", args[0], err)
			}
			return o.withStore(cmd, storeCreate, func(ctx context.Context, store saveload.Store) error {
				changes, err := im.plan(ctx, store, newTally(cmd, "comparing"))
				if err != nil {
					return fmt.Errorf("nothing was imported: %w", err)
				}
				result := struct {
					*tally
					Unchanged int `json:"unchanged"`
				}{newTally(cmd, "importing"), len(im.folder.entries) - len(changes)}
				if err := im.write(ctx, store, changes, result.tally); err != nil {
					return fmt.Errorf("the import stopped after %v: %w", result.tally, err)
				}
				return o.result(cmd, result, "imported %v; %d unchanged", result.tally, result.Unchanged)
			})
		},
	}
	cmd.Flags().StringVar(&user, "user", "local", "whose slots the files of a plain folder become")
	cmd.Flags().BoolVar(&im.force, "force", false, "write over slots that hold another value or are claimed, and bring back a removed world or profile")
	addMaxSizeFlag(cmd, &im.folder.maxBytes)
	return cmd
}

type importer struct {
	folder importFolder
	force  bool

	// storedWorlds are the closed worlds that need no change. An import that was interrupted may not have indexed their alarms.
	storedWorlds []worldWriter
}

// importChange is a file to write, and the head that it may replace.
type importChange struct {
	entry *manifestEntry
	head  saveload.Head
}

func (im *importer) plan(ctx context.Context, store saveload.Store, compared *tally) (changes []importChange, err error) {
	for i := range im.folder.entries {
		entry := &im.folder.entries[i]
		head, err := headOf(ctx, store, entry.key())
		if err != nil {
			return nil, fmt.Errorf("%v: %w", entry.key(), err)
		}
		compared.add(1, 0)
		if len(head.Kept) > 0 {
			same, err := holds(ctx, store, entry, head.Revision, compared)
			if err != nil && !isUnreadable(err) {
				return nil, fmt.Errorf("%v: %w", entry.key(), err)
			}
			if same && isChained(entry.key(), entry.info()) && head.Holder == "" {
				im.storedWorlds = append(im.storedWorlds, worldWriter{store: store, key: entry.key(), head: head})
			}
			if same {
				continue
			}
		}
		// Both are 0 only for a key that was never saved, claimed or erased here, as in a new store.
		if err := checkAlone(entry.key(), im.force); err != nil && (head.Revision != 0 || head.Epoch != 0) {
			return nil, fmt.Errorf("%v: %w", entry.key(), err)
		}
		if !im.force && (len(head.Kept) > 0 || head.Holder != "") {
			return nil, fmt.Errorf("%v holds another value or is claimed; --force saves over it, as a new revision", entry.key())
		}
		changes = append(changes, importChange{entry, head})
	}
	return changes, nil
}

// holds reports whether a revision has the value of an entry's file.
func holds(ctx context.Context, store saveload.Store, entry *manifestEntry, revision uint64, compared *tally) (bool, error) {
	now, err := load(ctx, store, entry.key(), revision)
	if err != nil || now.info.Schema != entry.Schema || now.info.Version != entry.Version {
		return false, err
	}
	stored := newDigester()
	err = writeValue(ctx, store, entry.key(), now, stored)
	compared.add(0, stored.bytes)
	return err == nil && stored.digest() == entry.SHA256, err
}

func (im *importer) write(ctx context.Context, store saveload.Store, changes []importChange, done *tally) error {
	var (
		batch []saveload.Write
		size  int
	)
	for _, w := range im.storedWorlds {
		if err := w.indexAlarms(ctx); err != nil {
			return fmt.Errorf("%v: %w", w.key, err)
		}
	}
	for _, change := range changes {
		if isChained(change.entry.key(), change.entry.info()) {
			if err := im.writeWorld(ctx, store, change, done); err != nil {
				return fmt.Errorf("%v: %w", change.entry.key(), err)
			}
			continue
		}
		saved, err := im.folder.read(*change.entry)
		if err != nil {
			return err
		}
		if key := change.entry.key(); needsUpgrade(key, saved.info, change.head) {
			w := worldWriter{store, key, change.head, im.force}
			if _, err := w.upgradeAndReplace(ctx, saved, im.folder.maxBytes); err != nil {
				return fmt.Errorf("%v: %w", key, err)
			}
			done.add(1, int64(len(saved.payload)))
			continue
		}
		batch, size = append(batch, putWrite(change.entry.key(), change.head, saved, im.force)), size+len(saved.payload)
		if len(batch) < importBatchSlots && size < importBatchBytes {
			continue
		}
		if err := commitImported(ctx, store, batch, done); err != nil {
			return err
		}
		batch, size = nil, 0
	}
	if len(batch) == 0 {
		return nil
	}
	return commitImported(ctx, store, batch, done)
}

func (im *importer) writeWorld(ctx context.Context, store saveload.Store, change importChange, done *tally) error {
	w := worldWriter{store, change.entry.key(), change.head, im.force}
	replace := w.replace
	if change.head.Revision != 0 {
		replace = w.replaceWithCopy
	}
	read, err := im.folder.readWorld(*change.entry, func(file chain.Content) error {
		_, err := replace(ctx, file, im.folder.maxBytes)
		return err
	})
	if err == nil {
		done.add(1, read.bytes)
	}
	return err
}

func commitImported(ctx context.Context, store saveload.Store, batch []saveload.Write, done *tally) (first error) {
	for i, outcome := range commitEach(ctx, store, batch...) {
		if err := outcomeError(outcome); err == nil {
			done.add(1, batch[i].Record.Info.Size)
		} else if first == nil {
			first = fmt.Errorf("%v: %w", batch[i].Key, err)
		}
	}
	return first
}
