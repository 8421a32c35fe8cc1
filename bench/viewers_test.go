package bench

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/greenroom/greenroom/bench/clients"
	"github.com/greenroom/greenroom/internal/measure/benchherd"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

func TestClientsReportTheBytesOfTheirPatches(t *testing.T) {
	report, err := Run(t.Context(), Config{
		Workload: Clients, Target: Target{Dir: t.TempDir()}, Clients: 7, Worlds: 2, Rows: 1000, Active: 50, Sees: 20, Changed: 1,
		TickRate: 100, Duration: 2 * time.Second, Warmup: -1,
	})
	require.NoError(t, err)
	require.NoError(t, report.Check())
	var line bytes.Buffer
	require.NoError(t, report.WriteJSON(&line))
	var got struct {
		PatchBytes float64 `json:"patch_bytes"`
		Verified   bool
	}
	require.NoError(t, json.Unmarshal(line.Bytes(), &got))
	assert.True(t, got.Verified)
	// Every row moves. A change takes 9 bytes, and a row about 25 for a client that has fallen behind.
	assert.Greater(t, got.PatchBytes, 10*9.0)
	assert.Less(t, got.PatchBytes, 20*26.0)
}

func TestClientsRefuseWhatCannotBeMeasured(t *testing.T) {
	for want, cfg := range map[string]Config{
		"active is 1001": {Active: 1001}, "sees is 11": {Active: 10, Sees: 11}, "sends no patches": {Changed: -1}, "has no rate": {Rate: 5},
	} {
		cfg.Workload = Clients
		_, err := Run(t.Context(), cfg)
		assert.ErrorIs(t, err, saveload.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}

func TestAMirrorThatDiffersIsNotVerified(t *testing.T) {
	cfg, err := Config{Workload: Clients, Target: Target{Dir: t.TempDir()}, Clients: 1, Rows: 10}.settled()
	require.NoError(t, err)
	r := &run{Config: cfg}
	r.subject, err = newSubject(cfg.Target)
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.subject.remove(t.Context())) }()
	l := newViewerLoad(r)
	defer l.close()
	require.NoError(t, l.fill(t.Context()))
	require.NoError(t, l.verify(t.Context()))

	digests, err := runtime.Ask[[]benchherd.Digest](t.Context(), l.open[0], benchherd.Digests{})
	require.NoError(t, err)
	digests[0]++
	err = l.crowd.Verify([][]benchherd.Digest{digests}, time.Millisecond)
	assert.ErrorContains(t, err, "the mirror of client 0@world-0 differs")
}
