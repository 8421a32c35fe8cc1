package simcheck

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// world is what the checks know of one world in one runtime.
type world struct {
	*Node
	name   string
	isCopy bool
	life   *driver.World
	link   *messages.World

	state, next loading.State // next is that of a switch
	switched    bool          // in this life, so set-up was no single sequence
	doomed      bool          // the store has refused this life, which may not know yet
	actions     []string
	components  []string

	// The steps of the last acknowledged command, of the last capture, and of the last capture that became durable.
	changedAt, capturedAt, durableAt int
	// playedAt is the last step in which its game code ran.
	playedAt int

	// The components of the last capture.
	flatValues []any
	sharing    *codec.SharedFinder
	encoded    []encodedValue
	tables     map[codec.Table]encodedRows
	instant    *instant // until its checkpoint is accepted
}

func (n *Node) world(name string) *world {
	w := n.worlds[name]
	if w == nil {
		w = &world{Node: n, name: name}
		n.worlds[name], n.opened = w, append(n.opened, w)
	}
	return w
}

func (w *world) stateGets(message any) {
	switch m := message.(type) {
	case *messages.Command:
		if !m.Request.Type.ReadOnly && !w.repeats(m) {
			w.watchCommand(m)
		}
	case *messages.Save:
		changedAt := w.changedAt
		m.Reply.OnResolve(func(_ uint64, err error) {
			if err == nil && w.durableAt < min(changedAt, w.changedAt) {
				w.failf(NothingLost, "Save of world %s returned before a checkpoint held its last command", w.name)
			}
		})
	case *messages.Begin:
		w.actions, w.components, w.switched, w.doomed, w.changedAt = nil, nil, false, false, 0
		if w.link != nil && w.link.Closed.Done() {
			w.link = nil // a letter has opened the world again
		}
	case *messages.Apply:
		w.switched = w.switched || !m.Undo && w.life != nil && w.life.Running()
	case *messages.Halt:
		if m.Sleep {
			w.Reach("world asked to sleep")
		}
	case messages.Discard:
		if left := slices.Concat(w.actions, w.components); len(left) > 0 {
			w.failf(Mirrored, "world %s is torn down, and never undid %s", w.name, strings.Join(left, ", "))
		}
	case *messages.Evict:
		w.Reach("player asked to leave for another world")
	case *messages.Deliver:
		w.Reach("mail reached a world")
	}
}

// repeats reports whether a command's key has been seen, so that it may be answered from memory.
func (w *world) repeats(m *messages.Command) bool {
	if m.Request.Key == "" && m.Request.Receipt == "" {
		return false
	}
	if w.keysSeen == nil {
		w.keysSeen = map[[3]string]bool{}
	}
	key := [3]string{w.name, m.User, cmp.Or(m.Request.Receipt, m.Request.Key)}
	seen := w.keysSeen[key]
	w.keysSeen[key] = true
	if seen {
		w.Reach("command sent again under its key")
	}
	return seen || m.Request.Receipt != "" // a receipt may have been seen in any world, on any server
}

func (w *world) watchCommand(m *messages.Command) {
	sentAt, seat := w.step, m.Escort
	m.Reply.OnResolve(func(_ any, err error) {
		switch {
		case err != nil || w.life != nil && w.life.Ephemeral():
		case m.Escort != seat: // it has followed its player, and another world has run it
		case m.Durable || m.Request.Type.AlwaysDurable:
			if w.durableAt < sentAt {
				w.failf(NothingLost, "world %s answered the durable command %s before a checkpoint held it", w.name, m.Request.Type.Name)
			}
		case w.playedAt < w.step && w.durableAt >= sentAt:
			// It ran in an earlier step, and its reply has waited for a checkpoint: its handler gave a command that is always durable.
		case !w.doomed:
			w.changedAt = w.step
		}
	})
}

func (n *Node) watchClose(link *messages.World, err error) {
	if err != nil || n.world(link.Name).link == link {
		return
	}
	w := n.world(link.Name)
	w.link = link
	link.Closed.OnResolve(func(_ struct{}, err error) {
		if err == nil && w.durableAt < w.changedAt {
			w.failf(NothingLost, "world %s closed as durable, and no checkpoint holds its last command", w.name)
		}
		w.changedAt, w.state, w.life = 0, loading.Unloaded, nil
		if err != nil {
			w.Reach("world closed unsaved")
		}
	})
}

func (w *world) checkpointed(err error) {
	switch {
	case err == nil:
		w.durableAt = w.capturedAt
	case errors.Is(err, saveload.ErrFenced):
		// Without a profile it goes back to its last checkpoint, and says so. Without its own claim it is not durable.
		if fenced, ok := errors.AsType[*saveload.Error](err); ok && fenced.Key.Space == saveload.SpaceProfiles {
			w.changedAt, w.doomed = 0, true
		}
	}
}

func (w *world) modeGets(message any) {
	switch m := message.(type) {
	case messages.Broken:
		w.Reach("world dropped its unsaved state")
	case messages.Progress:
		if w.link != nil && w.link.Closed.Done() {
			return // the runtime has given up on it
		}
		from, ok := w.state, false
		if m.Switching {
			from, w.next = w.next, m.State
			// A switch may be given up at any point, and that of a feature goes from LoadingGameFeatures to Loaded.
			ok = w.state == loading.Loaded && (m.State == loading.Loading || m.State == loading.LoadingGameFeatures || m.State == loading.Loaded || follows(from, m.State))
			w.Reach("experience switching")
		} else {
			w.state, ok = m.State, follows(from, m.State)
			w.Reach(stateNames[m.State])
		}
		if !ok {
			w.failf(LoadOrder, "world %s went from %v to %v", w.name, from, m.State)
		}
	}
}

var stateNames = func() (names [loading.Failed + 1]string) {
	for state := range names {
		names[state] = "load state " + loading.State(state).String()
	}
	return names
}()

func follows(from, to loading.State) bool {
	switch to {
	case from:
		return true
	case loading.Unloaded:
		return from == loading.Deactivating || from == loading.Failed
	case loading.Loading:
		return from == loading.Unloaded
	case loading.Loaded:
		return from == loading.ExecutingActions
	case loading.Failed:
		return from == loading.Deactivating
	}
	return from != loading.Unloaded && from < to
}

func (w *world) trace(t driver.Trace) {
	switch t.Verb {
	case "activate":
		w.actions = append(w.actions, t.Subject)
	case "start":
		if slices.Contains(w.components, t.Subject) {
			w.failf(Mirrored, "world %s started %s twice", w.name, t.Subject)
		}
		w.components = append(w.components, t.Subject)
	case "deactivate":
		w.actions = w.undo(w.actions, t, func(string) bool { return true })
	case "stop":
		_, owner, _ := strings.Cut(t.Subject, " of ")
		w.components = w.undo(w.components, t, func(other string) bool {
			_, otherOwner, _ := strings.Cut(other, " of ")
			return otherOwner == owner
		})
	}
}

// undo takes the subject off a stack, on which none of its peers may be above it.
func (w *world) undo(stack []string, t driver.Trace, isPeer func(string) bool) []string {
	for i, subject := range slices.Backward(stack) {
		if subject == t.Subject {
			return slices.Delete(stack, i, i+1)
		}
		if !w.switched && isPeer(subject) {
			w.failf(Mirrored, "world %s undid %s before %s, which came after it", w.name, t.Subject, subject)
		}
	}
	w.failf(Mirrored, "world %s undid %s, which it had not set up", w.name, t.Subject)
	return stack
}
