package rules

import (
	"maps"

	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// cachedHeads is the size of each of the head cache's two generations.
const cachedHeads = 1 << 17

// HeadCache remembers the heads of the keys written last. A stale head costs a round trip and nothing else, since
// every write is a compare-and-set and every refusal is checked on a fresh Head.
type HeadCache struct{ young, old map[saveload.Key]Head }

func (c *HeadCache) get(key saveload.Key) (Head, bool) {
	h, ok := c.young[key]
	if !ok {
		h, ok = c.old[key]
	}
	return h, ok
}

// Heads returns the head of each change's key, or nil unless it has them all.
func (c *HeadCache) Heads(changes []messages.Change) []Head {
	heads := make([]Head, len(changes))
	for i := range changes {
		head, known := c.get(changes[i].Key)
		if !known {
			return nil
		}
		heads[i] = head
	}
	return heads
}

// Put remembers a key's head.
func (c *HeadCache) Put(key saveload.Key, h Head) {
	if c.young == nil || len(c.young) >= cachedHeads {
		c.young, c.old = map[saveload.Key]Head{}, c.young
	}
	c.young[key] = h
}

// Drop forgets a key's head.
func (c *HeadCache) Drop(key saveload.Key) {
	delete(c.young, key)
	delete(c.old, key)
}

// DropUser forgets the heads of a user's keys.
func (c *HeadCache) DropUser(user string) {
	owned := func(key saveload.Key, _ Head) bool { return key.User == user }
	maps.DeleteFunc(c.young, owned)
	maps.DeleteFunc(c.old, owned)
}
