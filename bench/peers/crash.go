package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/greenroom/greenroom/internal/measure/benchbank"
	"github.com/greenroom/greenroom/runtime"
)

// victimVariable holds a victim in JSON. It turns this program into the process that is killed.
const victimVariable = "GREENROOM_PEERS_VICTIM"

// victim is a process that runs a world of accounts until it is killed.
type victim struct {
	Dir      string
	Rows     int
	Duration time.Duration
}

// runAsVictim does not return if the process is one. That ends by itself if its parent does.
func runAsVictim() {
	settings := os.Getenv(victimVariable)
	if settings == "" {
		return
	}
	var v victim
	err := json.Unmarshal([]byte(settings), &v)
	if err == nil {
		err = v.run(context.Background())
	}
	fmt.Fprintln(os.Stderr, "peers: the process that was to be killed has ended:", err)
	os.Exit(1)
}

// run reports its books after the duration. The world goes on changing and saving, so the kill meets it at work.
func (v victim) run(ctx context.Context) error {
	cfg := tableBank()
	cfg.DataDir = v.Dir
	rt, err := runtime.Start(ctx, cfg)
	if err != nil {
		return err
	}
	w, err := rt.Open(ctx, "bank", "", runtime.Autosave(period))
	if err != nil {
		return err
	}
	if err := benchbank.Fill(ctx, w, v.Rows, changedShare); err != nil {
		return err
	}
	done, err := makeTransfers(ctx, 1, v.Rows, v.Duration, durablyIn(ctx, w))
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode(done.books); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// kill starts the victim, kills it once it has reported, and returns what it had had acknowledged.
func (v victim) kill(ctx context.Context, stderr io.Writer) (books benchbank.Books, err error) {
	program, err := os.Executable()
	settings, jsonErr := json.Marshal(v)
	child := exec.CommandContext(ctx, program)
	child.Env, child.Stderr = append(os.Environ(), victimVariable+"="+string(settings)), stderr
	_, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := errors.Join(err, jsonErr, inErr, outErr); err != nil {
		return books, err
	}
	if err := child.Start(); err != nil {
		return books, err
	}
	err = errors.Join(json.NewDecoder(out).Decode(&books), child.Process.Kill())
	_ = child.Wait() // it says that the child was killed
	return books, err
}

// resumes returns the seconds from starting a runtime to having the world open: after a kill, and from a fresh base of the same rows.
func (s *session) resumes(ctx context.Context, rows int) (killed, fresh float64, err error) {
	cfg := tableBank()
	cfg.DataDir, err = os.MkdirTemp(s.base.Target.Dir, ".greenroom-bench-")
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cfg.DataDir)) }()
	books, err := victim{Dir: cfg.DataDir, Rows: rows, Duration: s.base.Duration}.kill(ctx, s.progress)
	if err != nil {
		return 0, 0, err
	}
	killed, err = timeResume(ctx, cfg, "bank", rows, books, func(rt *runtime.Runtime) error { return rt.Fork(ctx, "bank", "fresh", runtime.ForkOptions{}) })
	if err != nil {
		return 0, 0, err
	}
	fresh, err = timeResume(ctx, cfg, "fresh", rows, books, func(*runtime.Runtime) error { return nil })
	return killed, fresh, err
}

func timeResume(ctx context.Context, cfg runtime.Config, name string, rows int, books benchbank.Books, then func(*runtime.Runtime) error) (_ float64, err error) {
	heapInUse() // so that neither resume collects the garbage of what came before
	began := time.Now()
	rt, err := runtime.Start(ctx, cfg)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, rt.Stop(context.WithoutCancel(ctx))) }()
	w, err := rt.Open(ctx, name, "", runtime.ResumeOnly(), runtime.Paused())
	if err != nil {
		return 0, err
	}
	return time.Since(began).Seconds(), errors.Join(audit(ctx, w, rows, books), then(rt))
}
