package jsonfields_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec/jsonfields"
)

func TestEmbeddedTypesThatAreNotExportedAreListedAsJSONWritesThem(t *testing.T) {
	type (
		tagged  struct{ A int }
		pointed struct{ B int }
		plain   struct{ C int }
		skipped struct{ D int }
		number  int
		outer   struct {
			tagged   `json:"tagged"`
			*pointed `json:"pointed"`
			plain
			skipped `json:"-"`
			number  `json:"number"`
		}
	)
	data, err := json.Marshal(outer{tagged{1}, &pointed{2}, plain{3}, skipped{4}, 5})
	require.NoError(t, err)
	var written map[string]any
	require.NoError(t, json.Unmarshal(data, &written))
	var names []string
	for _, f := range jsonfields.Of(reflect.TypeFor[outer]()) {
		names = append(names, f.Name)
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(written)), names)
}
