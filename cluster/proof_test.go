//go:build linux && !race

package cluster_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
)

func TestProcessesThatFailLoseNoItemAndNoDurableReply(t *testing.T) {
	t.Parallel()
	testservers.Require(t)
	program := filepath.Join(t.TempDir(), "cluster")
	output, err := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", program, "../examples/cluster").CombinedOutput()
	require.NoError(t, err, "%s", output)

	proof := exec.CommandContext(t.Context(), program)
	proof.Cancel = func() error { return proof.Process.Signal(os.Interrupt) }
	proof.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	output, err = proof.CombinedOutput()
	t.Logf("\n%s", output)
	require.NoError(t, err)
	require.Contains(t, string(output), "12000 at the start, 12000 at the end")
	require.Regexp(t, `trades: [1-9]\d+ acknowledged as durable, 0 missing, 0 applied twice`, string(output))
}
