package runtime

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/messages"
)

// Stats sums a runtime up.
type Stats struct {
	// Worlds counts the open worlds, of which some may be Asleep, Failed or Stuck.
	Worlds, Asleep, Failed, Stuck int
	// NotSaving counts the worlds of which [Status.NotSaving] is true.
	NotSaving int
	Players   int
	// CommandsWaiting and SavesWaiting count what has been accepted and not yet answered.
	CommandsWaiting, SavesWaiting int
	// Ticks, LateTicks and SkippedTicks add up those of the open worlds.
	Ticks, LateTicks, SkippedTicks uint64
	// Overloaded is what [Runtime.Overloaded] says.
	Overloaded bool

	// The counts from here to Restarts run from Start, and cover checkpoints too. SavesWritten counts the store's
	// transactions, of which merged saves share one. SaveBytes and SaveTime add up those of SavesCommitted.
	SavesCommitted, SavesRefused, SavesUnknown uint64
	SavesWritten, SaveBytes                    uint64
	SaveTime                                   time.Duration
	Loads, LoadsFailed                         uint64
	Restarts                                   uint64

	// ContentVersion is the version of the newest content, Features are its game features, and Assets counts the loaded assets.
	ContentVersion string
	Features       []FeatureStatus
	Assets         int
}

// FeatureStatus is one game feature across all worlds.
type FeatureStatus struct {
	Name  string
	State experience.FeatureState
	// Worlds counts the worlds that use it.
	Worlds int
}

// Overloaded reports whether more ticks are due than the machine can run: for half a second or so, over a tenth of them
// have missed their period because no core was free. It costs next to nothing.
func (rt *Runtime) Overloaded() bool { return rt.engine.Overloaded() }

// Stats sums the runtime up, without holding any world up.
func (rt *Runtime) Stats(ctx context.Context) (Stats, error) {
	worlds, err := rt.openWorlds(ctx)
	if err != nil {
		return Stats{}, err
	}
	t := rt.cfg.Metrics.Totals()
	s := Stats{
		Overloaded: rt.Overloaded(), SavesWaiting: t.SavesWaiting, SavesCommitted: t.SavesCommitted, SavesRefused: t.SavesRefused,
		SavesUnknown: t.SavesUnknown, SavesWritten: t.SavesWritten, SaveBytes: t.SaveBytes, SaveTime: t.SaveTime,
		Loads: t.Loads, LoadsFailed: t.LoadsFailed, Restarts: t.Restarts,
	}
	now := rt.engine.Now()
	for w := range worlds.Open {
		s.add(w.Status(), now)
	}
	edition := rt.cfg.Edition.Get()
	if edition == nil {
		return s, nil
	}
	usage, err := call(ctx, rt, rt.tree.FeatureManager, "the use counts", func(ask messages.Ask[loading.Usage]) any { return &messages.CountUses{Ask: ask} })
	s.ContentVersion, s.Assets = edition.Content.Version(), usage.Assets
	for _, feature := range usage.Features {
		s.Features = append(s.Features, FeatureStatus(feature))
	}
	return s, err
}

func (s *Stats) add(w messages.Status, now time.Time) {
	s.Worlds++
	if notSaving(&w.Activity, now) {
		s.NotSaving++
	}
	s.Players, s.CommandsWaiting = s.Players+w.Players, s.CommandsWaiting+w.Commands
	s.Ticks, s.LateTicks, s.SkippedTicks = s.Ticks+w.Tick, s.LateTicks+w.Late, s.SkippedTicks+w.Skipped
	switch {
	case w.Asleep:
		s.Asleep++
	case w.Stuck:
		s.Stuck++
	case w.State == loading.Failed:
		s.Failed++
	}
}

func (rt *Runtime) depths(ctx context.Context) (g metrics.Gauges) {
	if !rt.started.Done() {
		return g
	}
	open, _ := rt.openWorlds(ctx) // a runtime that has stopped has none
	now := rt.engine.Now()
	for w := range open.Open {
		g.Worlds++
		g.Commands += int(w.Permits.Used())
		if activity := w.Activity.Get(); notSaving(&activity, now) {
			g.NotSaving++
		}
	}
	g.Overloaded = rt.Overloaded()
	return g
}
