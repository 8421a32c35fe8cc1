package metrics

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

type instruments struct {
	tick, lateness, capture, save, load, experience metric.Float64Histogram
	restarts                                        metric.Int64Counter
	gauges                                          metric.Registration
}

func newInstruments(provider metric.MeterProvider, savesWaiting *atomic.Int64, depths Depths) (*instruments, error) {
	meter := provider.Meter("github.com/greenroom/greenroom")
	var errs []error
	seconds := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(1e-5, 1e-4, 5e-4, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 5, 30))
		errs = append(errs, err)
		return h
	}
	// Runtimes may share a provider. It adds up what they observe for an up-down counter, and would keep only the last value
	// of a true gauge. Prometheus shows either as a gauge.
	gauge := func(name, description string) metric.Int64ObservableUpDownCounter {
		g, err := meter.Int64ObservableUpDownCounter(name, metric.WithDescription(description))
		errs = append(errs, err)
		return g
	}
	in := &instruments{
		tick:       seconds("greenroom.tick.duration", "Time in one tick"),
		lateness:   seconds("greenroom.tick.lateness", "Time from when a tick was due to when it began"),
		capture:    seconds("greenroom.checkpoint.pause", "Time for which a checkpoint held its world up"),
		save:       seconds("greenroom.save.duration", "Time from accepting a save to answering it"),
		load:       seconds("greenroom.load.duration", "Time from accepting a load to answering it"),
		experience: seconds("greenroom.experience.load.duration", "Time to load or switch an experience"),
	}
	worlds := gauge("greenroom.worlds", "Open worlds")
	notSaving := gauge("greenroom.worlds.not_saving", "Open worlds whose last checkpoint has failed, or has not been confirmed after five seconds")
	commands := gauge("greenroom.commands.waiting", "Commands accepted and not yet answered")
	saves := gauge("greenroom.saves.waiting", "Saves accepted and not yet answered")
	overload := gauge("greenroom.overloaded", "Runtimes in which more ticks are due than the machine can run")
	var err error
	in.restarts, err = meter.Int64Counter("greenroom.world.restarts", metric.WithDescription("Restarts of failed worlds"))
	if err = errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	in.gauges, err = meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		now := depths(ctx)
		if now.Overloaded {
			o.ObserveInt64(overload, 1)
		} else {
			o.ObserveInt64(overload, 0)
		}
		o.ObserveInt64(worlds, int64(now.Worlds))
		o.ObserveInt64(notSaving, int64(now.NotSaving))
		o.ObserveInt64(commands, int64(now.Commands))
		o.ObserveInt64(saves, savesWaiting.Load())
		return nil
	}, worlds, notSaving, commands, saves, overload)
	return in, err
}

func record(h metric.Float64Histogram, took time.Duration, attrs ...attribute.KeyValue) {
	h.Record(context.Background(), took.Seconds(), metric.WithAttributes(attrs...))
}
