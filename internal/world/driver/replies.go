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
func (rs *replies) remember(r *Request, key string, data []byte, limits *Limits) {
	for len(rs.list) >= limits.IdempotencyKeys {
		oldest := 0
		if 2*len(rs.byKey[r.User]) >= limits.IdempotencyKeys {
			oldest = slices.IndexFunc(rs.list, func(memory Remembered) bool { return memory.User == r.User })
		}
		rs.remove(oldest)
	}
	memory := Remembered{Number: rs.last + 1, User: r.User, Key: key, Command: r.Type.Name, Version: r.Type.Replies.Version, Reply: data}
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

// receiptMark sets a receipt apart from the keys among which the world keeps it. That is for a sender who has no profile of
// their own, or who has left while the command waited for background work. The latter's profile has an unfinished receipt.
const receiptMark = "\x00receipt "

// remember keeps the reply to a request that has a key or a receipt.
func (w *World) remember(r *Request, reply any) {
	data, err := codec.Marshal(reply)
	if err != nil {
		// Forgetting the key would let the command run twice.
		panic(fmt.Errorf("the reply to %s cannot be saved: %w", r.Type.Name, err))
	}
	if r.Key != "" {
		w.replies.remember(r, r.Key, data, &w.host.Limits)
	}
	switch p := w.Player(r.User); {
	case r.Receipt == "":
	case p != nil && !p.private:
		p.keepReceipt(Receipt{r.Receipt, r.Type.Name, r.Type.Replies.Version, data})
	default:
		w.replies.remember(r, receiptMark+r.Receipt, data, &w.host.Limits)
	}
}

func (w *World) remembered(r *Request) (memory Remembered, seen bool) {
	keys := w.replies.byKey[r.User]
	number, seen := keys[r.Key]
	if !seen && r.Receipt != "" {
		number, seen = keys[receiptMark+r.Receipt]
		// If the work of an unfinished receipt has succeeded in this world, the world has the reply.
		if receipt, kept := findReceipt(w.Player(r.User).books.Receipts, r.Receipt); kept && (!receipt.unfinished() || !seen) {
			return Remembered{Command: receipt.Command, Version: receipt.Version, Reply: receipt.Reply}, true
		}
	}
	if !seen {
		return memory, false
	}
	return w.replies.find(number)
}

// recall answers a request whose key or receipt has been seen.
func (w *World) recall(r *Request) (outcome Outcome, seen bool) {
	memory, seen := w.remembered(r)
	if !seen {
		return outcome, false
	}
	key := cmp.Or(r.Key, r.Receipt)
	if w.game.storedCommand(memory.Command) != r.Type {
		return Outcome{Err: worlderr.NotRun(keyReused(key, memory.Command))}, true
	}
	reply, err := r.Type.recallReply(memory)
	if err != nil {
		// The cause is only told, since an error that matched it would look like a failure of the command.
		return Outcome{Err: fmt.Errorf("%w (key %q): %s", worlderr.ErrReplyLost, key, err.Error())}, true
	}
	return Outcome{Reply: reply}, true
}

// keyReused refuses a command whose key belongs to one of another type.
func keyReused(key, first string) error {
	return fmt.Errorf("%w: the key %q was used for %s", saveload.ErrInvalid, key, first)
}

func (t *CommandType) recallReply(memory Remembered) (any, error) {
	if memory.Version == unfinishedVersion {
		return nil, fmt.Errorf("the player left a world while %s waited for background work there, which may have failed", t.Name)
	}
	if len(memory.Reply) == 0 {
		return nil, fmt.Errorf("the reply to %s was dropped to keep within Limits.ReplyBytes, Saves.MaxPayloadBytes and the room for receipts", t.Name)
	}
	reply := reflect.New(t.Reply)
	if err := t.Replies.upgrade(Saved{Version: max(memory.Version, 1), Data: memory.Reply}, reply.Interface()); err != nil {
		return nil, fmt.Errorf("the stored reply to %s needs a migration in world.ReplyVersion: %w", t.Name, err)
	}
	return reply.Elem().Interface(), nil
}

// Pending reports whether a request with the same key waits for background work. A retry of it must wait too.
func (w *World) Pending(r *Request) bool {
	return (r.Key != "" || r.Receipt != "") && slices.ContainsFunc(w.work, func(work *Work) bool {
		first := work.request
		return first != nil && first.User == r.User && (r.Key != "" && first.Key == r.Key || r.Receipt != "" && first.Receipt == r.Receipt)
	})
}
