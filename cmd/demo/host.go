package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

const (
	firstFestival = 10 * time.Second
	festivalTime  = 10 * time.Second
	workTime      = 35 * time.Second
)

// host is --serve: it settles the valleys, and lets browsers and bots play in them.
func host(ctx context.Context, rt *runtime.Runtime, reg *world.Registry, listener net.Listener, o options, out *report) error {
	valleys, err := settleValleys(ctx, rt, o)
	if err != nil {
		return err
	}
	door := newDoor(rt, valleys)
	gw, err := gateway.New(rt, gateway.Config{Registry: reg, Login: door.logIn})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: site(rt, gw), ReadHeaderTimeout: 10 * time.Second}
	out.note("the colony is at http://%s/", listener.Addr())

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer time.AfterFunc(o.runFor, stop).Stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		return errors.Join(server.Close(), gw.Close(context.WithoutCancel(ctx)))
	})
	for i, valley := range valleys {
		group.Go(func() error { return holdFestivals(ctx, valley, firstFestival+time.Duration(i%3)*festivalTime) })
		for j := range o.players {
			name := botName(i*o.players + j)
			group.Go(func() error {
				if err := runBot(ctx, listener.Addr(), door.botHeader(name, valley.Name())); ctx.Err() == nil {
					out.note("%s has stopped playing: %v", name, err)
				}
				return nil
			})
		}
	}
	return group.Wait()
}

// settleValleys opens the worlds, and joins them in a ring.
func settleValleys(ctx context.Context, rt *runtime.Runtime, o options) ([]*runtime.World, error) {
	valleys := make([]*runtime.World, o.worlds)
	group, ctx := errgroup.WithContext(ctx)
	for i := range valleys {
		group.Go(func() (err error) {
			valleys[i], err = rt.Open(ctx, valleyName(i+1), o.url)
			if err != nil {
				return err
			}
			settle := Settle{Number: i + 1, West: valleyName((i+o.worlds-1)%o.worlds + 1), East: valleyName((i+1)%o.worlds + 1)}
			_, err = runtime.Ask[bool](ctx, valleys[i], settle, runtime.Durable())
			return err
		})
	}
	return valleys, group.Wait()
}

// holdFestivals switches a world to the festival and back until ctx ends. It leaves the world at work.
func holdFestivals(ctx context.Context, w *runtime.World, first time.Duration) error {
	status, err := w.Status(ctx)
	festive := status.Experience == "B_Festival"
	for work := first; err == nil; work, festive = workTime, false {
		if !festive {
			if err := sleep(ctx, work); err != nil {
				return err
			}
			if err := w.Switch(context.WithoutCancel(ctx), "B_Festival"); err != nil {
				return err
			}
		}
		interrupted := sleep(ctx, festivalTime)
		err = cmp.Or(w.Switch(context.WithoutCancel(ctx), "B_Mining"), interrupted)
	}
	return err
}

func runBot(ctx context.Context, address net.Addr, header http.Header) error {
	client, err := gateway.Dial(ctx, fmt.Sprintf("ws://%s/play/", address), gateway.DialOptions{
		Header: header, Mirror: new(runtime.Mirror),
		HTTPClient: &http.Client{Transport: new(http.Transport)}, // no proxy lies between a process and itself
	})
	if err != nil {
		return err
	}
	defer client.Close()
	return new(bot).play(ctx, client)
}
