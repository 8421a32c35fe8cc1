package inspect

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

const (
	// partTimeout bounds each part of a world's page that can hang while the rest is still worth showing.
	partTimeout     = 400 * time.Millisecond
	maxPlayersShown = 200
)

var errNoAnswer = errors.New("the world does not answer")

type worldView struct {
	Name         string
	Status       *runtime.Status // nil unless the world is open
	Timeline     []stage
	Contents     contents
	ContentsErr  error
	Revisions    []saveload.Info
	RevisionsErr error
}

// contents is runtime.Contents with a bounded list of players.
type contents struct {
	runtime.Contents
	MorePlayers int
}

func shorten(c runtime.Contents) contents {
	more := max(0, len(c.Players)-maxPlayersShown)
	c.Players = c.Players[:len(c.Players)-more]
	return contents{c, more}
}

func (in *inspector) world(ctx context.Context, name string) (page, error) {
	v := worldView{Name: name}
	w, err := in.rt.Lookup(ctx, name)
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		return page{}, err
	}
	forRevisions := ctx
	if w != nil {
		status, err := w.Status(ctx)
		if err != nil {
			return page{}, err
		}
		v.Status, v.Timeline = &status, timelineOf(status.Timeline, time.Now())
		v.Contents, v.ContentsErr = in.contents(ctx, w, &status)
		var cancel context.CancelFunc
		forRevisions, cancel = context.WithTimeout(ctx, partTimeout)
		defer cancel()
	}
	v.Revisions, err = in.rt.Revisions(forRevisions, name)
	switch {
	case err != nil && w == nil:
		return page{}, err
	case !errors.Is(err, saveload.ErrNotFound):
		v.RevisionsErr = err
	}
	return page{template: "world", Title: name, Tab: "worlds", Live: true, Data: v}, nil
}

func (in *inspector) contents(ctx context.Context, w *runtime.World, status *runtime.Status) (contents, error) {
	if status.Stuck || !in.unanswered.begin(status) {
		return contents{}, errNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	c, err := w.Contents(ctx)
	if err != nil && ctx.Err() != nil {
		return contents{}, errNoAnswer
	}
	in.unanswered.end(status.Name)
	return shorten(c), err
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

// stage is one bar of a load's timeline. Left and Width are in percent.
type stage struct {
	runtime.Mark
	Took        time.Duration
	Final       bool
	Left, Width float64
}

func timelineOf(marks []runtime.Mark, now time.Time) []stage {
	stages := make([]stage, len(marks))
	var total time.Duration
	for i, mark := range marks {
		s := stage{Mark: mark}
		switch {
		case mark.State == runtime.Loaded || mark.State == runtime.Failed || mark.State == runtime.Unloaded:
			s.Final = true // the time spent there is no part of a load
		case i+1 < len(marks):
			s.Took = marks[i+1].At.Sub(mark.At)
		default:
			s.Took = now.Sub(mark.At)
		}
		stages[i], total = s, total+s.Took
	}
	left := 0.0
	for i := range stages {
		width := 99 * float64(stages[i].Took) / float64(max(1, total))
		stages[i].Left, stages[i].Width, left = left, max(1, width), left+width
	}
	return stages
}
