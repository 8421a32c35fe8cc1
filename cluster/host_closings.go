package cluster

import (
	"errors"
	"maps"
	"time"

	"github.com/greenroom/greenroom/internal/cluster/wire"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// closings keeps the handles that are still following a world from undoing its Close. They are attached to the opening
// that was closed, and so end as its other handles do. Only a caller or a letter opens the world again.
type closings struct {
	closed map[string]closedWorld
	wanted map[string]int // Opens under way for callers and letters, which may share the world that a follower has started
	sweep  *engine.Timer
}

type closedWorld struct {
	*opening
	until time.Time
}

func newClosings() closings {
	return closings{closed: map[string]closedWorld{}, wanted: map[string]int{}}
}

func (c *closings) endWantedOpen(name string) {
	c.wanted[name]--
	if c.wanted[name] == 0 {
		delete(c.wanted, name)
	}
}

// closedByHandle includes a handle from Lookup, whose Close does not pass the host.
func (o *opening) closedByHandle() bool {
	return o.closeAsked || errors.Is(o.world.Phase.Get().Ended, worlderr.ErrClosed)
}

// closing returns a world's newest opening, if a handle has closed that.
func (h *host) closing(name string) *opening {
	if o := h.byName[name]; o != nil && o.closedByHandle() {
		return o
	}
	return h.closed[name].opening
}

func (h *host) recordClosing(o *opening, ended *wire.Message) {
	name := o.world.Name
	if !o.closedByHandle() || h.mesh.Owner(name) != h.local.Node {
		return
	}
	record := &opening{id: o.id, world: &messages.World{Name: name}, ended: ended} // holds none of the world's actors
	h.closed[name] = closedWorld{record, h.local.Engine.Now().Add(h.local.LoadTimeout)}
	if !h.sweep.Armed() {
		h.sweep.Reset(h.local.LoadTimeout)
	}
}

// forgetClosings also drops the worlds that belong elsewhere now, since they may be opened there and come back.
func (h *host) forgetClosings() {
	now := h.local.Engine.Now()
	maps.DeleteFunc(h.closed, func(name string, w closedWorld) bool {
		return !now.Before(w.until) || h.mesh.Owner(name) != h.local.Node
	})
	if len(h.closed) > 0 && !h.sweep.Armed() {
		h.sweep.Reset(h.local.LoadTimeout)
	}
}
