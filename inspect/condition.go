package inspect

import (
	"fmt"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

const (
	// slowRead is how long a world may wait for its claim and checkpoint before it is in trouble. Taking a world over from a
	// runtime that has crashed takes five seconds by default.
	slowRead = 10 * time.Second
	// recentRestart is for how long a world that runs again is still marked, so that one which keeps crashing does not look well.
	recentRestart = 5 * time.Minute
)

// tone is the class that colours a condition.
type tone string

const (
	bad  tone = "bad" // the world is in trouble
	busy tone = "busy"
	idle tone = "idle"
	good tone = "good"
)

// condition is a world's state in a word or two.
type condition struct {
	Label  string
	Tone   tone
	Detail string
}

// troublesOf returns all that is wrong with a world, the worst first.
func troublesOf(w *runtime.Status) (troubles []condition) {
	add := func(label, detail string) { troubles = append(troubles, condition{label, bad, detail}) }
	if w.Stuck {
		add("Stuck", "a call into game code has not returned")
	}
	if w.Err != nil && w.State == runtime.Failed {
		add("Failed", w.Err.Error())
	} else if w.Err != nil {
		add("Restarting", w.Err.Error())
	}
	if w.SaveErr != nil {
		add("Not saving", w.SaveErr.Error())
	} else if w.NotSaving {
		add("Not saving", "the store has not confirmed a checkpoint for "+span(time.Since(w.SavingSince)))
	}
	if !w.ReadingSince.IsZero() && time.Since(w.ReadingSince) >= slowRead {
		add("Not loading", "it has waited for its claim and checkpoint for "+span(time.Since(w.ReadingSince)))
	}
	if w.OutboxErr != nil {
		add("Not delivering", w.OutboxErr.Error())
	}
	if w.AlarmErr != nil {
		add("Alarm failing", w.AlarmErr.Error())
	}
	return troubles
}

func conditionOf(w *runtime.Status) condition {
	switch troubles := troublesOf(w); {
	case len(troubles) > 0:
		return troubles[0]
	case w.Asleep:
		return condition{"Asleep", idle, ""}
	case w.Switching:
		return condition{"Switching: " + w.State.String(), busy, waitingFor(w.Progress)}
	case w.State != runtime.Loaded:
		return condition{w.State.String(), busy, waitingFor(w.Progress)}
	case len(w.LastRestarts) > 0 && time.Since(w.LastRestarts[0].At) < recentRestart:
		return condition{"Restarted", busy, age(w.LastRestarts[0].At) + ": " + w.LastRestarts[0].Cause}
	case w.Paused:
		return condition{"Paused", idle, ""}
	}
	return condition{"Loaded", good, ""}
}

func waitingFor(p runtime.Progress) string {
	switch {
	case p.Waiting == "":
		return ""
	case p.Total == 0:
		return "waits for " + p.Waiting
	}
	return fmt.Sprintf("waits for %s (%d of %d done)", p.Waiting, p.Done, p.Total)
}
