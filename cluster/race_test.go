package cluster_test

import (
	"os/exec"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
)

// loggerUnwatched is the -gcflags that keeps the race detector out of gRPC's global logger, and of nothing else.
// Proto.Actor replaces that logger, without a lock, whenever a node starts, while the process's other nodes read it.
const loggerUnwatched = "google.golang.org/grpc/grpclog/...=-race=false -l"

func detectorWatchesTheLogger() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) &&
		!slices.Contains(build.Settings, debug.BuildSetting{Key: "-gcflags", Value: loggerUnwatched})
}

// A plain `go test -race` runs the tests that start nodes in a second build, which has the flag. CI gives the flag itself.
func TestNodesUnderTheRaceDetector(t *testing.T) {
	if !detectorWatchesTheLogger() {
		t.Skip("this build runs them itself")
	}
	testservers.Require(t)
	output, err := exec.CommandContext(t.Context(), "go", "test", "-race", "-gcflags", loggerUnwatched, "-count=1", "-timeout=8m", ".").CombinedOutput()
	require.NoError(t, err, "%s", output)
}
