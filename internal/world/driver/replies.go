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
	memory := Remembered{User: r.User, Key: r.Key, Command: r.Type.Name, Reply: data}
	w.stored.Replies = append(w.stored.Replies, memory)
	w.index(memory)
}

// forgetOneKey makes room for a sender's key. One that has half of all keys loses its own, so that it cannot push out the rest.
func (w *World) forgetOneKey(sender string) {
	i, limit := 0, w.host.Limits.IdempotencyKeys
	if 2*len(w.remembered[sender]) >= limit {
		i = slices.IndexFunc(w.stored.Replies, func(r Remembered) bool { return r.User == sender })
	}
	oldest := w.stored.Replies[i]
	w.stored.Replies = slices.Delete(w.stored.Replies, i, i+1)
	if delete(w.remembered[oldest.User], oldest.Key); len(w.remembered[oldest.User]) == 0 {
		delete(w.remembered, oldest.User)
	}
}

// recall answers a request whose key the world has seen.
func (w *World) recall(r *Request) (Answer, bool) {
	answer := Answer{Request: r}
	memory := w.remembered[r.User][r.Key]
	switch {
	case memory == nil:
		return answer, false
	case w.game.storedCommand(memory.Command) != r.Type:
		answer.Err = worlderr.NotRun(fmt.Errorf("%w: the key %q was used for %s", saveload.ErrInvalid, r.Key, memory.Command))
	default:
		answer.Reply, answer.Err = Unpack(r.Type.Reply, memory.Reply)
	}
	return answer, true
}

// Pending reports whether a request with the same key waits for background work. Its twin must wait too.
func (w *World) Pending(r *Request) bool {
	return r.Key != "" && slices.ContainsFunc(w.work, func(work *Work) bool {
		return work.request != nil && work.request.Key == r.Key && work.request.User == r.User
	})
}
