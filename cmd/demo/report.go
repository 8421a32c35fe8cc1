package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// report writes results to standard output, as text or JSON, and progress to standard error.
type report struct {
	mu                sync.Mutex
	results, progress io.Writer
	json              bool
}

type event struct {
	Event      string  `json:"event"`
	World      string  `json:"world,omitempty"`
	Slot       string  `json:"slot,omitempty"`
	Experience string  `json:"experience,omitempty"`
	Source     string  `json:"source,omitempty"`
	Tick       *uint64 `json:"tick,omitempty"`
	Revision   uint64  `json:"revision,omitempty"`
	Error      string  `json:"error,omitempty"`
	Same       *bool   `json:"same,omitempty"`
	Gaps       *int    `json:"gaps,omitempty"`
	Skipped    *int    `json:"skipped,omitempty"`
	*Books
}

func newReport(results, progress io.Writer, asJSON bool) *report {
	return &report{results: results, progress: progress, json: asJSON}
}

// follow reports until the runtime has stopped, so the final saves too.
func (r *report) follow(watcher *runtime.Watcher) {
	states := map[string]runtime.LoadState{}
	for {
		n, err := watcher.Next(context.Background())
		if err != nil {
			return
		}
		switch e := (event{Event: n.Kind.String(), World: n.World, Tick: &n.Tick}); n.Kind {
		case runtime.NoticeProgress:
			if states[n.World] != n.State {
				states[n.World] = n.State
				r.note("%s: %v", n.World, n.State)
			}
		case runtime.NoticeLoaded, runtime.NoticeSwitched:
			e.Experience, e.Source = n.Experience, string(n.Source)
			r.result(e, "%s: %v %s (source: %s) at tick %d", n.World, n.Kind, n.Experience, n.Source, n.Tick)
		case runtime.NoticeSaved:
			e.Revision = n.Revision
			r.result(e, "%s: saved tick %d as revision %d", n.World, n.Tick, n.Revision)
		case runtime.NoticeSaveFailed, runtime.NoticeFailed:
			r.note("%s: %v: %v", n.World, n.Kind, n.Err)
		}
	}
}

func (r *report) savedTwice(slot saveload.Slot, revision uint64, refusal error) {
	r.result(event{Event: "refused", Slot: slot.String(), Error: refusal.Error()}, "a second save was refused: %v", refusal)
	r.result(event{Event: "completed", Slot: slot.String(), Revision: revision}, "the first save to %v completed as revision %d", slot, revision)
}

func (r *report) audited(world string, b Books) {
	r.result(event{Event: "audit", World: world, Books: &b}, "%s: %d ore produced, %d in the mine, %d in purses", world, b.Produced, b.InMine, b.InPurses)
}

func (r *report) result(e event, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := fmt.Appendf(nil, format, args...)
	if r.json {
		line, _ = json.Marshal(e) // strings and numbers always encode
	}
	fmt.Fprintf(r.results, "%s\n", line)
}

func (r *report) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(r.progress, format+"\n", args...)
}
