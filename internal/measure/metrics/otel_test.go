package metrics_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/greenroom/greenroom/internal/measure/metrics"
)

func TestRuntimesThatShareAProviderAddUp(t *testing.T) {
	reader := sdk.NewManualReader()
	provider := sdk.NewMeterProvider(sdk.WithReader(reader))
	start := func(worlds, commands, saves int, overloaded bool) *metrics.Metrics {
		m, err := metrics.New(provider, func(context.Context) metrics.Gauges {
			return metrics.Gauges{Worlds: worlds, NotSaving: worlds - 1, Commands: commands, Overloaded: overloaded}
		})
		require.NoError(t, err)
		m.SavesWaiting(saves)
		return m
	}
	expect := func(worlds, commands, saves, overloaded int64) {
		t.Helper()
		var data metricdata.ResourceMetrics
		require.NoError(t, reader.Collect(t.Context(), &data))
		got := map[string]int64{}
		for _, m := range data.ScopeMetrics[0].Metrics {
			switch d := m.Data.(type) {
			case metricdata.Sum[int64]:
				got[m.Name] = d.DataPoints[0].Value
			case metricdata.Gauge[int64]:
				got[m.Name] = d.DataPoints[0].Value
			}
		}
		assert.Equal(t, map[string]int64{
			"greenroom.worlds": worlds, "greenroom.commands.waiting": commands, "greenroom.saves.waiting": saves, "greenroom.overloaded": overloaded,
			"greenroom.worlds.not_saving": 1,
		}, got)
	}
	first := start(1, 10, 100, true)
	start(2, 20, 200, false)
	expect(3, 30, 300, 1)
	expect(3, 30, 300, 1) // readings do not pile up
	require.NoError(t, first.Close())
	expect(2, 20, 200, 0)
}
