package clients

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/greenroom/greenroom/internal/measure/benchherd"
)

// clientsVariable is set only in the process that startProcess starts.
const clientsVariable = "GREENROOM_BENCH_CLIENTS"

// init turns that process into the clients, whatever program has imported this package.
func init() {
	if os.Getenv(clientsVariable) == "" {
		return
	}
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0)/2, 1)) // the rest is the server's
	orders, reports := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	go func() { // on a goroutine of its own, since that of init is locked to its thread
		var all viewers
		for {
			var next order
			if orders.Decode(&next) != nil || reports.Encode(all.obey(next)) != nil {
				os.Exit(0) // the server has gone
			}
		}
	}()
	select {}
}

// order is what the server's process asks of the clients'. Each is answered by a report, and the zero order asks no more.
type order struct {
	Connect  *plan
	Verify   [][]benchherd.Digest // by world and group
	Patience time.Duration        // for a mirror to become as Verify says
}

type plan struct {
	URL       string
	Clients   int
	Worlds    []string
	TimeOneIn int // so many patches has its arrival reported
}

type answer struct {
	Report  benchherd.Report
	Failure string
}

// process is the clients' process, as the server's sees it.
type process struct {
	command *exec.Cmd
	orders  *gob.Encoder
	reports *gob.Decoder
	stderr  bytes.Buffer
}

func startProcess(ctx context.Context) (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{command: exec.CommandContext(ctx, program)}
	p.command.Env, p.command.Stderr = append(os.Environ(), clientsVariable+"=1"), &p.stderr
	in, inErr := p.command.StdinPipe()
	out, outErr := p.command.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = p.command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the clients' process: %w", err)
	}
	p.orders, p.reports = gob.NewEncoder(in), gob.NewDecoder(out)
	return p, nil
}

func (p *process) ask(o order) (benchherd.Report, error) {
	var got answer
	err := p.orders.Encode(o)
	if err == nil {
		err = p.reports.Decode(&got)
	}
	if err != nil {
		p.stop()
		return got.Report, fmt.Errorf("the clients' process has ended: %w %.500s", err, p.stderr.Bytes())
	}
	if got.Failure != "" {
		return got.Report, errors.New(got.Failure)
	}
	return got.Report, nil
}

// stop may be called more than once, so its errors say nothing.
func (p *process) stop() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}
