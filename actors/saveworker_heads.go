package actors

import (
	"maps"

	"github.com/greenroom/greenroom/saveload"
)

// cachedHeads is the size of each of the head cache's two generations.
const cachedHeads = 1 << 17

// headCache remembers the heads of the keys written last. A stale head costs a round trip and nothing else, since
// every write is a compare-and-set and every refusal is checked on a fresh head.
type headCache struct{ young, old map[saveload.Key]head }

func (c *headCache) get(key saveload.Key) (head, bool) {
	h, ok := c.young[key]
	if !ok {
		h, ok = c.old[key]
	}
	return h, ok
}

func (c *headCache) put(key saveload.Key, h head) {
	if c.young == nil || len(c.young) >= cachedHeads {
		c.young, c.old = map[saveload.Key]head{}, c.young
	}
	c.young[key] = h
}

func (c *headCache) drop(key saveload.Key) {
	delete(c.young, key)
	delete(c.old, key)
}

func (c *headCache) dropUser(user string) {
	owned := func(key saveload.Key, _ head) bool { return key.User == user }
	maps.DeleteFunc(c.young, owned)
	maps.DeleteFunc(c.old, owned)
}
