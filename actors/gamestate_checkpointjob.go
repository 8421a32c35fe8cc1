package actors

import (
	"bytes"
	"context"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/roster"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// checkpointJob encodes one checkpoint in the background and commits it. GameState leaves it alone until it has ended.
type checkpointJob struct {
	world    string
	epoch    uint64
	last     bool // it releases the world and all its profiles
	capture  *driver.Capture
	write    *chain.Write
	profiles []roster.Profile
	remains  *remains                  // takes the place of write in an ephemeral world
	wakeBy   driver.Instant            // when the world must be looked at, should this checkpoint be its last
	hasMail  bool                      // it stores letters, or the remains of an ephemeral world
	indexed  *engine.Promise[struct{}] // unless nil, the index of alarms has yet to say so

	exchanged bool // it has changed a profile
}

// start has GameState sent a checkpointEnded.
func (j *checkpointJob) start(c *engine.Context, saveWorker *engine.Ref) {
	reply := engine.Answer(c, func(committed messages.Committed, err error) any {
		if err != nil {
			return checkpointEnded{err: err}
		}
		return checkpointEnded{head: savecall.RootHead(committed.Slots[0])}
	})
	store := savecall.Worlds{Worker: savecall.Worker{Engine: c.Engine, Ref: saveWorker}}
	encoded := engine.NewPromise[[]messages.Change](c.Engine, "a checkpoint to be encoded")
	encoded.OnResolve(func(changes []messages.Change, err error) {
		if err != nil {
			reply.Fail(err)
			return
		}
		saveWorker.Tell(&messages.Commit{Changes: changes, Checkpoint: true, Reply: reply})
	})
	engine.Job("checkpoint of "+j.world, encoded, func() ([]messages.Change, error) {
		changes, err := j.encode(store)
		if err == nil && j.indexed != nil {
			_, err = j.indexed.Wait(context.Background())
		}
		return changes, err
	})
}

// encode returns the world's root and its profiles as one transaction. Pieces that do not fit in it are committed first.
func (j *checkpointJob) encode(store savecall.Worlds) ([]messages.Change, error) {
	if err := j.capture.Finish(); err != nil {
		return nil, err
	}
	profiles, err := j.encodeProfiles()
	if err != nil {
		return nil, err
	}
	if j.remains != nil {
		root, err := j.remains.change(&j.capture.Checkpoint.Mail, j.last)
		root.Key, root.Epoch, root.Release = driver.WorldKey(j.world), j.epoch, j.last
		return append([]messages.Change{root}, profiles...), err
	}
	if j.exchanged {
		j.capture.Checkpoint.Exchanges++
	}
	content, err := j.capture.Content()
	if err != nil {
		return nil, err
	}
	txn, err := j.write.Prepare(content, store.CommitAsOwner(context.Background(), j.world, j.epoch))
	if err != nil {
		return nil, err
	}
	j.capture.Release()
	root := messages.Change{Key: driver.WorldKey(j.world), Epoch: j.epoch, Release: j.last, Replace: true} // it may replace remains
	return append(savecall.WorldChanges(root, txn), profiles...), nil
}

// encodeProfiles returns a change for each profile, since an unchanged one still proves its claim.
func (j *checkpointJob) encodeProfiles() ([]messages.Change, error) {
	changes := make([]messages.Change, 0, len(j.profiles))
	for i := range j.profiles {
		p := &j.profiles[i]
		if p.Epoch == 0 {
			continue
		}
		change := messages.Change{Key: driver.ProfileKey(p.User), Kind: saveload.WriteTouch, Epoch: p.Epoch, Release: p.Leaving || j.last}
		encoded, err := p.Value.Encode()
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(encoded, p.Stored) {
			change.Kind, change.Schema, change.Version, change.Payload = saveload.WritePut, driver.ProfileSchema, driver.ProfileVersion, encoded
			j.exchanged = j.exchanged || !p.First || !p.Value.OnlyMovedSince(p.Stored)
			p.Stored = encoded
		}
		changes = append(changes, change)
	}
	return changes, nil
}
