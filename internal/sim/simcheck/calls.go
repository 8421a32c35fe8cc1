package simcheck

import (
	"fmt"
	"strings"

	"github.com/greenroom/greenroom/internal/sim/simstate"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// Call runs a call into game code, and holds it to changing nothing if it is a query or if it fails.
func (c *Checker) Call(call driver.GameCall, run func() (any, error)) (any, error) {
	w, readsOnly := call.World, call.ReadsOnly()
	if readsOnly && !c.Contracts.Queries || !readsOnly && (!c.Contracts.Errors || call.Hook != "") {
		return run()
	}
	before, lastTimer, lastLetter := simstate.Of(w), w.LastTimer(), w.LastLetter()
	reply, err := run()
	if !readsOnly && err == nil {
		return reply, nil
	}
	var done []string
	if changes := changesSince(before, w); len(changes) > 0 {
		done = append(done, simstate.Contrast(changes, "before the call", "after it"))
	}
	for _, timer := range w.TimersAfter(lastTimer) {
		done = append(done, "it has set a timer for "+timer.Command.Name)
	}
	if sent := w.LastLetter() - lastLetter; sent > 0 {
		done = append(done, fmt.Sprintf("it has sent %d letters", sent))
	}
	switch list := strings.Join(done, "\n"); {
	case list == "":
	case readsOnly:
		c.failf(QueriesRead, "in world %s, %v has changed the state, which gives the world no reason to save:\n%s", w.Name(), call, list)
	default:
		c.failf(ErrorsChangeNothing, "in world %s, %v has changed the state and then failed: %v\n%s\nThe world is not rolled back.", w.Name(), call, err, list)
	}
	return reply, err
}

func changesSince(before simstate.State, w *driver.World) (changes []simstate.Change) {
	live := w.LiveComponents()
	for i, now := range simstate.Of(w) {
		if earlier, found := before.Find(now.Place); found && !loadAlike(live[i].Value, earlier, now.Data) {
			changes = append(changes, simstate.Diff(simstate.Name(now.Place), earlier, now.Data)...)
		}
	}
	return changes
}
