package inspect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/world/testyard"
	"github.com/greenroom/greenroom/runtime"
)

func TestALargeWorldIsListedOnceAndShowsHowManyRowsItHas(t *testing.T) {
	f := start(t, inspect.Options{ShowData: true}, func(c *runtime.Config) { *c = testyard.Config(c.Store) })
	testyard.Build(t.Context(), t, f.rt, "yard")
	require.Equal(t, []string{"yard"}, f.get("?view=stored").names())
	text := f.get(worldQuery("checkpoint", "yard")).text()
	require.Contains(t, text, "Table Parcels has 1500 rows, of which at most 1000 are shown.")
	require.Regexp(t, `revision \d+, \d\d[.\d]* KiB`, text)
}
