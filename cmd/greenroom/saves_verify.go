package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/saveload"
)

func (o *savesOptions) verifyCommand() *cobra.Command {
	cmd := o.addSpaceFlag(&cobra.Command{
		Use:   "verify",
		Short: "Read every record, and name the damaged ones",
		Long:  "Read every kept revision of every save, world and profile. Name those that cannot be read, and exit with 1 if there are any.",
		Example: `  greenroom saves verify --store data
  greenroom saves verify --space profiles --json --store data`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			spaces := allSpaces
			if cmd.Flags().Changed("space") {
				spaces = []saveload.Space{saveload.Space(o.space)}
			}
			return o.withWhatIsReadable(cmd, func(ctx context.Context, store saveload.Store) error {
				v, err := o.verify(ctx, cmd, store, spaces)
				if err != nil {
					return err
				}
				for _, part := range o.passed.take() {
					v.Damaged++
					if err := o.result(cmd, damageJSONOf(part), "%v", part); err != nil {
						return err
					}
				}
				err = o.result(cmd, v, "read %s in %v: %d damaged", countOf(v.Records, "record"), v.tally, v.Damaged)
				if err == nil && v.Damaged > 0 {
					return errReported
				}
				return err
			})
		},
	})
	cmd.Flags().Lookup("space").DefValue = "all"
	return cmd
}

// verification reads a store's records and counts them.
type verification struct {
	*tally
	Records int `json:"records"`
	Damaged int `json:"damaged"`

	store  saveload.Store
	report func(damageJSON) error
}

type damageJSON struct {
	*keyJSON        // nil when the names themselves cannot be read, and for the index of alarms
	Revision uint64 `json:"revision"` // 0 when the slot's list of revisions is itself damaged
	Error    string `json:"error"`
}

// verify writes a result for each damaged record. Its error means that it could not read on.
func (o *savesOptions) verify(ctx context.Context, cmd *cobra.Command, store saveload.Store, spaces []saveload.Space) (*verification, error) {
	v := &verification{tally: newTally(cmd, "verifying"), store: store, report: func(d damageJSON) error {
		if d.keyJSON == nil {
			return o.result(cmd, d, "%s", d.Error)
		}
		if d.Revision == 0 {
			return o.result(cmd, d, "%v: %s", d.key(), d.Error)
		}
		return o.result(cmd, d, "%v, revision %d: %s", d.key(), d.Revision, d.Error)
	}}
	for _, space := range spaces {
		err := eachKey(ctx, store, space, saveload.Query{AllUsers: true}, func(key saveload.Key, _ saveload.Listing) error {
			return v.key(ctx, key)
		})
		if err != nil {
			return nil, fmt.Errorf("verifying %v: %w", spaceName(space), err)
		}
	}
	return v, nil
}

func (v *verification) key(ctx context.Context, key saveload.Key) error {
	switch {
	case recording.IsKey(key):
		return v.ownRecord(ctx, key, new(keyJSONOf(chain.RootKey(recording.WorldOf(key)))), "its recording")
	case key.Space == saveload.SpaceWorlds && strings.HasPrefix(key.Name, alarmindex.KeyPrefix):
		return v.ownRecord(ctx, key, nil, "the index of alarms")
	case chain.IsPiece(key), retention.IsSamples(key): // these are read with their world or profile
		return nil
	}
	v.add(1, 0)
	err := v.slot(ctx, key)
	if err == nil && retention.IsProfile(key) {
		err = v.slot(ctx, retention.SamplesKey(key.User))
	}
	return err
}

// ownRecord reads a record that the runtime keeps beside the worlds, whose key means nothing to people.
func (v *verification) ownRecord(ctx context.Context, key saveload.Key, owner *keyJSON, what string) error {
	saved, err := load(ctx, v.store, key, 0)
	if errors.Is(err, saveload.ErrNotFound) {
		return nil // a running backend has removed it
	}
	v.Records++
	v.add(0, int64(len(saved.payload)))
	if !isUnreadable(err) {
		return err
	}
	v.Damaged++
	return v.report(damageJSON{keyJSON: owner, Error: fmt.Sprintf("%s: %v", what, err)})
}

func (v *verification) slot(ctx context.Context, key saveload.Key) error {
	head, err := headOf(ctx, v.store, key)
	if err != nil {
		return v.failed(key, 0, err)
	}
	var pieces chain.Verifier
	defer func() {
		v.Records += pieces.Pieces
		v.add(0, pieces.Bytes)
	}()
	for _, info := range head.Kept {
		saved, err := load(ctx, v.store, key, info.Revision)
		if err == nil && isChained(key, saved.info) {
			err = verifyWorld(ctx, &pieces, v.store, key, saved)
		}
		if errors.Is(err, saveload.ErrNotFound) {
			continue // a running backend has replaced it
		}
		v.Records++
		v.add(0, int64(len(saved.payload)))
		if err := v.failed(key, info.Revision, err); err != nil {
			return err
		}
	}
	return nil
}

// failed reports an error that is the record's fault, and returns any other.
func (v *verification) failed(key saveload.Key, revision uint64, err error) error {
	if !isUnreadable(err) {
		return err
	}
	v.Damaged++
	named := keyJSONOf(key)
	return v.report(damageJSON{&named, revision, strings.TrimPrefix(err.Error(), revisionPrefix(revision))})
}

func isUnreadable(err error) bool {
	return errors.Is(err, saveload.ErrCorrupt) || errors.Is(err, saveload.ErrTooNew)
}
