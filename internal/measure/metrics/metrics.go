// Package metrics counts what a runtime does, for its Stats call and for the host's OpenTelemetry provider.
package metrics

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/greenroom/greenroom/saveload"
)

// Metrics is safe from any goroutine. A nil Metrics counts nothing.
type Metrics struct {
	otel *instruments // nil without a provider

	savesCommitted, savesRefused, savesUnknown atomic.Uint64
	savesWritten, saveBytes                    atomic.Uint64
	saveTime                                   atomic.Int64
	savesWaiting                               atomic.Int64
	loads, loadsFailed                         atomic.Uint64
	restarts                                   atomic.Uint64
}

// Totals are the counts since the runtime started.
type Totals struct {
	SavesCommitted, SavesRefused, SavesUnknown uint64
	SavesWritten, SaveBytes                    uint64
	SaveTime                                   time.Duration
	SavesWaiting                               int
	Loads, LoadsFailed                         uint64
	Restarts                                   uint64
}

// Gauges count the open worlds, those of them that are not saving, and the commands that wait for them.
type Gauges struct {
	Worlds, NotSaving, Commands int
	Overloaded                  bool
}

// Depths reads a runtime's gauges.
type Depths func(ctx context.Context) Gauges

// New returns metrics that also report through provider, unless it is nil.
func New(provider metric.MeterProvider, depths Depths) (*Metrics, error) {
	m := &Metrics{}
	if provider == nil {
		return m, nil
	}
	var err error
	m.otel, err = newInstruments(provider, &m.savesWaiting, depths)
	return m, err
}

// Close stops the provider from reading this runtime's gauges.
func (m *Metrics) Close() error {
	if m == nil || m.otel == nil {
		return nil
	}
	return m.otel.gauges.Unregister()
}

// Totals reads the counts.
func (m *Metrics) Totals() Totals {
	return Totals{
		SavesCommitted: m.savesCommitted.Load(), SavesRefused: m.savesRefused.Load(), SavesUnknown: m.savesUnknown.Load(),
		SavesWritten: m.savesWritten.Load(), SaveBytes: m.saveBytes.Load(),
		SaveTime: time.Duration(m.saveTime.Load()), SavesWaiting: int(m.savesWaiting.Load()),
		Loads: m.loads.Load(), LoadsFailed: m.loadsFailed.Load(), Restarts: m.restarts.Load(),
	}
}

// SaveEnded counts a save that was answered.
func (m *Metrics) SaveEnded(space saveload.Space, took time.Duration, bytes int, err error) {
	if m == nil {
		return
	}
	outcome := "committed"
	switch {
	case err == nil:
		m.savesCommitted.Add(1)
		m.saveBytes.Add(uint64(bytes))
		m.saveTime.Add(int64(took))
	case errors.Is(err, saveload.ErrOutcomeUnknown):
		outcome = "unknown"
		m.savesUnknown.Add(1)
	default:
		outcome = "refused"
		m.savesRefused.Add(1)
	}
	if m.otel != nil {
		record(m.otel.save, took, attribute.String("space", spaceNames[space]), attribute.String("outcome", outcome))
	}
}

var spaceNames = [...]string{saveload.SpaceSaves: "saves", saveload.SpaceWorlds: "worlds", saveload.SpaceProfiles: "profiles"}

// SaveWritten counts transactions that the store made durable.
func (m *Metrics) SaveWritten(txns int) {
	if m != nil {
		m.savesWritten.Add(uint64(txns))
	}
}

// SavesWaiting tracks the saves that were accepted and have not ended.
func (m *Metrics) SavesWaiting(delta int) {
	if m != nil {
		m.savesWaiting.Add(int64(delta))
	}
}

// LoadEnded counts a load that was answered.
func (m *Metrics) LoadEnded(took time.Duration, err error) {
	if m == nil {
		return
	}
	m.loads.Add(1)
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		m.loadsFailed.Add(1)
	}
	if m.otel != nil {
		record(m.otel.load, took, attribute.Bool("ok", err == nil))
	}
}

// ExperienceLoaded records how long a load or a switch took.
func (m *Metrics) ExperienceLoaded(took time.Duration, err error) {
	if m != nil && m.otel != nil {
		record(m.otel.experience, took, attribute.Bool("ok", err == nil))
	}
}

// TimesTicks reports whether anyone wants TickTimed, which costs a reading of the clock.
func (m *Metrics) TimesTicks() bool { return m != nil && m.otel != nil }

// TickTimed records how long a tick took and how late it began.
func (m *Metrics) TickTimed(took, late time.Duration) {
	m.otel.tick.Record(context.Background(), took.Seconds())
	m.otel.lateness.Record(context.Background(), late.Seconds())
}

// Captured records how long a checkpoint held its world up.
func (m *Metrics) Captured(took time.Duration) {
	if m != nil && m.otel != nil {
		record(m.otel.capture, took)
	}
}

// Restarted counts a world's restart.
func (m *Metrics) Restarted() {
	if m == nil {
		return
	}
	m.restarts.Add(1)
	if m.otel != nil {
		m.otel.restarts.Add(context.Background(), 1)
	}
}
