package gateway

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

// statusInterval is how often a world's status is read without a notice, which only a world on this node gives.
const statusInterval = time.Second

// experiences tells each connection of the changes to its world's experience. A world costs one goroutine, however many
// connections follow it.
type experiences struct {
	notices *runtime.Watcher
	running sync.WaitGroup

	mu       sync.Mutex
	worlds   map[string]*followedWorld
	followed map[*connection]*followedWorld
}

// followedWorld is guarded by experiences.mu.
type followedWorld struct {
	handle    *runtime.World // the newest, since an older one may be of an earlier opening
	followers map[*connection]struct{}
	last      *Experience // nil until the status has been read
	changed   chan struct{}
	stop      context.CancelFunc
}

func watchExperiences(rt *runtime.Runtime) *experiences {
	e := &experiences{notices: rt.Watch(), worlds: map[string]*followedWorld{}, followed: map[*connection]*followedWorld{}}
	e.running.Go(e.readNotices)
	return e
}

// close is for when no connection is left.
func (e *experiences) close() {
	e.notices.Close()
	e.running.Wait()
}

func (e *experiences) readNotices() {
	for {
		notice, err := e.notices.Next(context.Background())
		if err != nil {
			return
		}
		if notice.Kind == runtime.NoticeSaved {
			continue
		}
		e.mu.Lock()
		if w := e.worlds[notice.World]; w != nil {
			w.readAgain()
		}
		e.mu.Unlock()
	}
}

func (w *followedWorld) readAgain() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// follow moves a connection to a world, from the one that it followed before.
func (e *experiences) follow(c *connection, handle *runtime.World) {
	e.forget(c)
	e.mu.Lock()
	defer e.mu.Unlock()
	w := e.worlds[handle.Name()]
	if w == nil {
		ctx, stop := context.WithCancel(context.Background())
		w = &followedWorld{followers: map[*connection]struct{}{}, changed: make(chan struct{}, 1), stop: stop}
		e.worlds[handle.Name()] = w
		e.running.Go(func() { e.readStatus(ctx, w) })
	}
	w.handle, w.followers[c], e.followed[c] = handle, struct{}{}, w
	if w.last != nil {
		c.outbox.push(outgoing{Type: typeExperience, Experience: w.last})
	}
	w.readAgain()
}

func (e *experiences) forget(c *connection) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w := e.followed[c]
	if w == nil {
		return
	}
	delete(e.followed, c)
	delete(w.followers, c)
	if len(w.followers) == 0 {
		w.stop()
		delete(e.worlds, w.handle.Name())
	}
}

func (e *experiences) readStatus(ctx context.Context, w *followedWorld) {
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		case <-ticker.C:
		}
		e.mu.Lock()
		handle := w.handle
		e.mu.Unlock()
		// If the world has ended, each connection learns that from its own player.
		if status, err := handle.Status(ctx); err == nil {
			e.publish(w, experienceOf(&status))
		}
	}
}

func experienceOf(s *runtime.Status) *Experience {
	return &Experience{
		World: s.Name, Name: s.Experience, State: s.State.String(), Switching: s.Switching, Asleep: s.Asleep,
		Done: s.Done, Total: s.Total, Features: append([]string{}, s.Features...),
	}
}

func (e *experiences) publish(w *followedWorld, now *Experience) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if reflect.DeepEqual(w.last, now) {
		return
	}
	w.last = now
	for c := range w.followers {
		c.outbox.push(outgoing{Type: typeExperience, Experience: now})
	}
}
