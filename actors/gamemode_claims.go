package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// claimant is the part of GameMode that runs in jobs: it claims and reads the world and its players' profiles.
//
// A claim's holder is "node world", so the store itself says where a player is, and whom to ask for the profile.
type claimant struct {
	*env
	engine *engine.Engine
	world  string
}

// storedWorld is a world as the store has it. Its epoch is set whenever the claim was made, after an error too.
type storedWorld struct {
	epoch, revision uint64
	savedAt         time.Time
	checkpoint      *driver.Checkpoint // nil if it was never saved
	position        chain.Position
	remains         *driver.Mail // of an ephemeral world that had this name
	afterCrash      bool
}

func (k claimant) claimWorld(ctx context.Context, options messages.WorldOptions) (storedWorld, error) {
	claim := messages.Change{Key: driver.WorldKey(k.world), IfPresent: options.ResumeOnly && !options.ForAlarm}
	state, err := k.claim(ctx, claim, func(ctx context.Context, node, _ string) (bool, error) {
		switch peers := k.Peers.Get(); {
		case node == k.Node:
			return true, nil // GameInstance opens a name once, so the claim is left from an earlier opening
		case peers != nil:
			return peers.AskToClose(ctx, node, k.world), nil
		case options.Polite:
			return false, &saveload.Error{Key: claim.Key, Err: saveload.ErrClaimed}
		}
		return false, nil
	})
	if err != nil {
		return storedWorld{}, err
	}
	stored, err := k.readWorld(ctx, state, savecall.RootHead(state), true)
	switch {
	case err != nil:
	case stored.checkpoint == nil && options.ForAlarm:
		if stored.remains != nil {
			err = k.windUp(ctx, stored)
		}
		err = cmp.Or(err, errNoWorld)
	case stored.checkpoint == nil && options.ResumeOnly:
		err = &saveload.Error{Key: claim.Key, Err: saveload.ErrNotFound}
	case stored.checkpoint != nil && options.Ephemeral:
		err = fmt.Errorf("%w, and is not ephemeral; delete it, or use another name", worlderr.ErrExists)
	case stored.checkpoint != nil && state.Unreleased:
		k.engine.Log().Warn("a world that was not closed resumes from its last checkpoint; what it did after that is lost",
			"world", k.world, "tick", stored.checkpoint.Tick, "age", k.engine.Now().Sub(stored.savedAt).Round(time.Millisecond))
	}
	return stored, err
}

// reread gets the last checkpoint for a restart. It makes no new claim, since a world that has lost its own must stop.
func (k claimant) reread(ctx context.Context, epoch uint64) (storedWorld, error) {
	key := driver.WorldKey(k.world)
	head, err := k.stored().Stat(ctx, key)
	if err == nil && (head.Epoch != epoch || head.Holder == "") {
		err = fmt.Errorf("%w: %w", worlderr.ErrLost, saveload.ErrFenced)
	}
	if err != nil {
		return storedWorld{epoch: epoch}, err
	}
	state, err := k.read(ctx, key)
	if err != nil {
		return storedWorld{epoch: epoch}, err
	}
	state.Epoch = epoch
	return k.readWorld(ctx, state, chain.HeadOf(&head), false)
}

// readWorld reads what belongs to a world's root. claimed says that the root came with a new claim.
func (k claimant) readWorld(ctx context.Context, root messages.SlotState, head chain.Head, claimed bool) (stored storedWorld, err error) {
	stored = storedWorld{epoch: root.Epoch, revision: root.Info.Revision, savedAt: root.Info.SavedAt, afterCrash: root.Unreleased}
	if root.Err != nil {
		return stored, root.Err
	}
	store := savecall.Worlds{Worker: k.stored()}
	var newest *chain.Snapshot
	if root.Info.Schema == driver.RemainsSchema {
		mail, err := driver.DecodeRemains(root.Info, root.Payload)
		if err != nil {
			return stored, err
		}
		stored.revision, stored.remains = 0, &mail
	}
	if stored.revision != 0 {
		if newest, err = chain.NewSnapshot(store, k.world, root.Info, root.Payload); err != nil {
			return stored, err
		}
		stored.checkpoint, err = driver.ReadCheckpoint(ctx, newest)
		if err != nil {
			return stored, err
		}
	}
	stored.position, err = chain.Survey(ctx, store, k.world, newest, head, claimed)
	return stored, err
}

// read returns a zero state for a key that holds no value.
func (k claimant) read(ctx context.Context, key saveload.Key) (messages.SlotState, error) {
	loaded, err := k.stored().Load(ctx, key, 0)
	if errors.Is(err, saveload.ErrNotFound) {
		return messages.SlotState{}, nil
	}
	return messages.SlotState{Info: loaded.Info, Payload: loaded.Value}, err
}

func (k claimant) stored() savecall.Worker {
	return savecall.Worker{Engine: k.engine, Ref: k.SaveWorker}
}

func (k claimant) admit(ctx context.Context, gameState *engine.Ref, user string, private bool) (admitted messages.Admitted, err error) {
	key := driver.ProfileKey(user)
	var state messages.SlotState
	if private {
		state, err = k.read(ctx, key)
	} else {
		screening := screening{claimant: k, state: gameState, user: user}
		ask := func(waiting context.Context, node, world string) (bool, error) {
			if world == k.world {
				return true, k.checkNewest(ctx, node) // it asks only the store, so Saves.ClaimWait does not bound it
			}
			if err := screening.mayAsk(node, world); err != nil {
				return false, err
			}
			return k.askToLeave(waiting, node, world, user), nil
		}
		state, err = screening.around(ctx, func() (messages.SlotState, error) { return k.claim(ctx, messages.Change{Key: key}, ask) })
		admitted.Epoch = state.Epoch
	}
	if err != nil {
		return admitted, err
	}
	profile, err := driver.DecodeProfile(state.Info, state.Payload)
	if err = cmp.Or(state.Err, err); err != nil {
		return admitted, &saveload.Error{Key: key, Err: err}
	}
	admitted.Stored, err = profile.Encode()
	if err == nil && !private {
		admitted.Inbox, err = k.readInbox(ctx, user)
	}
	return admitted, err
}

// readInbox passes over an inbox that can never be read, which must not keep its player out of the game.
func (k claimant) readInbox(ctx context.Context, user string) (driver.Inbox, error) {
	inbox, err := k.stored().ReadInbox(ctx, user)
	if errors.Is(err, saveload.ErrCorrupt) || errors.Is(err, saveload.ErrTooNew) || errors.Is(err, saveload.ErrWrongSchema) {
		k.engine.Log().Error("a player's inbox cannot be read, so its commands do not run", "user", user, "error", err)
		return driver.Inbox{}, nil
	}
	return inbox, err
}

// checkNewest makes sure that this world's opening on a node came before this one, and so has its checkpoints fenced.
func (k claimant) checkNewest(ctx context.Context, node string) error {
	if node == k.Node {
		return nil
	}
	head, err := k.stored().Stat(ctx, driver.WorldKey(k.world))
	if err == nil && head.Holder != k.holder() {
		err = fmt.Errorf("%w: %w", worlderr.ErrLost, saveload.ErrFenced)
	}
	return err
}

func (k claimant) holder() string { return k.Node + " " + k.world }

// askToLeave reports whether the profile's holder has abandoned it.
func (k claimant) askToLeave(ctx context.Context, node, world, user string) bool {
	if node != k.Node {
		peers := k.Peers.Get()
		return peers != nil && peers.AskToLeave(ctx, node, world, user)
	}
	evict := &messages.Evict{World: world, User: user}
	evict.Reply = engine.NewPromise[bool](k.engine, "a player to leave another world")
	k.GameInstance.Tell(evict)
	abandoned, _ := evict.Reply.Wait(ctx) // on any error, the store says what became of the claim
	return abandoned
}

// probe asks a holder whether it is alive and holds a user's profile, or with no user its own world.
func (k claimant) probe(holder, user string) *engine.Promise[bool] {
	node, world, _ := strings.Cut(holder, " ")
	switch peers := k.Peers.Get(); {
	case node == k.Node && world != k.world:
		probe := &messages.Probe{World: world, User: user}
		probe.Reply = engine.NewPromise[bool](k.engine, "a sign of life from another world")
		k.GameInstance.Tell(probe)
		return probe.Reply
	case node != k.Node && peers != nil:
		return peers.Probe(node, world, user)
	}
	return nil
}

// claim asks the holder to save and release, and takes over if the holder has gone or stays silent.
func (k claimant) claim(ctx context.Context, claim messages.Change, ask func(ctx context.Context, node, world string) (abandoned bool, err error)) (messages.SlotState, error) {
	claim.Kind, claim.Holder = saveload.WriteClaim, k.holder()
	return savecall.Claimant{
		Engine: k.engine, Wait: k.Runtime.Saves.ClaimWait, Try: k.try, Patience: k.Runtime.Saves.ResolveTimeout,
		Probe: func(holder string) *engine.Promise[bool] { return k.probe(holder, claim.Key.User) },
		Ask: func(ctx context.Context, holder string) (bool, error) {
			node, world, _ := strings.Cut(holder, " ")
			return ask(ctx, node, world)
		},
	}.Claim(ctx, claim)
}

// try sees a claim to its end even when the world is closing, so that it can be released.
func (k claimant) try(ctx context.Context, claim messages.Change) (messages.SlotState, error) {
	commit := &messages.Commit{Changes: []messages.Change{claim}, Reply: engine.NewPromise[messages.Committed](k.engine, "a claim")}
	k.SaveWorker.Tell(commit)
	committed, err := commit.Reply.Wait(context.WithoutCancel(ctx))
	if err != nil {
		return messages.SlotState{}, err
	}
	return committed.Slots[0], nil
}
