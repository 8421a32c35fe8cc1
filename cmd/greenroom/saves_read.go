package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

func (o *savesOptions) getCommand() *cobra.Command {
	var choice revisionChoice
	cmd := &cobra.Command{
		Use:   "get USER NAME",
		Short: "Write a save's exact bytes, or show a typed save as JSON",
		Example: `  greenroom saves get ana Slot1.sav --store data > Slot1.sav
  greenroom saves get ana options --revision 4 --json --store data
  greenroom saves get ana --space profiles --json --store data
  greenroom saves get ana --space profiles --at 14:03 --json --store data`,
		Args: o.keyArgs(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withKey(cmd, args, storeRead, func(ctx context.Context, store saveload.Store, key saveload.Key) error {
				saved, err := choice.load(ctx, cmd, store, key)
				if err != nil {
					return err
				}
				if !o.json {
					return writeValue(ctx, store, key, saved, cmd.OutOrStdout())
				}
				if isChained(key, saved.info) {
					revision := choice.revision
					if !choice.at.IsZero() {
						revision = saved.info.Revision
					}
					shown, err := worldJSON(ctx, store, key.Name, revision)
					if err != nil {
						return err
					}
					return writeJSONLine(cmd.OutOrStdout(), shown)
				}
				shown, err := payloadJSON(saved)
				if err != nil {
					return fmt.Errorf("%w; leave out --json to get its bytes", err)
				}
				return writeJSONLine(cmd.OutOrStdout(), shown)
			})
		},
	}
	choice.addFlags(cmd, "a kept revision in place of the newest")
	return o.addInboxFlag(cmd)
}

// loadOrExplain is load, with an error that says which other revisions there are.
func loadOrExplain(ctx context.Context, store saveload.Store, key saveload.Key, revision uint64) (contents, error) {
	saved, err := load(ctx, store, key, revision)
	if !errors.Is(err, saveload.ErrNotFound) && !errors.Is(err, saveload.ErrCorrupt) {
		return saved, err
	}
	if prefix := revisionPrefix(revision); revision != 0 && !strings.HasPrefix(err.Error(), prefix) {
		err = fmt.Errorf("%s%w", prefix, err)
	}
	head, headErr := headOf(ctx, store, key)
	if headErr != nil || len(head.Kept) == 0 {
		return saved, err
	}
	var kept []uint64
	for _, info := range head.Kept {
		kept = append(kept, info.Revision)
	}
	const mostListed = 8
	if len(kept) > mostListed {
		return saved, fmt.Errorf("%w; the kept revisions are %d to %d", err, kept[len(kept)-1], kept[0])
	}
	return saved, fmt.Errorf("%w; the kept revisions are %v", err, kept)
}

// nestedFields are the fields of checkpoints and profiles that hold encoded components, commands and replies.
var nestedFields = []string{"Data", "Reply"}

func payloadJSON(saved contents) (json.RawMessage, error) {
	text := bytes.TrimSpace(bytes.TrimPrefix(saved.payload, []byte(byteOrderMark)))
	// A short JSON text, such as 7, can be CBOR too. An object or an array cannot.
	if json.Valid(text) && (saved.info.Schema == "" || text[0] == '{' || text[0] == '[') {
		return text, nil
	}
	if saved.info.Schema == "" {
		return nil, errors.New("it holds raw bytes, not a typed save")
	}
	if slices.Contains([]string{driver.CheckpointSchema, driver.ProfileSchema, driver.InboxSchema, driver.RemainsSchema}, saved.info.Schema) {
		return codec.ToJSON(saved.payload, nestedFields...)
	}
	return codec.ToJSON(saved.payload)
}

func (o *savesOptions) lsCommand() *cobra.Command {
	var q saveload.Query
	cmd := &cobra.Command{
		Use:   "ls [USER]",
		Short: "List slots, without reading their payloads",
		Example: `  greenroom saves ls --store data
  greenroom saves ls ana --prefix auto --json --store data
  greenroom saves ls --space worlds --store data`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			q.AllUsers = len(args) == 0
			if !q.AllUsers {
				q.User = args[0]
			}
			if err := o.space.checkQuery(q); err != nil {
				return err
			}
			return o.withWhatIsReadable(cmd, func(ctx context.Context, store saveload.Store) error {
				return o.list(ctx, cmd, store, q)
			})
		},
	}
	cmd.Flags().StringVar(&q.Prefix, "prefix", "", "only names that begin with this")
	return o.addSpaceFlag(cmd)
}

func (o *savesOptions) list(ctx context.Context, cmd *cobra.Command, store saveload.Store, q saveload.Query) error {
	table, damaged := o.newRevisionTable(cmd), 0
	err := eachListing(ctx, store, saveload.Space(o.space), q, func(key saveload.Key, listing saveload.Listing) error {
		if listing.Err == nil {
			return table.add(revisionJSONOf(key, listing.Info, listing.Holder))
		}
		damaged++
		notice(cmd, "%v: %v", key, listing.Err)
		return nil
	})
	if err := errors.Join(err, table.flush()); err != nil {
		return err
	}
	if damaged > 0 {
		return fmt.Errorf("the list lacks %s", countOf(damaged, "damaged slot"))
	}
	if table.rows == 0 && !o.json && len(o.passed.parts) == 0 {
		notice(cmd, "no %v found; --space chooses among saves, worlds and profiles", o.space)
	}
	return nil
}

func (o *savesOptions) historyCommand() *cobra.Command {
	return o.addSpaceFlag(&cobra.Command{
		Use:   "history USER NAME",
		Short: "List a slot's kept revisions, newest first",
		Example: `  greenroom saves history ana options --store data
  greenroom saves history valley-7 --space worlds --store data`,
		Args: o.keyArgs(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withKey(cmd, args, storeRead, func(ctx context.Context, store saveload.Store, key saveload.Key) error {
				head, err := headOf(ctx, store, key)
				if err != nil {
					return err
				}
				if len(head.Kept) == 0 {
					return saveload.ErrNotFound
				}
				table := o.newRevisionTable(cmd)
				for _, info := range head.Kept {
					if err := table.add(revisionJSONOf(key, info, head.Holder)); err != nil {
						return err
					}
				}
				return errors.Join(table.flush(), noticeSamples(ctx, cmd, store, key))
			})
		},
	})
}
