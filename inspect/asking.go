package inspect

import (
	"context"
	"errors"
	"sync"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

var (
	errNoAnswer   = errors.New("the world does not answer")
	errNotRunning = errors.New("the world is not running")
	errNotOpen    = errors.New("the world is not open here")
)

// openWorld is a world of this runtime, and how it stood a moment ago.
type openWorld struct {
	*runtime.World
	status runtime.Status
}

// lookUp returns nil if the world is not open here.
func (in *inspector) lookUp(ctx context.Context, name string) (*openWorld, error) {
	w, err := in.rt.Lookup(ctx, name)
	if errors.Is(err, saveload.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	status, err := w.Status(ctx)
	return &openWorld{w, status}, err
}

// ask puts a question to a world, which may be nil, and does not wait long for the answer.
func ask[Query, Answer any](
	ctx context.Context, in *inspector, w *openWorld, question func(*runtime.World, context.Context, Query) (Answer, error), query Query,
) (Answer, error) {
	var none Answer
	if w == nil {
		return none, errNotOpen
	}
	if w.status.Stuck || !in.unanswered.begin(&w.status) {
		return none, errNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, in.partTimeout)
	defer cancel()
	answer, err := question(w.World, ctx, query)
	if err != nil && ctx.Err() != nil {
		return none, errNoAnswer
	}
	in.unanswered.end(w.Name())
	if errors.Is(err, saveload.ErrNotFound) && errors.Is(err, runtime.ErrNotRun) {
		return none, errNotRunning
	}
	return answer, err
}

// unanswered keeps a page that is left open from filling the queue of a world that has stopped answering: a question
// stays there, and counts toward Limits.Commands, after its caller has given up.
type unanswered struct {
	mu      sync.Mutex
	askedAt map[string]uint64 // the world's tick
}

// begin reports whether the world may be asked: it has no question from here, or has moved since.
func (u *unanswered) begin(w *runtime.Status) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if tick, asked := u.askedAt[w.Name]; asked && tick == w.Tick && w.CommandsWaiting > 0 {
		return false
	}
	if u.askedAt == nil {
		u.askedAt = map[string]uint64{}
	}
	u.askedAt[w.Name] = w.Tick
	return true
}

func (u *unanswered) end(name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.askedAt, name)
}
