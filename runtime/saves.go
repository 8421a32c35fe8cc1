package runtime

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/request"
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

func saveKey(slot request.Slot) saveload.Key { return saveload.Key{Slot: saveload.Slot(slot)} }

func refusedOp[T any](s *saves, err error) *saveload.Op[T] {
	return (*saveload.Op[T])(engine.Failed[T](s.engine, err))
}

// write is a commit and the room that it takes, in one allocation.
type write struct {
	messages.Commit
	single [1]messages.Change
	saves  *saves
	bytes  int64
	copied *request.Copy // the payload, if it can be reused
}

// merged is called once SaveWorker has dropped the payload.
func (w *write) merged() {
	w.freeBytes()
	w.reuseCopy()
}

// reuseCopy must not follow a failure, after which a job that was given up may still be reading the payload.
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

func (s *saves) Write(change request.Change) *saveload.Op[uint64] {
	w := &write{saves: s}
	w.Changes, w.Policy = w.single[:], saveload.Policy(change.Policy)
	if err := s.admit(w, []request.Change{change}); err != nil {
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

func (s *saves) Transact(changes []request.Change) *saveload.Op[[]uint64] {
	if len(changes) > maxChanges {
		return refusedOp[[]uint64](s, fmt.Errorf("%w: the transaction has %d changes, and the limit is %d",
			saveload.ErrTooLarge, len(changes), maxChanges))
	}
	if len(changes) == 0 {
		return refusedOp[[]uint64](s, fmt.Errorf("%w: a transaction needs at least one change", saveload.ErrInvalid))
	}
	w := &write{saves: s}
	w.Changes, w.Policy = make([]messages.Change, len(changes)), saveload.Queue
	if slices.ContainsFunc(changes, func(c request.Change) bool { return saveload.Policy(c.Policy) == saveload.Reject }) {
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
func (s *saves) admit(w *write, changes []request.Change) error {
	for i := range changes {
		c := &changes[i]
		if err := s.check(c); err != nil {
			return &saveload.Error{Key: saveKey(c.Slot), Err: err}
		}
		w.bytes += int64(len(c.Payload))
	}
	if err := s.takeRoom(w.bytes); err != nil {
		return &saveload.Error{Key: saveKey(changes[0].Slot), Err: err}
	}
	for i := range changes {
		if w.Changes[i] = changeOf(&changes[i]); changes[i].Borrowed {
			w.Changes[i].Payload = w.capture(changes[i].Payload)
		}
	}
	return nil
}

func (w *write) capture(payload []byte) []byte {
	if len(w.Changes) == 1 && !w.saves.engine.Observed() { // an observer keeps the changes that it is shown
		if w.copied = request.NewCopy(payload); w.copied != nil {
			return w.copied.Bytes
		}
	}
	return bytes.Clone(payload)
}

func (s *saves) check(c *request.Change) error {
	switch size := int64(len(c.Payload)); {
	case c.Err != nil:
		return c.Err
	case c.Kind == request.None:
		return fmt.Errorf("%w: a zero Change; make one with Schema.Change or Deletion", saveload.ErrInvalid)
	case size > s.options.MaxPayloadBytes:
		return request.TooLarge(saveload.ErrTooLarge, "the payload", size, "MaxPayloadBytes", s.options.MaxPayloadBytes)
	case saveload.Policy(c.Policy) > saveload.Latest:
		return fmt.Errorf("%w: there is no %v", saveload.ErrInvalid, saveload.Policy(c.Policy))
	case c.Claimed && c.Epoch == 0:
		return fmt.Errorf("%w: the claim did not come from ClaimSlot", saveload.ErrInvalid)
	case c.Claimed && c.ClaimSlot != c.Slot:
		return fmt.Errorf("%w: the claim is on %v", saveload.ErrInvalid, saveKey(c.ClaimSlot))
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

func changeOf(c *request.Change) messages.Change {
	change := messages.Change{
		Key: saveKey(c.Slot), Schema: c.Schema, Version: c.Version, Payload: c.Payload,
		IfRevision: c.IfRevision, IfAbsent: c.IfAbsent, IfPresent: c.IfPresent,
		Replace: c.Replace, Epoch: c.Epoch, Force: c.Force,
	}
	switch c.Kind {
	case request.Delete:
		change.Kind = saveload.WriteDelete
	case request.Release:
		change.Kind, change.Release = saveload.WriteTouch, true
	default:
		change.Kind = saveload.WritePut
	}
	return change
}

func (s *saves) Read(slot request.Slot, revision uint64, refusal error) *saveload.Op[messages.Loaded] {
	if refusal != nil {
		return refusedOp[messages.Loaded](s, &saveload.Error{Key: saveKey(slot), Err: refusal})
	}
	m := &messages.Load{Key: saveKey(slot), Revision: revision}
	return sendRead(s, m, &m.Reply, "a load")
}

func (s *saves) Stat(slot request.Slot) *saveload.Op[saveload.Head] {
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
	if *reply = engine.Permitted[T](s.engine, what, s.reads); *reply != nil {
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
