package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// An inbox is cleared of the commands that have run once it holds this much, since that takes a reading of the profile.
const trimEntries, trimBytes = 16, 16 << 10

// postClerk is the part of PostOffice that runs in jobs.
type postClerk struct {
	*env
	store savecall.Worker
	user  string
}

func (k postClerk) write(batch []*messages.Post) (verdicts []postVerdict, err error) {
	ctx, cancel := k.store.Engine.WithTimeout(context.Background(), k.Runtime.Saves.ResolveTimeout)
	defer cancel()
	key := driver.InboxKey(k.user)
	err = k.store.Update(ctx, key, func(loaded messages.Loaded, unread error) (*messages.Change, error) {
		inbox, err := driver.DecodeInbox(loaded.Info, loaded.Value)
		if err = cmp.Or(unread, err); err != nil {
			return nil, err
		}
		inbox.Origin = cmp.Or(inbox.Origin, k.store.Engine.Random()|1)
		if err := k.trim(ctx, &inbox, batch); err != nil {
			return nil, err
		}
		verdicts = make([]postVerdict, len(batch))
		for i, m := range batch {
			if m.From != "" {
				verdicts[i].refused = inbox.AddLetters(m.From, m.Letters, &k.Limits)
			} else if err := inbox.AddFromHost(k.Game, k.user, m.Command, m.Key, &k.Limits); err != nil {
				verdicts[i].err = worlderr.NotRun(err)
			}
		}
		payload, err := codec.Marshal(&inbox)
		return &messages.Change{Schema: driver.InboxSchema, Version: driver.InboxVersion, Payload: payload}, err
	})
	if err != nil && !errors.Is(err, engine.ErrOutcomeUnknown) {
		err = worlderr.NotRun(err)
	}
	return verdicts, err
}

// trim drops the commands that the stored profile has run, if the batch might need their room.
func (k postClerk) trim(ctx context.Context, inbox *driver.Inbox, batch []*messages.Post) error {
	entries, size := len(inbox.Entries), inbox.Bytes()+commandBytes(batch...)
	for _, m := range batch {
		entries += max(1, len(m.Letters))
	}
	if entries <= min(trimEntries, k.Limits.Inbox) && size <= min(trimBytes, k.Limits.PayloadBytes/16) {
		return nil
	}
	profile, err := k.store.ReadProfile(ctx, k.user)
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		return err
	}
	inbox.Entries = inbox.After(profile.Books.Inbox)
	return nil
}

// errHolderUnknown means that the store could not say which world has a user.
var errHolderUnknown = errors.New("the user's world is not known")

// tellHolder has the user's world run the commands, if there is one.
func (k postClerk) tellHolder() error {
	e := k.store.Engine
	ctx, cancel := e.WithTimeout(context.Background(), k.Runtime.Saves.ClaimWait)
	defer cancel()
	head, err := k.store.Stat(ctx, driver.ProfileKey(k.user))
	switch node, world, _ := strings.Cut(head.Holder, " "); {
	case err != nil:
		err = fmt.Errorf("%w: %w", errHolderUnknown, err)
	case node == k.Node:
		m := &messages.CheckInbox{World: world, User: k.user}
		m.Reply = engine.NewPromise[bool](e, "a world to read an inbox")
		k.GameInstance.Tell(m)
		_, err = m.Reply.Wait(ctx)
	case node != "" && k.Peers.Get() != nil:
		_, err = k.Peers.Get().CheckInbox(node, world, k.user).Wait(ctx)
	}
	return err
}
