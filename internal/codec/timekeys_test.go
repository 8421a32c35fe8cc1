package codec_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/world"
)

func TestALocalTimeIsTheSameKeyAfterALoad(t *testing.T) {
	defer func(local *time.Location) { time.Local = local }(time.Local)
	for _, name := range []string{"Europe/London", "Europe/Lisbon", "Europe/Berlin", "Etc/GMT+5"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		time.Local = zone
		for _, month := range []time.Month{time.January, time.July} {
			key := time.Date(2026, month, 2, 0, 0, 0, 0, time.Local)
			assert.Equal(t, 1, roundTrip(t, map[time.Time]int{key: 1})[key], "%s in %v", name, month)
		}
	}
}

func TestTheErrorForTimesThatAreSavedAlikeNamesRemediesThatWork(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	key := time.Date(2026, 3, 28, 0, 0, 0, 0, zone)
	loaded := roundTrip(t, key)
	type visit struct{ Days [1]time.Time }
	for _, twice := range []any{map[time.Time]int{key: 1, loaded: 1}, map[visit]int{{[1]time.Time{key}}: 1, {[1]time.Time{loaded}}: 1}} {
		_, err = codec.Marshal(twice)
		require.ErrorContains(t, err, "two keys are both saved as")
		assert.ErrorContains(t, err, "use t.UTC() or t.Unix() as the key, or use a world.Table")
	}

	now := time.Now()
	for _, at := range []time.Time{key, now} {
		assert.Equal(t, 1, roundTrip(t, map[time.Time]int{at.UTC(): 1})[at.UTC()])
		var table world.Table[time.Time, int]
		table.Set(at, 1)
		table = roundTrip(t, table)
		table.Set(at, 2)
		assert.Equal(t, 1, table.Len())
	}
}
