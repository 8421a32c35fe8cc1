package cluster

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
)

// revisionPoll is how often a host looks whether a world whose first checkpoint failed has one by now.
const revisionPoll = 100 * time.Millisecond

// awaitCheckpoint holds a new world's Loaded back until there is a checkpoint for another node to resume from, or that
// has failed.
func (h *host) awaitCheckpoint(c *engine.Context, o *opening) {
	loaded := func(_ uint64, err error) {
		if err != nil && o.world.Phase.Get().Ended != nil {
			return
		}
		o.loaded = true
		h.answerAssignments(o, err)
		if !h.resumeIfSaved(o) {
			h.announce(o)
			h.awaitRevision(c, o)
		}
		h.place(o)
	}
	if o.world.Activity.Get().Revision != 0 && len(o.assignments) == 0 {
		loaded(0, nil)
		return
	}
	o.world.State.Tell(&messages.Save{Ask: messages.Ask[uint64]{Reply: then(c, loaded)}})
}

// answerAssignments ends the wait of the Assigns for a checkpoint. Until there is one, an Open on the world's next node
// would know nothing of them. So if the world moves first, they stay unanswered, and their guests send them again.
func (h *host) answerAssignments(o *opening, unsaved error) {
	for _, call := range o.assignments {
		if unsaved == nil {
			h.reply(o, call, struct{}{}, nil)
			continue
		}
		o.spec.Options.Assigned = call.request.(*messages.Assign).Experience
		h.reply(o, call, nil, unknown(fmt.Errorf("the assignment is not durable: %w", unsaved)))
	}
	o.assignments = nil
}

// resumeIfSaved has the next owner resume the world, once it can. Until then, that must create it again. An ephemeral world is
// not created again once it has loaded.
func (h *host) resumeIfSaved(o *opening) bool {
	if o.loaded && !o.saved && (o.spec.Options.Ephemeral || o.world.Activity.Get().Revision != 0) {
		o.saved, o.spec = true, o.spec.Resuming()
		h.announce(o)
	}
	return o.saved
}

// awaitRevision leaves the retries to the world, since another Save would defeat its back-off.
func (h *host) awaitRevision(c *engine.Context, o *opening) {
	c.After(revisionPoll, step(func() {
		if !o.closed && !h.resumeIfSaved(o) {
			h.awaitRevision(c, o)
		}
	}))
}
