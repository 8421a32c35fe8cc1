//go:build race

package cluster_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
)

// Proto.Actor's etcd provider has data races of its own, so the tests that start nodes get a process without the detector.
func TestNodesWithoutTheRaceDetector(t *testing.T) {
	testservers.Require(t)
	output, err := exec.CommandContext(t.Context(), "go", "test", "-race=false", "-count=1", "-timeout=5m", ".").CombinedOutput()
	require.NoError(t, err, "%s", output)
}
