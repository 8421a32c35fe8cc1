package simtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/recording"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// Playback is a world as an exported incident found it, on a server of the simulation.
type Playback struct {
	Server *Server
	World  string

	sim      *Sim
	game     *driver.Game
	entries  []tape.Entry
	keyframe *driver.Keyframe
	world    *runtime.World
	players  map[string]*runtime.Player
	mail     ownMail
}

// StartFrom is [Sim.Start] for a store that holds the world and the profiles with which an exported incident begins. The clock
// is set to that time. It must come before any other server starts. A file that cannot be read fails the run.
//
// The world resumes as after a crash. [Playback.Play] then gives it the recorded inputs, under whatever faults are allowed.
func (s *Sim) StartFrom(cfg runtime.Config, path string) *Playback {
	pb := &Playback{sim: s, players: map[string]*runtime.Player{}}
	err := pb.read(cfg, path)
	if len(s.servers) > 0 || s.core == nil {
		err = errors.New("StartFrom must start the first server, and does not run on threads")
	}
	if err == nil {
		s.core.SetClock(pb.entries[0].Time.UTC())
		err = pb.store(chain.Limits{MaxPayloadBytes: settings.SaveDefaults(cfg.Saves).MaxPayloadBytes})
	}
	if err != nil {
		s.fail(checkSetUp, fmt.Sprintf("%s: %v", path, err))
		s.FailNow()
	}
	pb.Server = s.Start(cfg)
	return pb
}

// read takes the first life of the file.
func (pb *Playback) read(cfg runtime.Config, path string) error {
	ctx := context.Background()
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := recording.ReadFile(data)
	if err != nil {
		return err
	}
	starts := file.Starts()
	if len(starts) == 0 {
		return errors.New("it holds no checkpoint")
	}
	pb.World = file.World
	if data, err = file.Load(ctx, file.KeyframeOf(starts[0].Segment)); err != nil {
		return err
	}
	var gameErr error
	pb.game, gameErr = (*driver.Registry)(cmp.Or(cfg.Registry, world.NewRegistry())).Compile()
	pb.mail = ownMail{game: pb.game, world: pb.World}
	pb.keyframe, err = driver.DecodeKeyframe(ctx, pb.World, data)
	for cursor := file.From(starts[0].Segment); err == nil; {
		var item *recording.Item
		if item, err = cursor.Next(ctx); err == nil && item.Kind == tape.Open && item.Segment > starts[0].Segment {
			break
		} else if err == nil && item.Kind != tape.Rollback {
			pb.entries = append(pb.entries, item.Entry)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, gameErr)
}

// store writes the world, and the profile of each player as it first comes to the world.
func (pb *Playback) store(limits chain.Limits) error {
	entrants, err := pb.keyframe.TakeEntrants()
	for n := range pb.entries {
		entrants = append(entrants, pb.entrantsOf(&pb.entries[n])...)
	}
	for _, e := range entrants {
		if key := driver.ProfileKey(e.User); err == nil && len(e.Profile) > 0 && pb.sim.store.heads[key].Serial == 0 {
			_, err = pb.put(key, driver.ProfileSchema, driver.ProfileVersion, e.Profile)
		}
	}
	c := pb.keyframe.Checkpoint
	if c.Experience == "" { // the world was new
		return err
	}
	c.Recorded = driver.Recorded{}
	c.Mail.Outbox = pb.mail.stillToArrive(c.Mail.Outbox, pb.entries, entrants)
	content, contentErr := c.Content()
	if err = cmp.Or(err, contentErr); err != nil {
		return err
	}
	_, err = chain.Replace(pb.World, chain.Position{}, limits, content, func(txn chain.Txn) (head chain.Head, err error) {
		for _, piece := range txn.Put {
			_, pieceErr := pb.put(piece.Key, chain.PieceSchema, chain.Version, piece.Payload)
			err = cmp.Or(err, pieceErr)
		}
		if txn.Root == nil || err != nil {
			return head, err
		}
		root, err := pb.put(driver.WorldKey(pb.World), chain.RootSchema, chain.Version, txn.Root)
		return chain.HeadOf(&root), err
	})
	return err
}

func (pb *Playback) put(key saveload.Key, schema string, version int, payload []byte) (saveload.Head, error) {
	st := pb.sim.store
	info := saveload.Info{Schema: schema, Version: version, Size: int64(len(payload)), SavedAt: pb.sim.clients.Now().UTC()}
	write := saveload.Write{Key: key, Record: saveload.Record{Info: info, Data: record.Seal(key, schema, version, payload)}}
	outcome := st.Commit(context.Background(), []saveload.Txn{{ID: saveload.WriteID{math.MaxUint8}, Writes: []saveload.Write{write}}})[0]
	if outcome.Err != nil {
		return saveload.Head{}, outcome.Err
	}
	st.heads[key] = outcome.Heads[0]
	pb.sim.checks.Preloaded(key, outcome.Heads[0].Revision, payload)
	return outcome.Heads[0], nil
}

func (pb *Playback) entrantsOf(e *tape.Entry) []driver.Entrant {
	if e.Kind != tape.Input {
		return nil
	}
	if e.Name == driver.LoadEntry {
		load, _ := driver.DecodeLoad(e) // one that cannot be read seats nobody
		return load.Waiting
	}
	input, _ := pb.game.Decode(e) // as above
	if enter, is := input.(driver.Enter); is {
		return []driver.Entrant{enter.Entrant}
	}
	return nil
}

// Play gives the world what it was given in production, up to its first restart: the joins, commands, keys, letters and switches,
// each once, at its tick and its time. It reconnects after a fault, and goes on whatever an input comes to. Background work,
// timers, alarms and the world's own letters run for real.
func (pb *Playback) Play() {
	for _, p := range pb.keyframe.Present {
		if !p.Private {
			pb.try(func(ctx context.Context) error { return pb.connect(ctx, p.User) })
		}
	}
	tick, goal := pb.entries[0].Tick, pb.keyframe.Goal
	for n := range pb.entries {
		e := &pb.entries[n]
		if e.Kind == tape.Input && e.Name == driver.LoadEntry {
			load, _ := driver.DecodeLoad(e) // one that cannot be read leads nowhere
			goal = load.Goal
		}
		var give func(context.Context) error
		own := pb.mail.sendsByItself(e)
		if !own {
			give = pb.inputOf(e, goal)
		}
		if give == nil && n < len(pb.entries)-1 && e.Kind != tape.Alarm && !own {
			continue
		}
		if ticks := int(e.Tick - tick); e.Tick > tick {
			pb.try(func(ctx context.Context) (err error) {
				_, err = pb.world.Step(ctx, ticks)
				return err
			})
			tick = e.Tick
		}
		pb.sim.Sleep(max(0, e.Time.UTC().Sub(pb.sim.clients.Now())))
		if give != nil {
			pb.try(give)
		}
	}
}

// try opens the world if need be, and forgets the handles if they may have gone stale.
func (pb *Playback) try(do func(context.Context) error) {
	ctx, cancel := pb.sim.WithTimeout(pb.sim.ctx, incidentTimeout)
	defer cancel()
	var err error
	if pb.world == nil {
		pb.world, err = pb.Server.Runtime().Open(ctx, pb.World, pb.keyframe.Goal.URL, runtime.Stepped, runtime.Assigned(pb.keyframe.Goal.Experience),
			runtime.TickRate(pb.keyframe.TickRate), runtime.Seed(pb.keyframe.Seed()))
	}
	if err == nil {
		err = do(ctx)
	}
	if mayPass(err) {
		pb.world = nil
		clear(pb.players)
	}
}

const incidentTimeout = 10 * time.Second

func (pb *Playback) connect(ctx context.Context, user string, options ...runtime.JoinOption) (err error) {
	if pb.players[user] == nil {
		pb.players[user], err = pb.world.Join(ctx, user, options...)
	}
	return err
}

// inputOf returns what gives an entry to the world, or nil. goal is that of the last load.
func (pb *Playback) inputOf(e *tape.Entry, goal driver.Goal) func(context.Context) error {
	if entrants := pb.entrantsOf(e); len(entrants) > 0 {
		return func(ctx context.Context) (err error) {
			for _, entrant := range entrants {
				delete(pb.players, entrant.User)
				err = errors.Join(err, pb.connect(ctx, entrant.User, joinOptionsOf(entrant)...))
			}
			return err
		}
	}
	if e.Kind == tape.Switch { // the note follows its input
		return func(ctx context.Context) error { return pb.change(ctx, goal) }
	}
	input, err := pb.game.Decode(e)
	if err != nil {
		return nil
	}
	as := func(user string, do func(context.Context, *runtime.Player) error) func(context.Context) error {
		return func(ctx context.Context) error {
			if err := pb.connect(ctx, user); err != nil {
				return err
			}
			return do(ctx, pb.players[user])
		}
	}
	switch in := input.(type) {
	case *driver.Request:
		if e.Kind != tape.Command {
			in.Key = "" // a note has the sending world there
		}
		ask := func(ctx context.Context, from runtime.Sender) error {
			_, err := runtime.Ask[any](ctx, from, in.Command, runtime.IdempotencyKey(in.Key), runtime.Receipt(in.Receipt))
			return err
		}
		switch {
		case e.Kind == tape.Inbox:
			return func(ctx context.Context) error {
				return runtime.SendToPlayer(ctx, pb.Server.Runtime(), in.User, in.Command)
			}
		case in.User == "":
			return func(ctx context.Context) error { return ask(ctx, pb.world) }
		}
		return as(in.User, func(ctx context.Context, p *runtime.Player) error { return ask(ctx, p) })
	case driver.Press:
		return as(in.User, func(ctx context.Context, p *runtime.Player) error {
			_, err := p.Press(ctx, in.Key)
			return err
		})
	case driver.Leave:
		return as(in.User, func(ctx context.Context, p *runtime.Player) error {
			delete(pb.players, in.User)
			return p.Leave(ctx)
		})
	case driver.Connection:
		return as(in.User, func(ctx context.Context, p *runtime.Player) error {
			if in.Connected {
				return nil
			}
			delete(pb.players, in.User)
			return p.Drop(ctx)
		})
	}
	return nil
}

func joinOptionsOf(e driver.Entrant) (options []runtime.JoinOption) {
	if e.Bot {
		options = append(options, runtime.AsBot())
	}
	if e.PawnData != "" {
		options = append(options, runtime.WithPawn(e.PawnData))
	}
	return options
}

func (pb *Playback) change(ctx context.Context, goal driver.Goal) (err error) {
	if !goal.FeaturesOnly {
		return pb.world.Switch(ctx, goal.URL)
	}
	for feature, on := range world.Sorted(goal.Overrides) {
		err = errors.Join(err, pb.world.SetFeature(ctx, feature, on))
	}
	return err
}
