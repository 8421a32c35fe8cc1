package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// ringer is the part of AlarmClock that runs in jobs.
type ringer struct {
	*env
	store savecall.Worker
}

// update applies changes to a bucket, and returns what it then holds for this node.
func (r ringer) update(number alarmindex.Number, batch []*messages.IndexAlarm) (look alarmindex.Look, err error) {
	e := r.store.Engine
	ctx, cancel := e.WithTimeout(context.Background(), r.Runtime.Saves.ResolveTimeout)
	defer cancel()
	err = r.store.Update(ctx, number.Key(), func(loaded messages.Loaded, unread error) (*messages.Change, error) {
		bucket, err := alarmindex.Decode(loaded.Info, loaded.Value)
		err = cmp.Or(unread, err)
		write := errors.Is(err, saveload.ErrCorrupt)
		var serial uint64
		if write {
			bucket, serial, err = r.recoverBucket(number)
		}
		if err != nil {
			return nil, err
		}
		for _, m := range batch {
			write = bucket.Apply(m.Change) || write
		}
		look = bucket.Look(driver.InstantOf(e.Now()))
		switch {
		case !write:
			return nil, nil
		case len(bucket) == 0:
			return &messages.Change{Kind: saveload.WriteDelete, MakesSerial: serial}, nil
		}
		info, payload, err := bucket.Encode()
		return &messages.Change{Schema: info.Schema, Version: info.Version, Payload: payload, MakesSerial: serial}, err
	})
	if err != nil {
		// The cause is about the bucket, so it must not pass for a lost claim or for a world that cannot be saved.
		return look, &saveload.Error{Key: number.Key(), Err: indexFailure(err)}
	}
	if peers := r.Peers.Get(); peers != nil {
		look.Due = slices.DeleteFunc(look.Due, func(entry alarmindex.Entry) bool { return !peers.Owns(entry.World) })
	}
	return look, nil
}

func indexFailure(err error) error {
	if named, ok := errors.AsType[*saveload.Error](err); ok {
		err = named.Err
	}
	if errors.Is(err, engine.ErrStopped) || errors.Is(err, saveload.ErrFull) {
		return err
	}
	return fmt.Errorf("%w: %s", saveload.ErrUnavailable, err.Error())
}

// ring opens a world, and waits until it has run the alarms that are due.
func (r ringer) ring(call alarmindex.Call) error {
	e := r.store.Engine
	ctx, cancel := e.WithTimeout(context.Background(), r.LoadTimeout+r.Runtime.Saves.ResolveTimeout)
	defer cancel()
	open := &messages.Open{Name: call.World, Options: r.mailOptions()}
	// A runtime that holds the world and is alive has postponed the entry by then.
	open.Options.Polite = e.Now().Sub(call.Since.Time()) < r.Runtime.Saves.ClaimWait
	open.Options.ForAlarm = true
	open.Reply = engine.NewPromise[*messages.World](e, "a world to start for its alarms")
	r.GameInstance.TellRoutine(open)
	world, err := open.Reply.Wait(ctx)
	if err != nil {
		return err
	}
	if _, err = world.Opened.Wait(ctx); errors.Is(err, errNoWorld) {
		drop := &messages.IndexAlarm{Change: alarmindex.Change{Verb: alarmindex.Drop, Entry: call.Entry}}
		drop.Reply = engine.NewPromise[struct{}](e, "an entry to leave the index of alarms")
		r.AlarmClock.Tell(drop)
		_, err = drop.Reply.Wait(ctx)
		return err
	}
	if err == nil {
		ring := &messages.Ring{Ask: messages.Ask[struct{}]{Reply: engine.NewPromise[struct{}](e, "a world's alarms to run")}}
		world.State.TellRoutine(ring)
		_, err = ring.Reply.Wait(ctx)
	}
	if err != nil {
		r.GameInstance.Tell(messages.AlarmsOver{World: world})
	}
	return err
}

// mailOptions open a world that nobody has a handle to. They never create it, or take it from another runtime.
func (env *env) mailOptions() messages.WorldOptions {
	o := env.Worlds
	o.TickRate, o.MaxPlayers, o.Ephemeral = 0, 0, false
	o.ResumeOnly, o.Polite, o.ForMail = true, true, true
	return o
}
