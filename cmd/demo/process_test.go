//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// asDemo makes the test binary be the demo.
const asDemo = "GREENROOM_TEST_AS_DEMO"

func TestMain(m *testing.M) {
	if os.Getenv(asDemo) != "" {
		main()
	}
	goleak.VerifyTestMain(m)
}

// line is the JSON that scripts rely on, spelled apart from the type that writes it.
type line struct {
	Event, World, Experience, Source string
	Tick, Revision                   uint64
	Produced, InMine, InPurses       int
}

type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	out    *bufio.Scanner
	stdout []string // as far as it has been read
	stderr transcript
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// prepare returns a demo that has yet to start. It is killed after a minute, or when the test ends.
func prepare(t *testing.T, dir string, args ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	p := &process{t: t, cmd: exec.CommandContext(ctx, self, args...)}
	p.cmd.Dir, p.cmd.Stderr = dir, &p.stderr
	p.cmd.Env = append(os.Environ(), asDemo+"=1", "GORACE=atexit_sleep_ms=0")
	return p
}

func (p *process) start() *process {
	stdout, err := p.cmd.StdoutPipe()
	require.NoError(p.t, err)
	p.out = bufio.NewScanner(stdout)
	require.NoError(p.t, p.cmd.Start())
	p.t.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

func launch(t *testing.T, dir string, args ...string) *process {
	return prepare(t, dir, args...).start()
}

// await reads up to the nth event of a kind from here.
func (p *process) await(n int, event string) {
	for n > 0 {
		require.True(p.t, p.out.Scan(), "the demo ended before %q: %s", event, &p.stderr)
		p.stdout = append(p.stdout, p.out.Text())
		if p.parse(p.out.Text()).Event == event {
			n--
		}
	}
}

func (p *process) wait() (exitCode int) {
	for p.out.Scan() {
		p.stdout = append(p.stdout, p.out.Text())
	}
	_ = p.cmd.Wait() // the exit code says it all
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) succeed() *process {
	p.t.Helper()
	require.Zero(p.t, p.wait(), "%s", &p.stderr)
	return p
}

func (p *process) parse(text string) (l line) {
	require.NoError(p.t, json.Unmarshal([]byte(text), &l), text)
	return l
}

// last returns each world's last event of a kind.
func (p *process) last(event string) map[string]line {
	lines := map[string]line{}
	for _, text := range p.stdout {
		if l := p.parse(text); l.Event == event {
			lines[l.World] = l
		}
	}
	return lines
}

func (p *process) assertOreIsConserved(worlds int) {
	p.t.Helper()
	audits := p.last("audit")
	assert.Len(p.t, audits, worlds)
	for world, audit := range audits {
		assert.Equal(p.t, audit.Produced, audit.InMine+audit.InPurses, world)
	}
}

// files returns all that is under a folder, by path.
func files(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		found[path] = string(data)
		return err
	}))
	return found
}
