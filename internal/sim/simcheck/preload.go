package simcheck

import (
	"github.com/greenroom/greenroom/saveload"
)

// Preloaded sees a value that is in the store before any runtime has started.
func (c *Checker) Preloaded(key saveload.Key, revision uint64, payload []byte) {
	h := c.history(key)
	h.versions = append(h.versions, version{revision: revision, present: true, payload: payload})
}
