package runtime

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/buffers"
	"github.com/greenroom/greenroom/internal/save/request"
	"github.com/greenroom/greenroom/internal/save/rules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// maxChanges bounds the slots of one transaction.
const maxChanges = 4096

// saves turns the calls of package saveload into messages to SaveWorker. Each takes its room in the queue before it is
// sent, and gives the room back before its caller sees the answer.
type saves struct {
	engine  *engine.Engine
	worker  *engine.Ref
	options saveload.Options
	node    string
	erase   func(user string) *engine.Promise[struct{}]

	writes, reads, bytes *engine.Permits
}

func newSaves(e *engine.Engine, worker *engine.Ref, options saveload.Options, node string) *saves {
	return &saves{
		engine: e, worker: worker, options: options, node: node,
		erase: func(user string) *engine.Promise[struct{}] {
			reply := engine.NewPromise[struct{}](e, "an erase")
			worker.Tell(&messages.Erase{User: user, Reply: reply})
			return reply
		},
		writes: engine.NewPermits(int64(options.MaxWaitingRequests)),
		reads:  engine.NewPermits(int64(options.MaxWaitingRequests)),
		bytes:  engine.NewPermits(options.MaxWaitingBytes),
	}
}

type saveCall = request.Call[saveload.Key, saveload.WriteKind, saveload.Info]

func saveKey(slot saveload.Slot) saveload.Key { return saveload.Key{Slot: slot} }

func refusedOp[T any](s *saves, err error) *saveload.Op[T] {
	return (*saveload.Op[T])(engine.Failed[T](s.engine, err))
}

// write is a commit and the room that it takes, in one allocation.
type write struct {
	messages.Commit
	single [1]messages.Change
	saves  *saves
	bytes  int64
	copied *buffers.Buffer // the payload, if it can be reused
}

// merged is called once SaveWorker has dropped the payload.
func (w *write) merged() {
	w.freeBytes()
	w.reuseCopy()
}

// reuseCopy releases the buffer. It must not follow a failure: a job that was given up may still be reading the payload.
func (w *write) reuseCopy() {
	w.copied.Release()
	w.copied = nil
}

func (w *write) freeBytes() {
	w.saves.bytes.Release(w.bytes)
	w.bytes = 0
}

func (w *write) free() {
	w.freeBytes()
	w.saves.writes.Release(1)
}

func (s *saves) Write(change saveCall) *saveload.Op[uint64] {
	w := &write{saves: s}
	w.Changes, w.Policy = w.single[:], saveload.Policy(change.Policy)
	if err := s.admit(w, []saveCall{change}); err != nil {
		return refusedOp[uint64](s, err)
	}
	if w.Policy == saveload.Latest || s.options.Policy == saveload.Latest {
		w.Merged = w.merged
	}
	op := engine.NewPromise[uint64](s.engine, "a save")
	s.send(w, func(committed messages.Committed, err error) {
		w.free()
		if err != nil {
			op.Fail(err)
			return
		}
		w.reuseCopy()
		op.Resolve(committed.Slots[0].Revision, nil)
	})
	return (*saveload.Op[uint64])(op)
}

func (s *saves) Transact(changes []saveCall) *saveload.Op[[]uint64] {
	if len(changes) > maxChanges {
		return refusedOp[[]uint64](s, fmt.Errorf("%w: the transaction has %d changes, and the limit is %d",
			saveload.ErrTooLarge, len(changes), maxChanges))
	}
	if len(changes) == 0 {
		return refusedOp[[]uint64](s, fmt.Errorf("%w: a transaction needs at least one change", saveload.ErrInvalid))
	}
	w := &write{saves: s}
	w.Changes, w.Policy = make([]messages.Change, len(changes)), saveload.Queue
	if slices.ContainsFunc(changes, func(c saveCall) bool { return saveload.Policy(c.Policy) == saveload.Reject }) {
		w.Policy = saveload.Reject
	}
	if err := s.admit(w, changes); err != nil {
		return refusedOp[[]uint64](s, err)
	}
	op := engine.NewPromise[[]uint64](s.engine, "a transaction")
	s.send(w, func(committed messages.Committed, err error) {
		w.free()
		var revisions []uint64
		for i := range committed.Slots {
			revisions = append(revisions, committed.Slots[i].Revision)
		}
		op.Resolve(revisions, err)
	})
	return (*saveload.Op[[]uint64])(op)
}

func (s *saves) send(w *write, answered func(messages.Committed, error)) {
	w.Reply = engine.NewPromise[messages.Committed](s.engine, "a commit")
	w.Reply.OnResolve(answered)
	s.worker.Tell(&w.Commit)
}

// admit checks the changes, takes room for them and only then copies what is still the caller's.
func (s *saves) admit(w *write, changes []saveCall) error {
	for i := range changes {
		c := &changes[i]
		if err := s.check(c); err != nil {
			return &saveload.Error{Key: c.Key, Err: err}
		}
		w.bytes += int64(len(c.Payload))
	}
	if err := s.takeRoom(w.bytes); err != nil {
		return &saveload.Error{Key: changes[0].Key, Err: err}
	}
	for i := range changes {
		w.Changes[i] = changes[i].Change
		if changes[i].Borrowed {
			w.Changes[i].Payload = w.capture(changes[i].Payload)
		}
	}
	return nil
}

func (w *write) capture(payload []byte) []byte {
	if len(w.Changes) == 1 {
		w.copied = buffers.Copy(payload)
		if w.copied != nil {
			return w.copied.Bytes
		}
	}
	return bytes.Clone(payload)
}

func (s *saves) check(c *saveCall) error {
	switch tooLarge := rules.CheckPayload(c.Payload, &s.options); {
	case c.Err != nil:
		return c.Err
	case !c.Made:
		return fmt.Errorf("%w: a zero Change; make one with Schema.Change or Deletion", saveload.ErrInvalid)
	case tooLarge != nil:
		return tooLarge
	case saveload.Policy(c.Policy) > saveload.Latest:
		return fmt.Errorf("%w: there is no %v", saveload.ErrInvalid, saveload.Policy(c.Policy))
	case c.Claimed && c.Epoch == 0:
		return fmt.Errorf("%w: the claim did not come from ClaimSlot", saveload.ErrInvalid)
	case c.Claimed && c.ClaimKey != c.Key:
		return fmt.Errorf("%w: the claim is on %v", saveload.ErrInvalid, c.ClaimKey)
	}
	return nil
}

func (s *saves) takeRoom(size int64) error {
	if size > s.bytes.Limit() {
		return request.TooLarge(saveload.ErrTooLarge, "the write", size, "MaxWaitingBytes", s.bytes.Limit())
	}
	if !s.writes.Acquire(1) {
		return errTooMany(s.writes, "writes")
	}
	if !s.bytes.Acquire(size) {
		s.writes.Release(1)
		return fmt.Errorf("%w: the waiting saves would pass MaxWaitingBytes, which is %d", saveload.ErrOverloaded, s.bytes.Limit())
	}
	return nil
}

func errTooMany(permits *engine.Permits, what string) error {
	return fmt.Errorf("%w: %d %s are waiting, which is MaxWaitingRequests", saveload.ErrOverloaded, permits.Limit(), what)
}

func (s *saves) Read(slot saveload.Slot, revision uint64, refusal error) *saveload.Op[messages.Loaded] {
	if refusal != nil {
		return refusedOp[messages.Loaded](s, &saveload.Error{Key: saveKey(slot), Err: refusal})
	}
	m := &messages.Load{Key: saveKey(slot), Revision: revision}
	return sendRead(s, m, &m.Reply, "a load")
}

func (s *saves) Stat(slot saveload.Slot) *saveload.Op[saveload.Head] {
	m := &messages.Stat{Key: saveKey(slot)}
	return sendRead(s, m, &m.Reply, "a slot's head")
}

func (s *saves) List(query saveload.Query) *saveload.Op[[]saveload.Listing] {
	if query.After != nil {
		query.After = new(*query.After)
	}
	m := &messages.List{Query: query}
	return sendRead(s, m, &m.Reply, "a list")
}

// sendRead sets the message's reply.
func sendRead[T any](s *saves, m engine.Request, reply **engine.Promise[T], what string) *saveload.Op[T] {
	*reply = engine.Permitted[T](s.engine, what, s.reads)
	if *reply != nil {
		s.worker.Tell(m)
	} else {
		*reply = engine.NewPromise[T](s.engine, what)
		m.Refuse(errTooMany(s.reads, "reads"))
	}
	return (*saveload.Op[T])(*reply)
}

func (s *saves) Erase(user string) *saveload.Op[struct{}] {
	op := engine.Permitted[struct{}](s.engine, "an erase", s.writes)
	if op == nil {
		return refusedOp[struct{}](s, errTooMany(s.writes, "writes"))
	}
	s.erase(user).OnResolve(op.Resolve)
	return (*saveload.Op[struct{}])(op)
}
