package bench

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/greenroom/greenroom/saveload"
)

// meters passes some of the runtime's own timings, by the names of their instruments, to tallies.
type meters struct {
	noop.MeterProvider
	tallies map[string]*tally
}

func (m meters) Meter(string, ...metric.MeterOption) metric.Meter { return meter{tallies: m.tallies} }

type meter struct {
	noop.Meter
	tallies map[string]*tally
}

func (m meter) Float64Histogram(name string, _ ...metric.Float64HistogramOption) (metric.Float64Histogram, error) {
	if t := m.tallies[name]; t != nil {
		return timings{tally: t}, nil
	}
	return noop.Float64Histogram{}, nil
}

type timings struct {
	noop.Float64Histogram
	tally *tally
}

var errCheckpoint = errors.New("a checkpoint was not committed")

func (t timings) Record(_ context.Context, seconds float64, options ...metric.RecordOption) {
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
