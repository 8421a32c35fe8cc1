package runtime

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// World is a handle to an open world. It stays valid while the world sleeps, restarts or switches, and until it closes.
type World struct {
	rt     *Runtime
	link   *messages.World
	copyOf string // the original's name, if this is a copy
}

// Name returns the world's name.
func (w *World) Name() string { return w.link.Name }

// Wait returns once the world has loaded for the first time, or with the reason why it could not, or has ended since.
func (w *World) Wait(ctx context.Context) error {
	_, err := w.link.Opened.Wait(ctx)
	if ended := w.link.Phase.Get().Ended; err == nil && errors.Is(ended, ErrFailed) {
		err = ended
	}
	return about(w.Name(), err)
}

// Assign gives a world that was opened with [AwaitAssignment] its experience. In a cluster it returns once that is in the
// world's first checkpoint, so that no move can lose it.
func (w *World) Assign(ctx context.Context, experience string) error {
	return tellWorld(ctx, w, &messages.Assign{Experience: experience})
}

// Switch moves the running world to the experience that url chooses, from the newest content. url is as for Open; with no
// map it keeps the world's, and an empty one keeps the experience too, to pick up a [Runtime.Reload].
//
// The new experience is prepared while the old one ticks. Players stay, and so do the features and components that both
// have. After an error the old one goes on. A checkpoint follows at once, in the background.
func (w *World) Switch(ctx context.Context, url string) error {
	var parsed experience.URL
	if url != "" {
		var err error
		if parsed, err = w.rt.readTravel(w.rt.cfg.Edition.Get().Content, w.Name(), url, true); err != nil {
			return about(w.Name(), err)
		}
	}
	return tellWorld(ctx, w, &messages.Switch{URL: parsed})
}

// SetFeature switches a game feature on, with those that it needs, or off. That is saved with the world, and lasts until a
// Switch to a URL. A feature that another active one needs cannot be switched off.
func (w *World) SetFeature(ctx context.Context, name string, on bool) error {
	return tellWorld(ctx, w, &messages.SetFeature{Name: name, On: on})
}

// Pause stops the world's clock. It still serves commands.
func (w *World) Pause(ctx context.Context) error { return w.setPaused(ctx, true) }

// Unpause restarts the clock of a paused world, without making up for the pause.
func (w *World) Unpause(ctx context.Context) error { return w.setPaused(ctx, false) }

func (w *World) setPaused(ctx context.Context, paused bool) error {
	return tellWorld(ctx, w, &messages.SetPaused{Paused: paused})
}

// SetPace changes what makes the world tick.
func (w *World) SetPace(ctx context.Context, pace Pace) error {
	var options messages.WorldOptions
	if err := pace.adjust(&options); err != nil {
		return err
	}
	return tellWorld(ctx, w, &messages.SetPace{Pace: options.Pace})
}

// Step runs ticks at full speed in a world that is [Stepped] or paused, and returns the number of the last.
func (w *World) Step(ctx context.Context, ticks int) (uint64, error) {
	if err := invalidUnless(ticks >= 0, "%d ticks", ticks); err != nil {
		return 0, worlderr.NotRun(err)
	}
	return askWorld(ctx, w, &messages.Step{Ticks: ticks})
}

// Save returns once the world's present state and its players' profiles are durable, with the checkpoint's revision. The
// world ticks on meanwhile. A checkpoint that fails is also tried again in the background.
func (w *World) Save(ctx context.Context) (uint64, error) {
	return askWorld(ctx, w, &messages.Save{})
}

// Forget removes a user from the world, runs the components' Forget hooks, and returns once that is durable. Erasing a user
// does this in every open world; call it for one that was closed at the time.
func (w *World) Forget(ctx context.Context, user string) error {
	if err := driver.CheckName("user", user); err != nil {
		return about(w.Name(), err)
	}
	return tellWorld(ctx, w, &messages.Forget{User: user})
}

// Close first delivers the world's commands to others, for up to Timeouts.Flush; the rest wait for its next opening. Then it
// takes the final checkpoint, releases the world and its players' profiles, and tears the experience down. If it
// returns nil, all of that is durable. Players keep their seats for the grace period of the next opening. While the store
// fails, the world goes on trying, also after ctx has ended.
func (w *World) Close(ctx context.Context) error {
	closed := w.link.Closed
	if peers := w.rt.cfg.Peers.Get(); peers != nil {
		closed = peers.CloseWorld(w.link)
	} else {
		w.link.Instance.Tell(messages.Close{World: w.link, Cause: ErrClosed})
	}
	_, err := closed.Await(ctx)
	return about(w.Name(), err)
}
