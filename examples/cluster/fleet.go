//go:build unix

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// recoveryLimit is how soon every world must run again.
const recoveryLimit = 15 * time.Second

// fleet is the nodes' processes, and what they have reported.
type fleet struct {
	*servers
	all, live []*node

	mu       sync.Mutex // guards receipts, and the nodes' reports
	receipts []report
}

type node struct {
	*process
	read    chan struct{} // closed once its last line has been read
	status  report
	evicted bool
}

func (f *fleet) add(context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	lines, output := io.Pipe()
	cmd := exec.Command(self, "-node", f.etcdAddress)
	cmd.Env, cmd.Stdout = append(os.Environ(), postgresVariable+"="+f.postgresURL), output
	p, err := f.start(fmt.Sprint("node-", len(f.all)+1), cmd, dieWithParent(syscall.SIGKILL))
	if err != nil {
		return err
	}
	n := &node{process: p, read: make(chan struct{})}
	f.all, f.live = append(f.all, n), append(f.live, n)
	go func() {
		<-p.exited
		_ = output.Close() // a pipe's Close cannot fail
	}()
	go f.listen(n, lines)
	return nil
}

func (f *fleet) listen(n *node, lines *io.PipeReader) {
	defer close(n.read)
	for decoder := json.NewDecoder(lines); ; {
		var r report
		if err := decoder.Decode(&r); err != nil {
			_ = lines.CloseWithError(err) // which cannot fail
			return
		}
		f.mu.Lock()
		switch {
		case r.Receipt != "":
			f.receipts = append(f.receipts, r)
		case r.Evicted:
			n.evicted = true
		default:
			n.status = r
		}
		f.mu.Unlock()
	}
}

// busiest takes the node with the most worlds out of the live ones.
func (f *fleet) busiest() *node {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := slices.MaxFunc(f.live, func(a, b *node) int { return cmp.Compare(len(a.status.Running), len(b.status.Running)) })
	f.live = slices.DeleteFunc(f.live, func(other *node) bool { return other == n })
	return n
}

func (f *fleet) kill(context.Context) error {
	n := f.busiest()
	n.end(syscall.SIGKILL)
	<-n.read
	return nil
}

func (f *fleet) drain(context.Context) error {
	n := f.busiest()
	n.end(syscall.SIGTERM)
	<-n.read
	return n.err
}

// freeze stops a node until its worlds run elsewhere and have changed there, and then lets its stale copies go on.
func (f *fleet) freeze(ctx context.Context) error {
	n := f.busiest()
	if err := n.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	if err := errors.Join(f.settle(ctx), f.awaitTrades(ctx), n.cmd.Process.Signal(syscall.SIGCONT)); err != nil {
		return err
	}
	if err := await(ctx, "the node to stop by itself", recoveryLimit, n.hasExited); err != nil {
		return err
	}
	<-n.read
	if !n.evicted {
		return fmt.Errorf("the node stopped without saying that it was evicted: %v", n.cmd.ProcessState)
	}
	return nil
}

// settle waits until the live nodes agree on their number, and run each world once.
func (f *fleet) settle(ctx context.Context) error {
	return await(ctx, "every world to run once", recoveryLimit, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		var running []string
		for _, n := range f.live {
			if n.status.Members != len(f.live) || n.hasExited() {
				return false
			}
			running = append(running, n.status.Running...)
		}
		slices.Sort(running)
		return len(running) == worlds && len(slices.Compact(running)) == worlds
	})
}

// awaitTrades waits until every world has acknowledged another trade.
func (f *fleet) awaitTrades(ctx context.Context) error {
	f.mu.Lock()
	seen, trading := len(f.receipts), map[string]bool{}
	f.mu.Unlock()
	return await(ctx, "every world to trade", 2*recoveryLimit, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		for ; seen < len(f.receipts); seen++ {
			trading[f.receipts[seen].World] = true
		}
		return len(trading) == worlds
	})
}

func (f *fleet) killAll() {
	for _, n := range f.all {
		n.end(syscall.SIGKILL)
	}
}
