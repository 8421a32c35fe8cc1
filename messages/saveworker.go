package messages

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/saveload"
)

// Commit asks SaveWorker for one transaction. It is answered once the outcome is known and its slots are free. Its
// error is a *saveload.Error, and means that nothing was written unless it matches ErrOutcomeUnknown.
type Commit struct {
	Changes []Change
	// Checkpoint marks a world's own transaction: it queues whatever the policy, scope and limits are, is accepted while
	// draining, and an unknown outcome is resolved for as long as the runtime runs.
	Checkpoint bool
	// Policy applies in SpaceSaves. Zero means the default policy for a single put, and otherwise to queue.
	Policy saveload.Policy
	// Merged, if set, is called in SaveWorker's turn when a newer commit takes this one's place and its payload is dropped.
	Merged func()
	Reply  *engine.Promise[Committed]
}

// Change is one key's part in a Commit.
type Change = request.Change[saveload.Key, saveload.WriteKind, saveload.Info]

// Held is the ErrClaimed that says who holds the key.
type Held struct {
	Holder string
	Epoch  uint64
}

func (h *Held) Error() string { return fmt.Sprintf("%v by %q", saveload.ErrClaimed, h.Holder) }

// Unwrap returns ErrClaimed.
func (h *Held) Unwrap() error { return saveload.ErrClaimed }

// Committed answers a Commit, with an element for each change.
type Committed struct {
	Slots []SlotState
}

// SlotState is a key as one request left or found it.
type SlotState = request.SlotState[saveload.Info]

// Load asks SaveWorker for a slot's value, after every commit to it that was accepted earlier. A Revision of 0 means
// the newest.
type Load struct {
	Key      saveload.Key
	Revision uint64
	Reply    *engine.Promise[Loaded]
}

// Loaded answers a Load.
type Loaded = saveload.Loaded[[]byte]

// Stat asks SaveWorker for a slot's head as the store has it now, ordered like a Load.
type Stat struct {
	Key   saveload.Key
	Reply *engine.Promise[saveload.Head]
	// AtOnce reads the head without waiting for the slot's writes that are under way.
	AtOnce bool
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
func (m *Commit) Refuse(err error) {
	if len(m.Changes) > 0 {
		err = &saveload.Error{Key: m.Changes[0].Key, Err: err}
	}
	m.Reply.Fail(err)
}

// Refuse implements engine.Request.
func (m *Load) Refuse(err error) { m.Reply.Fail(&saveload.Error{Key: m.Key, Err: err}) }

// Refuse implements engine.Request.
func (m *Stat) Refuse(err error) { m.Reply.Fail(&saveload.Error{Key: m.Key, Err: err}) }

// Refuse implements engine.Request.
func (m *List) Refuse(err error) { m.Reply.Fail(fmt.Errorf("listing: %w", err)) }

// Refuse implements engine.Request.
func (m *Erase) Refuse(err error) {
	m.Reply.Fail(&saveload.Error{Key: m.Key(), Err: fmt.Errorf("erasing the user: %w", err)})
}

// Key returns the user's profile, which stands for the user in errors.
func (m *Erase) Key() saveload.Key {
	return saveload.Key{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: m.User}}
}

// Refuse implements engine.Request.
func (m *Drain) Refuse(err error) { m.Reply.Fail(err) }

// What SaveWorker shows to an observer. An ID tells one request to a SaveWorker from its others. A request that is
// refused at once is answered without having been accepted. Payloads are reused, so an observer copies any that it keeps.
type (
	// CommitAccepted shows that a commit has its place in the order of its keys.
	CommitAccepted struct {
		ID         uint64
		Changes    []Change
		Checkpoint bool
	}
	// CommitMerged shows that a commit will never start, and will get the answer of a newer one.
	CommitMerged struct{ ID, Into uint64 }
	// CommitStarted shows that a commit is in flight, until it is answered.
	CommitStarted struct {
		ID      uint64
		Changes []Change
	}
	// CommitAnswered shows a commit's answer just before its sender can see it.
	CommitAnswered struct {
		ID      uint64
		Changes []Change // of the newer commit, if this one was merged
		Slots   []SlotState
		Err     error
	}
	// LoadAccepted shows that a load has its place in the order of its key.
	LoadAccepted struct {
		ID       uint64
		Key      saveload.Key
		Revision uint64
	}
	// LoadAnswered shows a load's answer.
	LoadAnswered struct {
		ID     uint64
		Key    saveload.Key
		Loaded Loaded
		Err    error
	}
)
