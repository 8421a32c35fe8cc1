//go:build !race

package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
)

func TestAnAssignmentOutlivesANodeThatTookNoCheckpoint(t *testing.T) {
	s := newSite(t)
	a, b := s.pair(shortLease)
	b.store.shut(t)
	w := must(a.OpenAsync(s.ctx, s.nameOn(b), "", runtime.AwaitAssignment(patience)))
	require.NoError(t, w.Assign(s.ctx, "B_Other"))
	b.cutOff(t)
	require.NoError(t, w.Wait(s.ctx))
	assert.Equal(t, "B_Other", must(w.Status(s.ctx)).Experience)
}
