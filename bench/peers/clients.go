package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	colyseusFolder = "colyseus"
	watchedRows    = 1000
	// shortestWatch has several ticks in it.
	shortestWatch = 400 * time.Millisecond
)

// watching is one of the loads of the row "clients". Its numbers are before any shrinking.
type watching struct{ clients, worlds, rows, sees int }

// The figures of a run of clients, in the order in which they are returned. Colyseus has the first two.
const (
	patchBytes = iota
	cpuPerTick
	ticksOnTime
	connectionKiB
	patchesPerSecond
	clientFigures
)

func (s *session) clients(ctx context.Context) error {
	scratch, err := os.MkdirTemp(s.base.Target.Dir, ".greenroom-peers-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // it holds only the program
	program, err := filepath.Abs(filepath.Join(scratch, "greenroom"))
	if err == nil {
		_, err = outputOf(exec.CommandContext(ctx, "go", "build", "-C", "../..", "-buildvcs=false", "-o", program, "./cmd/greenroom"))
	}
	if err != nil {
		return fmt.Errorf("building the greenroom command, for which this must run in bench/peers: %w", err)
	}
	return s.compareClients(ctx, program)
}

func (s *session) compareClients(ctx context.Context, program string) error {
	_, err := os.Stat(colyseusFolder + "/node_modules")
	withRival := err == nil
	if !withRival {
		fmt.Fprintf(s.out, "Colyseus is left out; to have it, run npm ci --prefix %s\n", colyseusFolder)
	}
	all, some := watching{200, 1, watchedRows, watchedRows}, watching{200, 1, watchedRows, 100}
	if withRival {
		own, rival, err := s.inTurns(ctx, s.greenroomClients(program, all), s.colyseusClients(all))
		if err != nil {
			return err
		}
		s.describeClients("who see everything", own, rival)
		s.atMost("bytes a patch / Colyseus's", own[patchBytes]/rival[patchBytes], 0.8)
		s.atMost("server CPU / Colyseus's", own[cpuPerTick]/rival[cpuPerTick], 1)

		if own, rival, err = s.inTurns(ctx, s.greenroomClients(program, some), s.colyseusClients(some)); err != nil {
			return err
		}
		s.describeClients("who each see a tenth", own, rival)
		s.atMost("bytes a patch / Colyseus's", own[patchBytes]/rival[patchBytes], 0.8)
		s.atMost("server CPU / Colyseus's", own[cpuPerTick]/rival[cpuPerTick], 0.4)
	}
	small, large, err := s.inTurns(ctx, s.greenroomClients(program, some), s.greenroomClients(program, watching{200, 1, 1_000_000, 100}))
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "the same tenths in a table of 1,000,000 rows: %.0f µs of CPU a tick, against %.0f µs\n", large[cpuPerTick], small[cpuPerTick])
	s.atMost("server CPU / that with the small table", large[cpuPerTick]/small[cpuPerTick], 1.5)

	many, err := s.medians(func() ([]float64, error) {
		return s.greenroomClients(program, watching{5000, 250, watchedRows, 100})(ctx)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "5,000 clients in 250 worlds: %.1f patches a second for each\n", many[patchesPerSecond]/float64(s.shrunk(5000)))
	s.atLeast("percent of ticks on time", many[ticksOnTime], 99)
	s.atMost("KiB a connection", many[connectionKiB], 48)
	return nil
}

func (s *session) describeClients(who string, own, rival []float64) {
	fmt.Fprintf(s.out, "200 clients %s: %.0f bytes a patch and %.0f µs of CPU a tick; Colyseus %.0f bytes and %.0f µs\n",
		who, own[patchBytes], own[cpuPerTick], rival[patchBytes], rival[cpuPerTick])
}

type clientRun func(context.Context) ([]float64, error)

func (s *session) inTurns(ctx context.Context, first, second clientRun) (firsts, seconds []float64, err error) {
	both, err := s.medians(func() ([]float64, error) {
		figures, err := first(ctx)
		if err != nil {
			return nil, err
		}
		more, err := second(ctx)
		return append(figures, more...), err
	})
	if err != nil {
		return nil, nil, err
	}
	return both[:clientFigures], both[clientFigures:], nil
}

// greenroomClients runs the command, so that each server has a fresh process, as Colyseus's has.
func (s *session) greenroomClients(program string, load watching) clientRun {
	return func(ctx context.Context) ([]float64, error) {
		duration := max(s.base.Duration, shortestWatch)
		flag := func(name string, n int) string { return fmt.Sprintf("--%s=%d", name, s.shrunk(n)) }
		command := exec.CommandContext(ctx, program, "bench", "clients", "--json", "--store="+s.base.Target.Dir, "--for="+duration.String(),
			flag("clients", load.clients), flag("worlds", load.worlds), flag("rows", load.rows), flag("active", watchedRows), flag("sees", load.sees))
		command.Cancel = func() error { return command.Process.Signal(os.Interrupt) } // so that it removes its scratch folder
		return figuresOf(command)
	}
}

func figuresOf(server *exec.Cmd) ([]float64, error) {
	output, err := outputOf(server)
	if err != nil {
		return nil, err
	}
	var r struct {
		PatchBytes      float64 `json:"patch_bytes"`
		CPUPerTick      float64 `json:"cpu_per_tick_us"`
		TicksOnTime     float64 `json:"ticks_on_time"`
		ConnectionBytes float64 `json:"connection_bytes"`
		Patches         float64 `json:"ops_per_s"`
	}
	err = json.Unmarshal(output, &r)
	return []float64{r.PatchBytes, r.CPUPerTick, 100 * r.TicksOnTime, r.ConnectionBytes / 1024, r.Patches}, err
}

func outputOf(command *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", filepath.Base(command.Path), err, stderr.Bytes())
	}
	return output, nil
}

func (s *session) colyseusClients(load watching) clientRun {
	return func(ctx context.Context) ([]float64, error) {
		rows, duration := s.shrunk(load.rows), int(max(s.base.Duration, shortestWatch).Milliseconds())
		plan, _ := json.Marshal(map[string]int{ // numbers always encode
			"clients": s.shrunk(load.clients), "rows": rows, "moving": (rows + 9) / 10, "sees": s.shrunk(load.sees),
			"warmupMs": min(duration/5, 2000), "forMs": duration,
		})
		node := exec.CommandContext(ctx, "node", "room.mjs", string(plan))
		node.Dir, node.Env = colyseusFolder, append(os.Environ(), "NODE_ENV=production")
		return figuresOf(node)
	}
}
