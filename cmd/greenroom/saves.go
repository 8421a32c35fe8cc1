package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// savesOptions holds the flags that the verbs of `greenroom saves` share.
type savesOptions struct {
	store string
	space spaceName
	inbox bool
	json  bool

	passed passedDamage
}

func newSavesCommand() *cobra.Command {
	o := &savesOptions{}
	cmd := &cobra.Command{
		Use:   "saves",
		Short: "Read, write, check and back up a store",
		Long: `Read, write, check and back up a store.

A store has three key spaces. A save is named by USER NAME. With --space worlds, give the world's name in their
place, and with --space profiles, the user. Put -- before a name that begins with a dash.

The verbs that only read work while a server has a directory store open, and see it as of one instant. For those that
write, stop the server first.`,
		Example: `  greenroom saves put ana options Options.sav --store data
  greenroom saves ls --store data
  greenroom saves get valley-7 --space worlds --json --store data
  greenroom saves verify --store data`,
	}
	addStoreFlag(cmd.PersistentFlags(), &o.store)
	cmd.PersistentFlags().BoolVar(&o.json, "json", false, "write results as JSON, one value a line")
	cmd.AddCommand(
		o.putCommand(), o.getCommand(), o.lsCommand(), o.rmCommand(), o.historyCommand(), o.restoreCommand(),
		o.eraseCommand(), o.verifyCommand(), o.importCommand(), o.exportCommand(), o.backupCommand(), o.copyCommand(),
		o.repairCommand(),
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
	if o.inbox {
		key = driver.InboxKey(args[0])
	}
	if chain.IsPiece(key) {
		return fmt.Errorf("%w: a world's name is UTF-8", saveload.ErrInvalid)
	}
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

// addInboxFlag is addSpaceFlag for a verb that can also take a user's inbox.
func (o *savesOptions) addInboxFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolFunc("inbox", "the commands that wait for USER, in place of a slot", func(value string) (err error) {
		o.inbox, err = strconv.ParseBool(value)
		if o.inbox {
			o.space = spaceName(saveload.SpaceProfiles)
		}
		return err
	})
	o.addSpaceFlag(cmd).MarkFlagsMutuallyExclusive("inbox", "space")
	return cmd
}

func (o *savesOptions) addSpaceFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Var(&o.space, "space", "the key space: saves, worlds or profiles")
	_ = cmd.RegisterFlagCompletionFunc("space", cobra.FixedCompletions(spaceNames, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
