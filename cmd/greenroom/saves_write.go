package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/saveload"
)

func (o *savesOptions) putCommand() *cobra.Command {
	var (
		saved    contents
		force    bool
		maxBytes uint32
	)
	cmd := &cobra.Command{
		Use:   "put USER NAME FILE",
		Short: "Save a file's bytes as a slot's next revision",
		Long:  "Save a file's bytes as a slot's next revision. FILE may be - for standard input. A missing store is created.",
		Example: `  greenroom saves put ana Slot1.sav SaveGames/Slot1.sav --store data
  greenroom saves put ana options options.cbor --schema options --schema-version 2 --store data`,
		Args: o.keyArgs("FILE"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if saved.info.Version < 0 || saved.info.Version > 0 && saved.info.Schema == "" {
				return usageErrorf("--schema-version needs --schema, and cannot be negative")
			}
			key, file := o.space.key(args), args[len(args)-1]
			if err := checkKey(key); err != nil {
				return err
			}
			if err := checkAlone(key, force); err != nil {
				return err
			}
			saved.payload, err = readFileArgument(cmd.Context(), cmd.InOrStdin(), file, maxBytes)
			if err != nil {
				return err
			}
			return o.withKey(cmd, args, storeCreate, func(ctx context.Context, store saveload.Store, key saveload.Key) error {
				head, err := headOf(ctx, store, key)
				if err != nil {
					return err
				}
				if err := checkReplaces(head, saved.info); err != nil && !force {
					return err
				}
				if isChained(key, saved.info) || needsUpgrade(key, saved.info, head) {
					return o.putWorld(ctx, cmd, worldWriter{store, key, head, force}, saved, maxBytes)
				}
				return o.put(ctx, cmd, store, putWrite(key, head, saved, force), "saved")
			})
		},
	}
	cmd.Flags().StringVar(&saved.info.Schema, "schema", "", "the schema that the file is encoded in; none means raw bytes")
	cmd.Flags().IntVar(&saved.info.Version, "schema-version", 0, "the version of that schema")
	cmd.Flags().BoolVar(&force, "force", false, "write over another schema, a newer version, a claim, a world or a profile")
	cmd.MarkFlagsRequiredTogether("schema", "schema-version")
	addMaxSizeFlag(cmd, &maxBytes)
	return o.addSpaceFlag(cmd)
}

// readFileArgument gives up when ctx ends, since a terminal or a pipe may never.
func readFileArgument(ctx context.Context, stdin io.Reader, name string, maxBytes uint32) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		stdin = file
	}
	var payload []byte
	done := make(chan error, 1)
	go func() {
		var err error
		payload, err = readPayload(stdin, maxBytes)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("reading %s: %w", name, ctx.Err())
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		return payload, nil
	}
}

// checkReplaces refuses to put a value over one of another schema or of a newer version.
func checkReplaces(head saveload.Head, next saveload.Info) error {
	if len(head.Kept) == 0 {
		return nil
	}
	if now := head.Kept[0]; now.Schema != next.Schema || now.Version > next.Version {
		return fmt.Errorf("it holds %s, and the file is %s; give --schema and --schema-version, or --force",
			schemaLabel(now.Schema, now.Version), schemaLabel(next.Schema, next.Version))
	}
	return nil
}

func (o *savesOptions) put(ctx context.Context, cmd *cobra.Command, store saveload.Store, write saveload.Write, did string) error {
	outcome := commitEach(ctx, store, write)[0]
	if err := outcomeError(outcome); err != nil {
		return err
	}
	info := write.Record.Info
	return o.result(cmd, revisionJSONOf(write.Key, info, ""), "%s %v as revision %d (%s)",
		did, write.Key, info.Revision, countOf(int(info.Size), "byte"))
}

func (o *savesOptions) putWorld(ctx context.Context, cmd *cobra.Command, w worldWriter, file contents, maxBytes uint32) error {
	info, err := w.replaceWithFile(ctx, file, maxBytes)
	if err != nil {
		return err
	}
	return o.result(cmd, revisionJSONOf(w.key, info, ""), "saved %v as revision %d (%s)", w.key, info.Revision, countOf(len(file.payload), "byte"))
}

func (o *savesOptions) restoreCommand() *cobra.Command {
	var (
		choice   revisionChoice
		force    bool
		maxBytes uint32
	)
	cmd := &cobra.Command{
		Use:   "restore USER NAME (--revision N | --at TIME)",
		Short: "Save a kept revision again, as the newest",
		Long: `Save a kept revision again, as the newest.

If the revision is of a world, and one of its deltas is damaged, the last whole checkpoint before the damage is
restored in its place. The result gives the tick.`,
		Example: "  greenroom saves restore ana options --revision 4 --store data",
		Args:    o.keyArgs(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if choice.revision == 0 && choice.at.IsZero() {
				return usageErrorf("choose a revision with --revision or --at; `greenroom saves history` lists them")
			}
			return o.withKey(cmd, args, storeWrite, func(ctx context.Context, store saveload.Store, key saveload.Key) error {
				if err := checkAlone(key, force); err != nil {
					return err
				}
				head, err := headOf(ctx, store, key)
				if err != nil {
					return err
				}
				earlier, err := choice.load(ctx, cmd, store, key)
				if err != nil {
					return err
				}
				if isChained(key, earlier.info) || needsUpgrade(key, earlier.info, head) {
					return o.restoreWorld(ctx, cmd, worldWriter{store, key, head, force}, earlier, maxBytes)
				}
				return o.put(ctx, cmd, store, putWrite(key, head, earlier, force), fmt.Sprintf("restored revision %d of", earlier.info.Revision))
			})
		},
	}
	choice.addFlags(cmd, "the kept revision to go back to")
	cmd.Flags().BoolVar(&force, "force", false, "restore a claimed slot, a world or a profile")
	cmd.Flags().Uint32Var(&maxBytes, "max-size", uint32(defaultLimits.MaxPayloadBytes), "write no record of a world with more than this many `bytes`")
	return o.addSpaceFlag(cmd)
}

func (o *savesOptions) rmCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "rm USER NAME",
		Short:   "Delete a slot and its history",
		Example: "  greenroom saves rm ana options --store data",
		Args:    o.keyArgs(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withKey(cmd, args, storeWrite, func(ctx context.Context, store saveload.Store, key saveload.Key) error {
				head, err := headOf(ctx, store, key)
				if err != nil {
					return err
				}
				if len(head.Kept) == 0 {
					if force && head.Holder == "" { // an earlier rm may have been cut short
						err = removePieces(ctx, store, key, head)
					}
					return cmp.Or(err, saveload.ErrNotFound)
				}
				if err := checkAlone(key, force); err != nil {
					return err
				}
				writes, err := deletionOf(ctx, store, key, head, force)
				if err != nil {
					return err
				}
				outcome := commitAll(ctx, store, []saveload.Txn{{Writes: writes}})[0]
				if err := outcomeError(outcome); err != nil {
					return err
				}
				if err := removePieces(ctx, store, key, outcome.Heads[0]); err != nil {
					return fmt.Errorf("it is deleted, but run rm again for the rest of its data: %w", err)
				}
				return o.result(cmd, keyJSONOf(key), "deleted %v", key)
			})
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "delete a claimed slot, a world or a profile")
	return o.addInboxFlag(cmd)
}

// removePieces deletes what is left of a world, unless someone has made it anew.
func removePieces(ctx context.Context, store saveload.Store, key saveload.Key, head saveload.Head) error {
	if key.Space != saveload.SpaceWorlds || len(head.Kept) > 0 {
		return nil
	}
	w := worldWriter{store: store, key: key, head: head}
	return errors.Join(w.deletePieces(ctx), recording.Delete(ctx, recordingsIn(ctx, store), key.Name))
}

func (o *savesOptions) eraseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "erase USER",
		Short: "Remove a user's saves, profile, history and name",
		Long: `Remove a user's saves, profile, inbox, history and name, take the user out of all recordings, and end the user's claims.
It cannot be undone. Backups and exports are not touched, and neither is what a world's own components hold about the user.`,
		Example: "  greenroom saves erase ana --store data",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withStore(cmd, storeWrite, func(ctx context.Context, store saveload.Store) error {
				return o.erase(ctx, cmd, store, args[0])
			})
		},
	}
}

func (o *savesOptions) erase(ctx context.Context, cmd *cobra.Command, store saveload.Store, user string) error {
	found, andInbox := map[saveload.Space]int{}, ""
	for _, space := range allSpaces {
		err := eachListing(ctx, store, space, saveload.Query{User: user}, func(key saveload.Key, _ saveload.Listing) error {
			if driver.IsInbox(key) {
				andInbox = ", and the inbox"
			} else {
				found[space]++
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if profile, err := headOf(ctx, store, driver.ProfileKey(user)); err == nil && profile.Holder != "" {
		notice(cmd, "the user's profile is claimed. If they are in a world, that world will restart from its last checkpoint, "+
			"and may record their name again, so run erase once more after that. Erasing from the server avoids both")
	}
	if !o.json && !isPostgresStore(o.store) {
		notice(cmd, "erasing; a directory store rewrites its files, which can take a while")
	}
	var recordingsErr error
	if driver.CheckName("user", user) == nil { // before the store clears its files of what has been overwritten
		_, recordingsErr = recording.Erase(ctx, recordingsIn(ctx, store), user)
	}
	if err := store.Erase(ctx, user); err != nil {
		return err
	}
	if recordingsErr != nil {
		return fmt.Errorf("the user's saves and profile are erased, but run erase again for the recordings: %w", recordingsErr)
	}
	erased := struct {
		User     string `json:"user"`
		Saves    int    `json:"saves"`
		Profiles int    `json:"profiles"`
	}{user, found[saveload.SpaceSaves], found[saveload.SpaceProfiles]}
	return o.result(cmd, erased, "erased %s: %s and %s%s", cell(user), countOf(erased.Saves, "save"), countOf(erased.Profiles, "profile"), andInbox)
}
