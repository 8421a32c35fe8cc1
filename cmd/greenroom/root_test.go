package main

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

// actAsCommand, in the environment, makes the test binary the command itself.
const actAsCommand = "GREENROOM_TEST_ACT_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		main()
	}
	goleak.VerifyTestMain(m)
}

func TestWrongUsageExitsWithTwoAndSaysWhy(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"":                              "name a command",
		"sves":                          `did you mean "saves"?`,
		"saves":                         "name a command: backup",
		"saves verfy --store mem:":      `did you mean "verify"?`,
		"saves ls":                      "--store",
		"saves ls --store mem: --bogus": "unknown flag",
		"saves ls --space moons":        "saves, worlds, profiles",
		"saves put ana --store mem:":    "expected USER NAME FILE, but got 1 argument",
		"saves get a b --space worlds":  "expected WORLD",
		"saves restore a b":             "--revision",
		"saves put a b - --schema s":    "schema-version",
		"saves ls a --space worlds":     "worlds have no user",
		"completion dos":                "unknown command",

		"saves ls --space profiles --prefix a --store mem:":         "profiles have no name",
		"saves export out --space profiles --prefix a --store mem:": "profiles have no name",
		"saves export out --space worlds --user a --store mem:":     "worlds have no user",
	} {
		result := runCommand(t.Context(), "", strings.Fields(line)...)
		assert.Equal(t, exitUsage, result.code, line)
		assert.Contains(t, result.stderr, want, line)
		assert.Contains(t, result.stderr, "--help", line)
		assert.Empty(t, result.stdout, line)
	}
}

func TestHelpVersionAndCompletionGoToStandardOutput(t *testing.T) {
	for line, want := range map[string]string{
		"--help":                        "Examples:",
		"help saves":                    "Examples:",
		"--version":                     "greenroom version ",
		"completion bash":               "__greenroom",
		"__complete saves ls --space w": "worlds",
	} {
		result := runCommand(t.Context(), "", strings.Fields(line)...)
		assert.Equal(t, exitOK, result.code, line)
		assert.Contains(t, result.stdout, want, line)
	}
	for _, verb := range newSavesCommand().Commands() {
		assert.Contains(t, verb.Example, "greenroom saves "+verb.Name())
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	cmd := &cobra.Command{Use: "faulty", RunE: func(*cobra.Command, []string) error { panic("oops") }}
	prepare(cmd, new(bool))
	assert.EqualError(t, cmd.RunE(cmd, nil), "internal error in faulty: oops")
}

func TestAnInterruptedCommandSaysSoAndWritesNothing(t *testing.T) {
	f := newSavesFixture(t)
	f.put("ana", "slot", "one")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result := runCommand(ctx, "two", "saves", "put", "ana", "slot", "-", "--store", f.dir)
	assert.Equal(t, exitFailure, result.code)
	assert.Contains(t, result.stderr, "interrupted")
	assert.Equal(t, "one", f.ok("get", "ana", "slot"))
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	stdin, typed := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	t.Cleanup(func() { assert.NoError(t, typed.Close()) })
	go func() {
		_, _ = typed.Write([]byte("half a save"))
		interrupt()
	}()
	dir := vacantPath(t)
	assert.Equal(t, exitFailure, run(ctx, []string{"saves", "put", "a", "b", "-", "--store", dir}, stdin, io.Discard, io.Discard))
	assert.NoDirExists(t, dir)
}
