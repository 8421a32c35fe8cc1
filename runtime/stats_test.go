package runtime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/greenroom/greenroom/runtime"
)

func TestStatsAndMetricsCountWhatHappened(t *testing.T) {
	inLab(t, func(l *lab) {
		reader := sdk.NewManualReader()
		rt := l.start(func(c *runtime.Config) { c.MeterProvider = sdk.NewMeterProvider(sdk.WithReader(reader)) })
		w := l.open(rt, "w")
		l.join(w, "ana")
		require.Error(l, l.crash(w))
		l.view(w)
		time.Sleep(time.Second + time.Millisecond)
		l.save(w)

		stats, err := rt.Stats(l.ctx)
		require.NoError(l, err)
		assert.Equal(l, [4]uint64{1, 1, 20, 1}, [4]uint64{uint64(stats.Worlds), uint64(stats.Players), stats.Ticks, stats.Restarts})
		assert.GreaterOrEqual(l, stats.SavesCommitted, uint64(2))

		collect := func() map[string]int64 {
			var data metricdata.ResourceMetrics
			require.NoError(l, reader.Collect(l.ctx, &data))
			values := map[string]int64{}
			for _, m := range data.ScopeMetrics[0].Metrics {
				switch d := m.Data.(type) {
				case metricdata.Histogram[float64]:
					values[m.Name] = int64(d.DataPoints[0].Count)
				case metricdata.Gauge[int64]:
					values[m.Name] = d.DataPoints[0].Value
				case metricdata.Sum[int64]:
					values[m.Name] = d.DataPoints[0].Value
				}
			}
			return values
		}
		values := collect()
		assert.Subset(l, values, map[string]int64{
			"greenroom.tick.duration": 20, "greenroom.tick.lateness": 20, "greenroom.checkpoint.pause": 2, "greenroom.worlds": 1,
			"greenroom.experience.load.duration": 2, "greenroom.world.restarts": 1, "greenroom.commands.waiting": 0, "greenroom.saves.waiting": 0,
		})
		assert.Positive(l, values["greenroom.save.duration"])
		assert.Positive(l, values["greenroom.load.duration"])
		require.NoError(l, rt.Stop(l.ctx))
		assert.NotContains(l, collect(), "greenroom.worlds", "a stopped runtime is not read")
	})
}

func TestContentsShowsComponentsAndTheirStateOnRequest(t *testing.T) {
	inLab(t, func(l *lab) {
		rt := l.start()
		w := l.open(rt, "w", runtime.Stepped)
		l.join(w, "ana")
		contents, err := w.Contents(l.ctx)
		require.NoError(l, err)
		assert.Equal(l, runtime.Contents{Players: []string{"ana"}, Components: []runtime.ComponentInfo{{Name: "Vault", Version: 1, Active: true}}}, contents)

		require.NoError(l, w.Switch(l.ctx, "Bare"))
		contents, err = w.Contents(l.ctx)
		require.NoError(l, err)
		assert.False(l, contents.Components[0].Active)
		contents, err = rt.StoredContents(l.ctx, "w", l.save(w))
		require.NoError(l, err)
		assert.JSONEq(l, `{"Items": 100, "Noise": 0, "Notes": ["joined ana"]}`, string(contents.Components[0].State))
	})
}
