package driver

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

// replies remembers the commands that have succeeded under an idempotency key, with what they answered.
type replies struct {
	list    []Remembered                 // oldest first
	byKey   map[string]map[string]uint64 // the number of each, by user and key
	last    uint64                       // the newest number
	intact  uint64                       // the replies before this number have been dropped to save room, and only their keys are left
	changes changeSet
}

func (r Remembered) bytes() int64 {
	return int64(rowOverhead + len(r.User) + len(r.Key) + len(r.Command) + len(r.Reply))
}

func (rs *replies) restore(c *Checkpoint) {
	for _, memory := range c.Replies {
		rs.add(memory)
	}
	c.Replies = nil
	rs.changes.clear()
}

func (rs *replies) add(memory Remembered) {
	keys := rs.byKey[memory.User]
	setIn(&keys, memory.Key, memory.Number)
	setIn(&rs.byKey, memory.User, keys)
	rs.list, rs.last = append(rs.list, memory), memory.Number
	rs.changes.added(memory.Number, memory.bytes())
}

func (rs *replies) search(number uint64) (int, bool) {
	return slices.BinarySearchFunc(rs.list, number, func(r Remembered, number uint64) int { return cmp.Compare(r.Number, number) })
}

func (rs *replies) find(number uint64) (memory Remembered, found bool) {
	if i, found := rs.search(number); found {
		return rs.list[i], true
	}
	return memory, false
}

func (rs *replies) remove(i int) {
	memory := rs.list[i]
	rs.changes.removed(memory.Number, memory.bytes())
	delete(rs.byKey[memory.User], memory.Key)
	if len(rs.byKey[memory.User]) == 0 {
		delete(rs.byKey, memory.User)
	}
	// The oldest go first, so moving the front is the short way.
	copy(rs.list[1:], rs.list[:i])
	rs.list[0] = Remembered{}
	rs.list = rs.list[1:]
}

func (rs *replies) forget(user string) {
	for _, number := range rs.byKey[user] {
		i, _ := rs.search(number)
		rs.remove(i)
	}
}

// remember keeps a key, and makes room for it. When the table is full, the oldest key is forgotten. If the sender holds half of the
// keys, its own oldest goes first, so that it cannot push out everyone else's.
//
// A key is never forgotten for its bytes, since its command could then run twice. The oldest replies are dropped instead.
func (rs *replies) remember(r *Request, reply any, limits *Limits) {
	data, err := codec.Marshal(reply)
	if err != nil {
		// Forgetting the key would let the command run twice.
		panic(fmt.Errorf("the reply to %s cannot be saved: %w", r.Type.Name, err))
	}
	for len(rs.list) >= limits.IdempotencyKeys {
		oldest := 0
		if 2*len(rs.byKey[r.User]) >= limits.IdempotencyKeys {
			oldest = slices.IndexFunc(rs.list, func(memory Remembered) bool { return memory.User == r.User })
		}
		rs.remove(oldest)
	}
	memory := Remembered{Number: rs.last + 1, User: r.User, Key: r.Key, Command: r.Type.Name, Version: r.Type.Replies.Version, Reply: data}
	if memory.bytes() > min(limits.ReplyBytes, limits.entryBytes()) {
		memory.Reply = nil
	}
	rs.add(memory)
	for i, _ := rs.search(rs.intact); i < len(rs.list) && rs.changes.bytes > limits.ReplyBytes; i++ {
		oldest := &rs.list[i]
		rs.changes.removed(oldest.Number, oldest.bytes())
		oldest.Reply, rs.intact = nil, oldest.Number+1
		rs.changes.added(oldest.Number, oldest.bytes())
	}
}

// recall answers a request whose key the world has seen.
func (w *World) recall(r *Request) (outcome Outcome, seen bool) {
	number, seen := w.replies.byKey[r.User][r.Key]
	if !seen {
		return outcome, false
	}
	memory, _ := w.replies.find(number)
	if w.game.storedCommand(memory.Command) != r.Type {
		return Outcome{Err: worlderr.NotRun(fmt.Errorf("%w: the key %q was used for %s", saveload.ErrInvalid, r.Key, memory.Command))}, true
	}
	reply, err := r.Type.recallReply(memory)
	if err != nil {
		// The cause is only told, since an error that matched it would look like a failure of the command.
		return Outcome{Err: fmt.Errorf("%w (key %q): %s", worlderr.ErrReplyLost, r.Key, err.Error())}, true
	}
	return Outcome{Reply: reply}, true
}

func (t *CommandType) recallReply(memory Remembered) (any, error) {
	if len(memory.Reply) == 0 {
		return nil, fmt.Errorf("the reply to %s was dropped to keep within Limits.ReplyBytes and Saves.MaxPayloadBytes", t.Name)
	}
	reply := reflect.New(t.Reply)
	if err := t.Replies.upgrade(Saved{Version: max(memory.Version, 1), Data: memory.Reply}, reply.Interface()); err != nil {
		return nil, fmt.Errorf("the stored reply to %s needs a migration in world.ReplyVersion: %w", t.Name, err)
	}
	return reply.Elem().Interface(), nil
}

// Pending reports whether a request with the same key waits for background work. A retry of it must wait too.
func (w *World) Pending(r *Request) bool {
	return r.Key != "" && slices.ContainsFunc(w.work, func(work *Work) bool {
		return work.request != nil && work.request.Key == r.Key && work.request.User == r.User
	})
}
