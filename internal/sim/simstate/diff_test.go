package simstate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/sim/simstate"
)

func TestDiffNamesTheInnermostFields(t *testing.T) {
	type shop struct {
		Till  int
		Stock map[string]struct{ Left int }
		Queue []int
		Notes []string
	}
	encode := func(s shop) []byte {
		data, err := codec.Marshal(&s)
		require.NoError(t, err)
		return data
	}
	long := strings.Repeat("é", 80)
	before := encode(shop{1, map[string]struct{ Left int }{"axe": {2}, "bow": {1}}, []int{1, 2}, []string{long}})
	after := encode(shop{2, map[string]struct{ Left int }{"axe": {1}, "cap": {5}}, []int{2}, []string{long, long}})
	assert.Equal(t, `[Shop.Till 1 → 2 Shop.Stock[axe].Left 2 → 1 Shop.Stock[cap] = {"Left":5} Shop.Stock[bow] {"Left":1} is gone `+
		`Shop.Queue [1,2] → [2] Shop.Notes[1] = "`+strings.Repeat("é", 49)+`… (62 bytes more)]`, fmt.Sprint(simstate.Diff("Shop", before, after)))
	assert.Empty(t, simstate.Diff("Shop", before, before))
	assert.Equal(t, `[slot = "raw\xff"]`, fmt.Sprint(simstate.Diff("slot", nil, []byte("raw\xff"))))
}
