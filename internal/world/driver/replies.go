package driver

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/saveload"
)

func (w *World) indexReplies() {
	for _, r := range w.stored.Replies {
		w.index(r)
	}
}

func (w *World) index(r Remembered) {
	if w.remembered == nil {
		w.remembered = map[string]map[string]*Remembered{}
	}
	if w.remembered[r.User] == nil {
		w.remembered[r.User] = map[string]*Remembered{}
	}
	w.remembered[r.User][r.Key] = &r
}

func (w *World) remember(r *Request, reply any) {
	data, err := codec.Marshal(reply)
	if err != nil {
		// Forgetting the key would let the command run twice.
		panic(fmt.Errorf("the reply to %s cannot be saved: %w", r.Type.Name, err))
	}
	for len(w.stored.Replies) >= w.host.Limits.IdempotencyKeys {
		w.forgetOneKey(r.User)
	}
	memory := Remembered{User: r.User, Key: r.Key, Command: r.Type.Name, Version: r.Type.Version, Reply: data}
	w.stored.Replies = append(w.stored.Replies, memory)
	w.index(memory)
}

// forgetOneKey forgets the oldest key. If the sender holds half of all keys, its own oldest goes first, so that it cannot
// push out everyone else's.
func (w *World) forgetOneKey(sender string) {
	i, limit := 0, w.host.Limits.IdempotencyKeys
	if 2*len(w.remembered[sender]) >= limit {
		i = slices.IndexFunc(w.stored.Replies, func(r Remembered) bool { return r.User == sender })
	}
	oldest := w.stored.Replies[i]
	w.stored.Replies = slices.Delete(w.stored.Replies, i, i+1)
	delete(w.remembered[oldest.User], oldest.Key)
	if len(w.remembered[oldest.User]) == 0 {
		delete(w.remembered, oldest.User)
	}
}

// recall answers a request whose key the world has seen.
func (w *World) recall(r *Request) (outcome Outcome, seen bool) {
	memory := w.remembered[r.User][r.Key]
	switch {
	case memory == nil:
		return outcome, false
	case w.game.storedCommand(memory.Command) != r.Type:
		outcome.Err = worlderr.NotRun(fmt.Errorf("%w: the key %q was used for %s", saveload.ErrInvalid, r.Key, memory.Command))
	default:
		outcome.Reply, outcome.Err = Unpack(r.Type.Reply, memory.Reply)
	}
	return outcome, true
}

// Pending reports whether a request with the same key waits for background work. A retry of it must wait too.
func (w *World) Pending(r *Request) bool {
	return r.Key != "" && slices.ContainsFunc(w.work, func(work *Work) bool {
		return work.request != nil && work.request.Key == r.Key && work.request.User == r.User
	})
}
