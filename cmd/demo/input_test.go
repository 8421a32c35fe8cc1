//go:build unix

package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertRefused starts a demo that must end with one line of error, and leave its folder as it was.
func assertRefused(t *testing.T, p *process, says string) {
	t.Helper()
	before := files(t, p.cmd.Dir)
	assert.Equal(t, 1, p.start().wait())
	assert.Regexp(t, `^demo: .*`+says+`.*\n$`, p.stderr.String())
	assert.Empty(t, p.stdout)
	assert.True(t, assert.ObjectsAreEqual(before, files(t, p.cmd.Dir)), "the folder has changed")
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, taken.Close()) }()
	fresh, used := t.TempDir(), t.TempDir()
	launch(t, used, "--for", "0s").succeed()
	for _, dir := range []string{fresh, used} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("mine"), 0o600))
		for args, says := range map[string]string{
			"--experience B_Minig":                                    `B_Minig.*did you mean "B_Mining"`,
			"--url L_Valley?Experience=B_Minig":                       `B_Minig.*did you mean "B_Mining"`,
			"--experience B_Minig --url L_Valley?Experience=B_Mining": "B_Minig",
			"--data notes.txt":                                        `notes\.txt.*is a file`,
			"--inspect " + taken.Addr().String():                      "--inspect.*in use",
		} {
			t.Run(args, func(t *testing.T) { assertRefused(t, prepare(t, dir, strings.Fields(args)...), says) })
		}
	}
}

func TestAnUnwritableFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "locked"), 0o555))
	for _, data := range []string{"locked", "locked/saves"} {
		p := prepare(t, dir, "--data", data)
		if os.Geteuid() == 0 {
			dropRoot(t, p)
		}
		assertRefused(t, p, "locked.*permission denied")
	}
}

// dropRoot runs a copy of the demo as nobody, since root can write anywhere.
func dropRoot(t *testing.T, p *process) {
	binary, err := os.ReadFile(p.cmd.Path)
	require.NoError(t, err)
	p.cmd.Path = filepath.Join(t.TempDir(), "demo")
	require.NoError(t, os.WriteFile(p.cmd.Path, binary, 0o755))
	require.NoError(t, os.Chmod(filepath.Dir(p.cmd.Dir), 0o755)) // the test's own folder, above each TempDir
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
}

func TestAFolderThatAnotherProcessHoldsIsRefused(t *testing.T) {
	dir := t.TempDir()
	holder := launch(t, dir, "--json", "--data", "saves", "--for", "1h")
	holder.await(3, "saved")
	// Frozen, so that any change to the folder is the second demo's.
	require.NoError(t, holder.cmd.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(holder.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	require.NoError(t, err)
	assertRefused(t, prepare(t, dir, "--data", "saves"), "saves.*(in use|another process)")

	require.NoError(t, holder.cmd.Process.Signal(syscall.SIGCONT))
	require.NoError(t, holder.cmd.Process.Signal(os.Interrupt))
	holder.succeed()
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	dir := t.TempDir()
	for args, says := range map[string]string{
		"--colour": "--colour", "dig": "dig", "--worlds 0": "--worlds", "--worlds many": "many", "--players -1": "--players",
		"--for 5": "--for", "--autosave -1s": "--autosave", "--data=": "--data", "--url": "--url", "completion tcsh": "tcsh",
	} {
		p := launch(t, dir, strings.Fields(args)...)
		assert.Equal(t, 2, p.wait(), args)
		assert.Regexp(t, "^demo: .*"+says+".*\nRun 'demo --help' for usage.\n$", p.stderr.String())
		assert.Empty(t, p.stdout, args)
	}
	assert.Len(t, files(t, dir), 1)
}

func TestAConnectionStringIsRefusedWithoutItsPassword(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{"postgres://u:s3cret@127.0.0.1/db", "user=g password='my s3cret'"} {
		for _, args := range [][]string{{"--for", "0s", "--data", text}, {text}, {"--worlds", text}} {
			p := launch(t, dir, args...)
			assert.Equal(t, 2, p.wait(), args)
			assert.NotContains(t, p.stderr.String(), "s3cret")
		}
	}
	assert.Len(t, files(t, dir), 1)
}

func TestHelpVersionAndCompletionRunNothing(t *testing.T) {
	dir := t.TempDir()
	for args, says := range map[string]string{
		"--help": "Examples:", "--version": "demo version ", "__complete --experience B": "B_Festival", "completion bash": "bash completion",
		"completion zsh": "#compdef demo", "completion fish": "fish completion", "completion powershell": "powershell completion",
	} {
		assert.Contains(t, strings.Join(launch(t, dir, strings.Fields(args)...).succeed().stdout, "\n"), says)
	}
	assert.Len(t, files(t, dir), 1)
}
