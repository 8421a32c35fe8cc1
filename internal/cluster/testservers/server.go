// Package testservers starts real PostgreSQL, PgBouncer and etcd servers for tests, on free loopback ports and in temporary
// folders, and stops them when the test ends. A test is skipped if the program is not installed, unless
// GREENROOM_REQUIRE_SERVERS=1 makes that a failure.
package testservers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// find returns the program on PATH, or else the last match of the patterns.
func find(t testing.TB, program, debianPackage string, patterns ...string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(pattern); len(paths) > 0 {
			return slices.Max(paths)
		}
	}
	hint := fmt.Sprintf("%s is not installed: run `apt-get install %s`, or put any build of it on PATH", program, debianPackage)
	if os.Getenv("GREENROOM_REQUIRE_SERVERS") == "1" {
		t.Fatal(hint)
	}
	t.Skip(hint)
	return ""
}

// Require skips a test that runs a program which starts both servers itself, unless they are installed.
func Require(t testing.TB) {
	t.Helper()
	findInitdb(t)
	findEtcd(t)
}

func findEtcd(t testing.TB) string {
	t.Helper()
	return find(t, "etcd", "etcd-server")
}

func findInitdb(t testing.TB) string {
	t.Helper()
	return find(t, "initdb", "postgresql", "/usr/lib/postgresql/*/bin/initdb")
}

// Server is a server process. Its methods must be called by the goroutine that runs the test.
type Server struct {
	t       testing.TB
	dir     string
	command func() *exec.Cmd
	ready   func() bool
	// The signals for an orderly end, and for one like a crash.
	stop, kill os.Signal

	process *os.Process // nil while stopped
	exited  chan struct{}
}

func newServer(t testing.TB) *Server {
	dir, err := os.MkdirTemp("", "greenroom-server") //nolint:usetesting // another user must be able to reach it
	require.NoError(t, err)
	s := &Server{t: t, dir: dir, stop: os.Interrupt, kill: os.Kill}
	t.Cleanup(func() {
		s.Kill()
		require.NoError(t, os.RemoveAll(dir))
	})
	return s
}

// Start starts a stopped server again, with its address and its data, and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	s.launch()
	s.awaitReady()
}

func (s *Server) logPath() string { return filepath.Join(s.dir, "log") }

func (s *Server) launch() {
	s.t.Helper()
	require.Nil(s.t, s.process, "the server is running")
	log, err := os.Create(s.logPath())
	require.NoError(s.t, err)
	cmd, exited := s.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(s.t, errors.Join(cmd.Start(), log.Close()))
	s.process, s.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the log says more
	}()
}

func (s *Server) awaitReady() {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !s.ready(); {
		select {
		case <-time.After(10 * time.Millisecond):
			if time.Now().Before(deadline) {
				continue
			}
		case <-s.exited:
		}
		text, _ := os.ReadFile(s.logPath())
		s.t.Fatalf("%s did not start:\n%s", s.command().Path, text)
	}
}

// Stop shuts the server down in good order, cutting off its clients.
func (s *Server) Stop() { s.end(s.stop) }

// Kill ends the server as a crash would, so that it must recover when it starts again.
func (s *Server) Kill() { s.end(s.kill) }

// Restart stops the server if it is running, and starts it.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

func (s *Server) end(signal os.Signal) {
	if s.process == nil {
		return
	}
	if s.process.Signal(signal) == nil {
		select {
		case <-s.exited:
		case <-time.After(patience):
		}
	}
	_ = s.process.Kill() // usually it has gone
	<-s.exited
	s.process = nil
}
