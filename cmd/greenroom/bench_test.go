package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
)

func runBench(t *testing.T, line string, more ...string) commandResult {
	return runCommand(t.Context(), "", append(strings.Fields("bench --for 100ms --clients 2 "+line), more...)...)
}

func TestBenchLeavesTheSlotsOfAStoreAlone(t *testing.T) {
	for name, open := range map[string]func(*testing.T) savesFixture{
		"folder":   newSavesFixture,
		"postgres": func(t *testing.T) savesFixture { return savesFixture{t, testservers.StartPostgres(t).URL} },
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			f.put("user-0", "save", "mine")
			before := f.ok("ls", "--json")
			result := runBench(t, "load --json --size 3 --store", f.dir, "--payloads", folderOf(t, map[string]string{"a.sav": "some bytes"}))
			require.Equal(t, exitOK, result.code, result.stderr)
			assert.Equal(t, []any{"load", "load"}, jsonColumn(t, result.stdout, "workload"))
			assert.Equal(t, []any{true, true}, jsonColumn(t, result.stdout, "verified"))
			assert.Contains(t, result.stderr, "measuring")
			benchDurable(t, f.dir)
			assert.Equal(t, before, f.ok("ls", "--json"))
		})
	}
}

func benchDurable(t *testing.T, store string) {
	result := runBench(t, "durable --json --rows 2000 --changed 0.05 --store", store)
	require.Equal(t, exitOK, result.code, result.stderr)
	assert.Equal(t, []any{true}, jsonColumn(t, result.stdout, "verified"))
	assert.Positive(t, jsonColumn(t, result.stdout, "written_bytes")[0])
}

func TestBenchDurableTakesAShareFromZeroToOne(t *testing.T) {
	benchDurable(t, "mem:")
	assert.Contains(t, runBench(t, "durable --store mem: --rows 10 --changed 0").stdout, "rows 10, changed 0,")
	for _, wrong := range []string{"--changed -0.1", "--changed 1.5", "--changed NaN", "--rows 0", "--rows 2000000000"} {
		assert.Equal(t, exitUsage, runBench(t, "durable --store mem: "+wrong).code, wrong)
	}
}

func TestBenchExitsWithOneWhenARequirementIsNotMet(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	assert.Equal(t, exitOK, runBench(t, "save --store mem: --require p99<1h").code)
	result := runBench(t, "save --store mem: --require p99<1h --require p50<1ns --count 2 --benchstat --html", page)
	assert.Equal(t, exitFailure, result.code)
	assert.Contains(t, result.stderr, "p50<1ns is not met")
	assert.Equal(t, 2, strings.Count(result.stdout, "\nBenchmark"))
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "<code>p50&lt;1ns</code> <b>is not met</b>")
}

type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestAnInterruptedBenchReportsTheRunsThatFinished(t *testing.T) {
	for finished := range 2 {
		ctx, interrupt := context.WithCancel(t.Context())
		var stdout, stderr strings.Builder
		progress := writerFunc(func(text string) {
			if stderr.WriteString(text); strings.Count(stderr.String(), "filling") > finished {
				interrupt()
			}
		})
		code := run(ctx, strings.Fields("bench save --for 100ms --clients 2 --store mem: --count 3 --json"), nil, &stdout, progress)
		interrupt()
		assert.Equal(t, exitFailure, code)
		assert.Contains(t, stderr.String(), "interrupted")
		assert.Len(t, jsonColumn(t, stdout.String(), "verified"), finished)
	}
}

func TestBenchRefusesBadInputBeforeItMeasures(t *testing.T) {
	for line, want := range map[string]string{
		"sve": `did you mean "save"?`, "save --size -1": "size is -1", "save --size 0": "more than 0", "save --require p99": "such as",
		"hot-slot --policy first": "unknown policy", "save --store redis://x": "redis:/", "drain --rate 5": "unknown flag",
		"save --json --benchstat": "benchstat",
	} {
		result := runBench(t, line)
		assert.Equal(t, exitUsage, result.code, line)
		assert.Contains(t, result.stderr, want, line)
	}
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for _, args := range [][]string{{"--payloads", file}, {"--payloads", t.TempDir()}, {"--store", file}, {"--html", filepath.Join(file, "r.html")}} {
		result := runBench(t, "save", args...)
		assert.Equal(t, exitFailure, result.code, args)
		assert.NotContains(t, result.stderr, "measuring")
	}
}
