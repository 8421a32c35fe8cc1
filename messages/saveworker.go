package messages

import (
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/saveload"
)

// Commit asks SaveWorker for one transaction. It is answered once the outcome is known and its slots are free.
type Commit struct {
	Changes []Change
	// Checkpoint marks a world's own transaction: it queues whatever the policy, scope and limits are, is accepted while
	// draining, and an unknown outcome is resolved for as long as the runtime runs.
	Checkpoint bool
	Reply      *engine.Promise[Committed]
}

// Change is one key's part in a Commit.
type Change struct {
	Key  saveload.Key
	Kind saveload.WriteKind

	Schema  string
	Version int
	Payload []byte // the sender gives it up

	IfRevision uint64 // unless 0, the slot must hold this revision
	IfAbsent   bool   // the slot must hold no value
	IfPresent  bool   // the slot must hold a value, or the commit fails with ErrNotFound
	Replace    bool   // overwrite another schema or a newer version

	Epoch   uint64
	Release bool
	Force   bool

	Holder   string // for a claim
	TakeOver bool   // for a claim: without it, a held key fails with ErrClaimed
}

// Committed answers a Commit, with an element for each change.
type Committed struct {
	Slots []SlotState
}

// SlotState is a key as one request left or found it.
type SlotState struct {
	Revision uint64
	Epoch    uint64
	Holder   string
	// Info, Payload and Err describe the value that a claim or a load read. Info is zero if there is none. Err is
	// set if a claim succeeded but its record cannot be opened.
	Info    saveload.Info
	Payload []byte
	Err     error
}

// Load asks SaveWorker for a slot's value, after every commit to it that was accepted earlier. A Revision of 0 means
// the newest. The answer has Info and Payload.
type Load struct {
	Key      saveload.Key
	Revision uint64
	Reply    *engine.Promise[SlotState]
}

// Stat asks SaveWorker for a slot's head as the store has it now, ordered like a Load.
type Stat struct {
	Key   saveload.Key
	Reply *engine.Promise[saveload.Head]
}

// List asks SaveWorker for a page of one key space.
type List struct {
	Space saveload.Space
	Query saveload.Query
	Reply *engine.Promise[[]saveload.Listing]
}

// Erase asks SaveWorker to remove a user from the store, after that user's accepted commits.
type Erase struct {
	User  string
	Reply *engine.Promise[struct{}]
}

// RefuseSaves tells SaveWorker that the runtime is stopping: from now on it accepts only requests for worlds and profiles.
type RefuseSaves struct{}

// Drain asks SaveWorker to refuse everything new and to answer once all that it accepted has ended. With Now, it gives up
// on what is left and answers at once, an earlier Drain too. The answer lists the keys whose saves were accepted
// and, since RefuseSaves, failed or were given up.
type Drain struct {
	Now   bool
	Reply *engine.Promise[[]saveload.Key]
}

// Refuse implements engine.Request.
func (m *Commit) Refuse(err error) { m.Reply.Fail(err) }

// Refuse implements engine.Request.
func (m *Load) Refuse(err error) { m.Reply.Fail(err) }

// Refuse implements engine.Request.
func (m *Stat) Refuse(err error) { m.Reply.Fail(err) }

// Refuse implements engine.Request.
func (m *List) Refuse(err error) { m.Reply.Fail(err) }

// Refuse implements engine.Request.
func (m *Erase) Refuse(err error) { m.Reply.Fail(err) }

// Refuse implements engine.Request.
func (m *Drain) Refuse(err error) { m.Reply.Fail(err) }
