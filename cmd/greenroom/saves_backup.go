package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/store/storecopy"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

func (o *savesOptions) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the whole store, as of one instant, into a new directory store",
		Long: `Copy every save, world and profile, with their history, as of one instant, and read the copy back.
DIR must be missing or empty. It appears only once it is whole, and is a store like any other.`,
		Example: `  greenroom saves backup backups/monday --store data
  greenroom saves ls --store backups/monday`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !isDirectoryStore(args[0]) {
				return usageErrorf("a backup goes into a directory; `greenroom saves copy` fills other stores")
			}
			return o.withWhatIsReadable(cmd, func(ctx context.Context, store saveload.Store) error {
				if err := pebblestore.Backup(ctx, store, args[0], newTally(cmd, "copying").set); err != nil {
					return err
				}
				return usingStore(ctx, args[0], storeRead, func(backup saveload.Store) error { return o.readBack(ctx, cmd, backup) })
			})
		},
	}
}

func (o *savesOptions) copyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "copy STORE",
		Short: "Copy the whole store, as of one instant, into another store that is empty",
		Long: `Copy every save, world and profile, with their history, into another store that is empty, and read the copy back.
After a failure the other store holds a part: drop its schema or delete its folder before another try.`,
		Example: "  greenroom saves copy postgres://localhost/game --store data",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withWhatIsReadable(cmd, func(ctx context.Context, store saveload.Store) error {
				return usingStore(ctx, args[0], storeCreate, func(other saveload.Store) error {
					if err := checkEmpty(ctx, other); err != nil {
						return err
					}
					if err := storecopy.Copy(ctx, store, other, newTally(cmd, "copying").set); err != nil {
						return err
					}
					return o.readBack(ctx, cmd, other)
				})
			})
		},
	}
}

// checkEmpty dumps the store, since a list leaves out the heads of deleted slots, and Fill conflicts with those too.
func checkEmpty(ctx context.Context, store saveload.Store) error {
	return store.Dump(ctx, func(entry saveload.Entry) error {
		switch {
		case entry.Floor != nil:
			return nil
		case len(entry.Head.Kept) == 0:
			return fmt.Errorf("the other store must be empty, but it holds a trace of the deleted %v; name a new schema or folder", entry.Key)
		}
		return fmt.Errorf("the other store must be empty, but it holds %v", entry.Key)
	})
}

// readBack verifies a copy, since stores pass records on without opening them.
func (o *savesOptions) readBack(ctx context.Context, cmd *cobra.Command, copied saveload.Store) error {
	v, err := o.verify(ctx, cmd, copied, allSpaces)
	if err != nil {
		return fmt.Errorf("the copy was made, but not read back: %w", err)
	}
	err = o.result(cmd, v, "copied %s in %v", countOf(v.Records, "record"), v.tally)
	if err == nil && v.Damaged > 0 {
		return fmt.Errorf("the copy was made, but it holds %s", countOf(v.Damaged, "damaged record"))
	}
	return err
}
