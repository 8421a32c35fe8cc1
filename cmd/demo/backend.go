package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

//go:embed content
var embedded embed.FS

func serve(ctx context.Context, o options, out *report) error {
	content, err := fs.Sub(embedded, "content")
	if err != nil {
		return err
	}
	if err := checkURL(content, o); err != nil {
		return err
	}
	config := runtime.Config{
		Content:  content,
		Registry: newRegistry(),
		DataDir:  o.data,
		Sources:  runtime.Sources{CommandLine: o.experience},
		Worlds:   []runtime.WorldOption{runtime.Autosave(o.autosave)},
	}
	if o.record {
		config.Worlds = append(config.Worlds, runtime.Record(24*time.Hour))
	}
	var visitors net.Listener
	if o.serve != "" {
		if visitors, err = net.Listen("tcp", o.serve); err != nil {
			return fmt.Errorf("--serve: %w", err)
		}
		defer func() { _ = visitors.Close() }() // it may never have been served
	}
	var pages *admin
	if o.inspect != "" {
		if pages, err = listen(o.inspect); err != nil {
			return err
		}
		defer pages.close()
		config.MeterProvider = pages.meters
	}
	rt, err := runtime.Start(context.WithoutCancel(ctx), config)
	if err != nil {
		return err
	}
	if pages != nil {
		pages.serve(rt, out)
	}
	var reporting sync.WaitGroup
	watcher := rt.Watch()
	reporting.Go(func() { out.follow(watcher) })
	defer reporting.Wait()

	if visitors != nil {
		err = host(ctx, rt, config.Registry, visitors, o, out)
	} else {
		err = play(ctx, rt, o, out)
	}
	if errors.Is(err, context.Canceled) {
		err = nil // Ctrl-C
	}
	// Stop has a deadline of its own, and must not end with ctx: it is what saves everything after a Ctrl-C.
	return errors.Join(err, rt.Stop(context.WithoutCancel(ctx)))
}

// checkURL finds a mistyped experience before the data folder is created. Open would refuse it too, but only after that.
func checkURL(files fs.FS, o options) error {
	content, err := experience.Load(files, nil)
	if err != nil {
		return err
	}
	url, err := experience.ParseURL(o.url)
	if err == nil {
		_, err = content.Choose(experience.Sources{URL: url, CommandLine: o.experience})
	}
	return err
}

func play(ctx context.Context, rt *runtime.Runtime, o options, out *report) error {
	colonies, ctx := errgroup.WithContext(ctx)
	colonies.Go(func() error { return saveTwice(ctx, rt.Saves(), out) })
	for i := range o.worlds {
		colonies.Go(func() error { return runColony(ctx, rt, valleyName(i+1), i == 0, o, out) })
	}
	return colonies.Wait()
}

func valleyName(number int) string { return fmt.Sprint("valley-", number) }

func runColony(ctx context.Context, rt *runtime.Runtime, name string, festive bool, o options, out *report) error {
	w, err := rt.Open(ctx, name, o.url)
	if err != nil {
		return err
	}
	bots := make([]*runtime.Player, o.players)
	for i := range bots {
		bots[i], err = w.Join(ctx, fmt.Sprintf("%s-miner-%d", name, i+1), runtime.WithPawn("Miner"))
		if err != nil {
			return err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	end := time.Now().Add(o.runFor)
	for _, bot := range bots {
		group.Go(func() error { return dig(groupCtx, bot, end) })
	}
	if festive {
		group.Go(func() error { return holdFestival(groupCtx, w, min(o.runFor/3, 10*time.Second)) })
	}
	group.Go(func() error { return sleep(groupCtx, o.runFor) })
	if err := group.Wait(); err != nil {
		return err
	}
	books, err := runtime.Ask[Books](ctx, w, Audit{})
	if err == nil {
		out.audited(name, books)
	}
	return err
}

// dig plays one bot, with a key and with a command by turns.
func dig(ctx context.Context, bot *runtime.Player, end time.Time) (err error) {
	for turn := 0; time.Now().Before(end); turn++ {
		if turn%2 == 0 {
			_, err = bot.Press(ctx, "E")
		} else {
			_, err = runtime.Ask[int](ctx, bot, Dig{Amount: 2})
		}
		if err == nil || errors.Is(err, errMinedOut) {
			err = sleep(ctx, min(100*time.Millisecond, time.Until(end)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// holdFestival switches a running world and back. The players stay, and so does the mine, whose feature both share.
func holdFestival(ctx context.Context, w *runtime.World, phase time.Duration) error {
	before, err := w.Status(ctx)
	if err != nil {
		return err
	}
	for _, next := range []string{"B_Festival", before.Experience} {
		interrupted := sleep(ctx, phase)
		if interrupted != nil && next == "B_Festival" {
			return interrupted
		}
		// After a Ctrl-C too, so that the world is saved with the experience that it came with.
		if err := w.Switch(context.WithoutCancel(ctx), next); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Options is a save that needs no world.
type Options struct{ Volume int }

var optionsSchema = saveload.Schema[Options]{Name: "options", Version: 1}

// saveTwice shows that a slot has one save in flight. Should the first be durable before the second starts, it tries again.
func saveTwice(ctx context.Context, saves saveload.Saves, out *report) error {
	slot := saveload.Slot{User: "host", Name: "options"}
	for range 100 {
		first := optionsSchema.SaveAsync(saves, slot, Options{Volume: 7})
		_, refusal := optionsSchema.Save(ctx, saves, slot, Options{Volume: 8})
		revision, err := first.Wait(ctx)
		if err != nil {
			return err
		}
		if errors.Is(refusal, saveload.ErrSaveInFlight) {
			out.savedTwice(slot, revision, refusal)
			return nil
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
