package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/record"
	"github.com/greenroom/greenroom/saveload"
)

// savesOptions holds the flags that the verbs of `greenroom saves` share.
type savesOptions struct {
	store string
	space spaceName
	json  bool
}

func newSavesCommand() *cobra.Command {
	o := &savesOptions{}
	cmd := &cobra.Command{
		Use:   "saves",
		Short: "Read, write, check and back up a store",
		Long: `Read, write, check and back up a store.

A store has three key spaces. A save is named by USER NAME. With --space worlds, give the world's name in their
place, and with --space profiles, the user. Put -- before a name that begins with a dash.

Only one process at a time can open a directory store, so stop the backend first.`,
		Example: `  greenroom saves put ana options Options.sav --store data
  greenroom saves ls --store data
  greenroom saves get valley-7 --space worlds --json --store data
  greenroom saves verify --store data`,
	}
	addStoreFlag(cmd.PersistentFlags(), &o.store, "")
	cmd.PersistentFlags().BoolVar(&o.json, "json", false, "write results as JSON, one value a line")
	cmd.AddCommand(
		o.putCommand(), o.getCommand(), o.lsCommand(), o.rmCommand(), o.historyCommand(), o.restoreCommand(),
		o.eraseCommand(), o.verifyCommand(), o.importCommand(), o.exportCommand(), o.backupCommand(), o.copyCommand(),
	)
	return cmd
}

// withStore runs body on the store, and closes it.
func (o *savesOptions) withStore(cmd *cobra.Command, access storeAccess, body func(context.Context, saveload.Store) error) error {
	return usingStore(cmd.Context(), o.store, access, func(store saveload.Store) error { return body(cmd.Context(), store) })
}

// withKey runs body on the store, with the key that args name, and names that key in any error.
func (o *savesOptions) withKey(cmd *cobra.Command, args []string, access storeAccess, body func(context.Context, saveload.Store, saveload.Key) error) error {
	key := o.space.key(args)
	return o.withStore(cmd, access, func(ctx context.Context, store saveload.Store) error {
		if err := body(ctx, store, key); err != nil {
			return fmt.Errorf("%v: %w", key, err)
		}
		return nil
	})
}

// keyArgs accepts the arguments that name a key in the chosen space, and then those that are named here.
func (o *savesOptions) keyArgs(then ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		want := slices.Concat(o.space.keyWords(), then)
		if len(args) != len(want) {
			return usageErrorf("expected %s, but got %s", strings.Join(want, " "), countOf(len(args), "argument"))
		}
		return nil
	}
}

func (o *savesOptions) addSpaceFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Var(&o.space, "space", "the key space: saves, worlds or profiles")
	_ = cmd.RegisterFlagCompletionFunc("space", cobra.FixedCompletions(spaceNames, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// spaceName is a key space as flags and JSON spell it.
type spaceName saveload.Space

var (
	spaceNames = []string{"saves", "worlds", "profiles"}
	allSpaces  = []saveload.Space{saveload.SpaceSaves, saveload.SpaceWorlds, saveload.SpaceProfiles}
)

func (s spaceName) String() string                   { return spaceNames[s] }
func (s spaceName) Type() string                     { return "space" }
func (s spaceName) MarshalText() ([]byte, error)     { return []byte(s.String()), nil }
func (s *spaceName) UnmarshalText(text []byte) error { return s.Set(string(text)) }

func (s *spaceName) Set(name string) error {
	i := slices.Index(spaceNames, name)
	if i < 0 {
		return fmt.Errorf("the spaces are %s", strings.Join(spaceNames, ", "))
	}
	*s = spaceName(i)
	return nil
}

func (s spaceName) keyWords() []string { return [][]string{{"USER", "NAME"}, {"WORLD"}, {"USER"}}[s] }

func (s spaceName) key(args []string) saveload.Key {
	key := saveload.Key{Space: saveload.Space(s)}
	switch key.Space {
	case saveload.SpaceWorlds:
		key.Name = args[0]
	case saveload.SpaceProfiles:
		key.User = args[0]
	default:
		key.User, key.Name = args[0], args[1]
	}
	return key
}

// contents are what a record holds.
type contents struct {
	info    saveload.Info
	payload []byte
}

// load reads and checks a revision, or the newest for revision 0. It reads any size, whatever limit it was saved under.
func load(ctx context.Context, store saveload.Store, key saveload.Key, revision uint64) (contents, error) {
	stored, err := store.Load(ctx, key, revision)
	if err != nil {
		return contents{}, err
	}
	schema, version, payload, err := record.Open(key, stored.Data, math.MaxInt64)
	if err != nil {
		return contents{}, err
	}
	if info := stored.Info; schema != info.Schema || version != info.Version || int64(len(payload)) != info.Size {
		return contents{}, fmt.Errorf("%w: the record is not the one that the slot lists", saveload.ErrCorrupt)
	}
	return contents{stored.Info, payload}, nil
}

func headOf(ctx context.Context, store saveload.Store, key saveload.Key) (saveload.Head, error) {
	heads, err := store.Heads(ctx, []saveload.Key{key})
	if err != nil {
		return saveload.Head{}, err
	}
	return heads[0], nil
}

// eachListing visits every key that the query selects, a page at a time.
func eachListing(ctx context.Context, store saveload.Store, space saveload.Space, q saveload.Query, visit func(saveload.Key, saveload.Listing) error) error {
	q.Limit = 1000
	for {
		page, err := store.List(ctx, space, q)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, listing := range page {
			if err := visit(saveload.Key{Space: space, Slot: listing.Slot}, listing); err != nil {
				return err
			}
		}
		q.After = &page[len(page)-1].Slot
	}
}
