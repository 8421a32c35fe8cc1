package gateway_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/gateway"
)

func TestTheJavaScriptClient(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil {
		const hint = "node is not on PATH; the test needs version 20.10 or later"
		if os.Getenv("GREENROOM_REQUIRE_BROWSER") == "1" {
			t.Fatal(hint)
		}
		t.Skip(hint)
	}
	s := serve(t, withLimits(gateway.Limits{Rate: 250}))
	const script = "client/test/client.test.js"
	_, err = os.ReadFile(script) // so that go test does not answer from its cache once the script has changed
	require.NoError(t, err)
	cmd := exec.CommandContext(s.ctx, node, "--experimental-websocket", script)
	cmd.Env = append(os.Environ(), "GATEWAY="+s.http.URL+"/play/")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
