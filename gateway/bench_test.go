package gateway_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	goruntime "runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
)

const (
	crowd, crowdWorlds = 2000, 100
	// crowdAt makes the test binary be that many clients of the gateway at a URL, until its input ends.
	crowdAt = "GREENROOM_TEST_CROWD_AT"
)

func beCrowd(url string) error {
	ctx := context.Background()
	var group errgroup.Group
	group.SetLimit(crowdWorlds)
	for i := range crowd {
		group.Go(func() error {
			c, err := gateway.Dial(ctx, fmt.Sprintf("%suser=%d&world=%d", url, i, i%crowdWorlds), gateway.DialOptions{})
			if err == nil {
				_, err = gateway.Ask[int](ctx, c, "Earn", Earn{})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Println("connected")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func memoryInUse() (heap, stacks float64) {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.GC() // for what the pools held
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc), float64(stats.StackInuse)
}

// BenchmarkConnections measures what a connection and its player take on the server. The clients are in another process.
func BenchmarkConnections(b *testing.B) {
	s := serve(b, func(c *runtime.Config, _ *gateway.Config) { c.Worlds = nil })
	for i := range crowdWorlds {
		s.world(fmt.Sprint(i))
	}
	heapBefore, stacksBefore := memoryInUse()
	for b.Loop() {
		clients := exec.CommandContext(s.ctx, os.Args[0])
		clients.Env, clients.Stderr = append(os.Environ(), crowdAt+"="+s.url("")), os.Stderr
		input, err := clients.StdinPipe()
		require.NoError(b, err)
		output, err := clients.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, clients.Start())
		_, err = fmt.Fscanln(output, new(string))
		require.NoError(b, err)
		heap, stacks := memoryInUse()
		b.ReportMetric((heap-heapBefore)/crowd, "heap-B/conn")
		b.ReportMetric((stacks-stacksBefore)/crowd, "stack-B/conn")
		require.NoError(b, input.Close())
		require.NoError(b, clients.Wait())
	}
}
