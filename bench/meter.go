package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/greenroom/greenroom/saveload"
)

const latenessMetric = "greenroom.tick.lateness"

// meters passes some of the runtime's own timings, by the names of their instruments, to tallies.
type meters struct {
	noop.MeterProvider
	tallies   map[string]*tally
	oneTickIn int // so many has its lateness tallied
}

func (m meters) Meter(string, ...metric.MeterOption) metric.Meter { return meter{of: m} }

type meter struct {
	noop.Meter
	of meters
}

func (m meter) Float64Histogram(name string, _ ...metric.Float64HistogramOption) (metric.Float64Histogram, error) {
	switch t := m.of.tallies[name]; {
	case t == nil:
		return noop.Float64Histogram{}, nil
	case name == latenessMetric:
		return timings{tally: t, oneIn: m.of.oneTickIn}, nil
	default:
		return timings{tally: t, oneIn: 1}, nil
	}
}

type timings struct {
	noop.Float64Histogram
	tally *tally
	oneIn int
}

var errCheckpoint = errors.New("a checkpoint was not committed")

func (t timings) Record(_ context.Context, seconds float64, options ...metric.RecordOption) {
	if t.oneIn > 1 && rand.IntN(t.oneIn) != 0 {
		return
	}
	var err error
	if len(options) > 0 {
		attributes := metric.NewRecordConfig(options).Attributes()
		if space, ok := attributes.Value("space"); ok && space.AsString() != "worlds" {
			return
		}
		switch outcome, _ := attributes.Value("outcome"); outcome.AsString() {
		case "refused":
			err = errCheckpoint // checkpoints meet no policy and no limit, so the store has failed
		case "unknown":
			err = errors.Join(errCheckpoint, saveload.ErrOutcomeUnknown)
		}
	}
	t.tally.add(err, time.Duration(seconds*float64(time.Second)))
}
