package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strconv"
	"testing/fstest"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/measure/benchdata"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// gameOf returns a game whose worlds have the one component T.
func gameOf[T any](options ...world.ComponentOption) runtime.Config {
	const content = "{kind: Experience, name: B_Bench, default: true, actions: [{type: AddComponents, world: [State]}]}"
	registry := world.NewRegistry()
	world.Component[T](registry, "State", options...)
	return runtime.Config{Content: fstest.MapFS{"bench.yaml": {Data: []byte(content)}}, Registry: registry}
}

// withRuntime runs body on a runtime with the default store in a scratch folder.
func (s *session) withRuntime(ctx context.Context, cfg runtime.Config, body func(*runtime.Runtime) ([]float64, error)) (_ []float64, err error) {
	cfg.DataDir, err = os.MkdirTemp(s.base.Target.Dir, ".greenroom-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cfg.DataDir)) }()
	debug.FreeOSMemory()
	rt, err := runtime.Start(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rt.Stop(context.WithoutCancel(ctx))) }()
	return body(rt)
}

func (s *session) caller(ctx context.Context) error {
	source, err := benchdata.New(s.base.Payloads, 4<<10)
	if err != nil {
		return err
	}
	f, err := s.medians(func() ([]float64, error) {
		return s.withRuntime(ctx, runtime.Config{}, func(rt *runtime.Runtime) ([]float64, error) {
			var inCall, whole []float64
			for start := time.Now(); time.Since(start) < s.base.Duration; {
				slot, payload := saveload.Slot{User: strconv.Itoa(rand.IntN(1024)), Name: "save"}, source.Payload(rand.Uint64())
				began := time.Since(start)
				op := saveload.Raw.SaveAsync(rt.Saves(), slot, payload)
				returned := time.Since(start)
				if _, err := op.Wait(ctx); err != nil {
					return nil, err
				}
				inCall, whole = append(inCall, float64(returned-began)/1e3), append(whole, float64(time.Since(start)-began)/1e3)
			}
			return []float64{median(inCall), median(whole), mean(inCall), mean(whole)}, nil
		})
	})
	if err == nil {
		fmt.Fprintf(s.out, "one client: the median call returns after %.2f µs and is durable after %.0f µs; the means are %.2f and %.0f µs\n", f[0], f[1], f[2], f[3])
		s.atLeast("median time to durable / median time in the caller", f[1]/f[0], 50)
	}
	return err
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

type (
	counter struct{ Total int }
	add     struct{ Amount int }
)

func (s *session) command(ctx context.Context) error {
	game := gameOf[counter]()
	world.Handle(game.Registry, "Add", func(c *counter, _ *world.World, command add) (int, error) {
		c.Total += command.Amount
		return c.Total, nil
	})
	f, err := s.medians(func() ([]float64, error) {
		return s.withRuntime(ctx, game, func(rt *runtime.Runtime) ([]float64, error) {
			w, err := rt.Open(ctx, "world", "")
			if err != nil {
				return nil, err
			}
			ours, err := s.countUp(ctx, func() (int, error) { return runtime.Ask[int](ctx, w, add{1}) })
			if err != nil {
				return nil, err
			}
			stock, err := s.requestFutures(ctx)
			return []float64{ours, stock}, err
		})
	})
	if err == nil {
		fmt.Fprintf(s.out, "one caller: Ask %.0f/s, Proto.Actor's RequestFuture %.0f/s\n", f[0], f[1])
		s.atLeast("rate / that of RequestFuture", f[0]/f[1], 3)
	}
	return err
}

func (s *session) requestFutures(ctx context.Context) (float64, error) {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	defer system.Shutdown()
	var total int
	pid := system.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		if command, ok := c.Message().(add); ok {
			total += command.Amount
			c.Respond(total)
		}
	}))
	defer system.Root.Stop(pid)
	return s.countUp(ctx, func() (int, error) {
		reply, err := system.Root.RequestFuture(pid, add{1}, time.Minute).Result()
		total, _ := reply.(int)
		return total, err
	})
}

// countUp returns how often in a second next can be called, and checks that it counts the calls.
func (s *session) countUp(ctx context.Context, next func() (int, error)) (float64, error) {
	start, calls := time.Now(), 0
	for ; calls%256 != 0 || time.Since(start) < s.base.Duration && ctx.Err() == nil; calls++ {
		if total, err := next(); err != nil || total != calls+1 {
			return 0, errors.Join(fmt.Errorf("call %d was answered with %d", calls+1, total), err)
		}
	}
	return float64(calls) / time.Since(start).Seconds(), ctx.Err()
}
