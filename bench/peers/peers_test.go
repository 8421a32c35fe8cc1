package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	runAsVictim()
	goleak.VerifyTestMain(m)
}

func TestEveryRowRunsAndEveryRivalReadsItsDataBack(t *testing.T) {
	dir, page := t.TempDir(), filepath.Join(t.TempDir(), "report.html")
	var stdout, stderr strings.Builder
	code := run(t.Context(), []string{"all", "--dir", dir, "--for", "60ms", "--runs", "1", "--shrink", "200", "--html", page}, &stdout, &stderr)
	require.Equal(t, 0, code, stderr.String())

	parts := strings.Split(stdout.String(), "\n== ")[1:]
	require.Len(t, parts, len(rows))
	for i, part := range parts {
		assert.Regexp(t, `(?m)(met|MISSED|^rate / .* [\d.e+]+)$`, part, rows[i].name)
	}
	for _, r := range rivals {
		assert.Regexp(t, `(?m)^save +`+r.label+`.* yes$`, parts[0])
	}
	assert.FileExists(t, page)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	for line, want := range map[string]string{"sve": "unknown row", "--rivals redis": "unknown rival", "--runs 0": "at least 1", "--bogus": "unknown flag"} {
		var stdout, stderr strings.Builder
		assert.Equal(t, 2, run(t.Context(), strings.Fields(line), &stdout, &stderr), line)
		assert.Contains(t, stderr.String(), want)
	}
}
