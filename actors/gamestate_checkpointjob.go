package actors

import (
	"bytes"

	"github.com/greenroom/greenroom/internal/engine"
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
	profiles []roster.Profile

	exchanged bool // it has changed a profile
}

// start has GameState sent a checkpointEnded.
func (j *checkpointJob) start(c *engine.Context, saveWorker *engine.Ref) {
	reply := engine.Answer(c, func(committed messages.Committed, err error) any {
		if err != nil {
			return checkpointEnded{err: err}
		}
		return checkpointEnded{revision: committed.Slots[0].Revision}
	})
	e := c.Engine
	e.Go("checkpoint of "+j.world, func() {
		commit := &messages.Commit{Checkpoint: true, Reply: reply}
		if err := catchLogged(e, "a checkpoint of "+j.world, func() (err error) {
			commit.Changes, err = j.encode()
			return err
		}); err != nil {
			reply.Fail(err)
			return
		}
		saveWorker.Tell(commit)
	})
}

// encode returns the world and its profiles as one transaction. An unchanged profile still proves its claim.
func (j *checkpointJob) encode() ([]messages.Change, error) {
	if err := j.capture.Finish(); err != nil {
		return nil, err
	}
	changes := make([]messages.Change, 1, 1+len(j.profiles))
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
			change.Kind, change.Schema, change.Version, change.Payload = saveload.WritePut, driver.ProfileSchema, driver.FormatVersion, encoded
			p.Stored, j.exchanged = encoded, true
		}
		changes = append(changes, change)
	}
	if j.exchanged {
		j.capture.Checkpoint.Exchanges++
	}
	payload, err := j.capture.Checkpoint.Encode()
	changes[0] = messages.Change{
		Key: driver.WorldKey(j.world), Kind: saveload.WritePut, Schema: driver.CheckpointSchema, Version: driver.FormatVersion,
		Payload: payload, Epoch: j.epoch, Release: j.last,
	}
	return changes, err
}
