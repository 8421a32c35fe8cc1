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

// Incident is a world as an exported incident found it, on a server of the simulation.
type Incident struct {
	Server *Server
	World  string

	sim      *Sim
	game     *driver.Game
	entries  []tape.Entry
	keyframe *driver.Keyframe
	world    *runtime.World
	players  map[string]*runtime.Player
}

// StartFrom is [Sim.Start] for a store that holds the world and the profiles with which an exported incident begins. The clock
// moves on to that time. It must come before any other server starts. A file that cannot be read fails the run.
//
// The world resumes as after a crash. [Incident.Play] then gives it the recorded inputs, under whatever faults are allowed.
func (s *Sim) StartFrom(cfg runtime.Config, path string) *Incident {
	i := &Incident{sim: s, players: map[string]*runtime.Player{}}
	err := i.read(cfg, path)
	if len(s.servers) > 0 || s.core == nil {
		err = errors.New("StartFrom must start the first server, and does not run on threads")
	}
	if err == nil {
		s.Sleep(max(0, i.entries[0].Time.UTC().Sub(s.clients.Now())))
		err = i.store(chain.Limits{MaxPayloadBytes: settings.SaveDefaults(cfg.Saves).MaxPayloadBytes})
	}
	if err != nil {
		s.fail(checkSetUp, fmt.Sprintf("%s: %v", path, err))
		s.FailNow()
	}
	i.Server = s.Start(cfg)
	return i
}

// read takes the first life of the file.
func (i *Incident) read(cfg runtime.Config, path string) error {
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
	i.World = file.World
	if data, err = file.Load(ctx, file.KeyframeOf(starts[0].Segment)); err != nil {
		return err
	}
	var gameErr error
	i.game, gameErr = (*driver.Registry)(cmp.Or(cfg.Registry, world.NewRegistry())).Compile()
	i.keyframe, err = driver.DecodeKeyframe(ctx, i.World, data)
	for cursor := file.From(starts[0].Segment); err == nil; {
		var item *recording.Item
		if item, err = cursor.Next(ctx); err == nil && item.Kind == tape.Open && item.Segment > starts[0].Segment {
			break
		} else if err == nil && item.Kind != tape.Rollback {
			i.entries = append(i.entries, item.Entry)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, gameErr)
}

// store writes the world, and the profile of each player as it first comes to the world.
func (i *Incident) store(limits chain.Limits) error {
	entrants, err := i.keyframe.TakeEntrants()
	for n := range i.entries {
		entrants = append(entrants, i.entrantsOf(&i.entries[n])...)
	}
	for _, e := range entrants {
		if key := driver.ProfileKey(e.User); err == nil && len(e.Profile) > 0 && i.sim.store.heads[key].Serial == 0 {
			_, err = i.put(key, driver.ProfileSchema, driver.ProfileVersion, e.Profile)
		}
	}
	c := i.keyframe.Checkpoint
	if c.Experience == "" { // the world was new
		return err
	}
	c.Recorded = driver.Recorded{}
	content, contentErr := c.Content()
	if err = cmp.Or(err, contentErr); err != nil {
		return err
	}
	_, err = chain.Replace(i.World, chain.Position{}, limits, content, func(txn chain.Txn) (head chain.Head, err error) {
		for _, piece := range txn.Put {
			_, pieceErr := i.put(piece.Key, chain.PieceSchema, chain.Version, piece.Payload)
			err = cmp.Or(err, pieceErr)
		}
		if txn.Root == nil || err != nil {
			return head, err
		}
		root, err := i.put(driver.WorldKey(i.World), chain.RootSchema, chain.Version, txn.Root)
		return chain.HeadOf(&root), err
	})
	return err
}

func (i *Incident) put(key saveload.Key, schema string, version int, payload []byte) (saveload.Head, error) {
	st := i.sim.store
	info := saveload.Info{Schema: schema, Version: version, Size: int64(len(payload)), SavedAt: i.sim.clients.Now().UTC()}
	write := saveload.Write{Key: key, Record: saveload.Record{Info: info, Data: record.Seal(key, schema, version, payload)}}
	outcome := st.Store.Commit(context.Background(), []saveload.Txn{{ID: saveload.WriteID{math.MaxUint8}, Writes: []saveload.Write{write}}})[0]
	if outcome.Err != nil {
		return saveload.Head{}, outcome.Err
	}
	st.heads[key] = outcome.Heads[0]
	i.sim.checks.Preloaded(key, outcome.Heads[0].Revision, payload)
	return outcome.Heads[0], nil
}

func (i *Incident) entrantsOf(e *tape.Entry) []driver.Entrant {
	if e.Kind != tape.Input {
		return nil
	}
	if e.Name == driver.LoadEntry {
		load, _ := driver.DecodeLoad(e) // one that cannot be read seats nobody
		return load.Waiting
	}
	input, _ := i.game.Decode(e) // as above
	if enter, is := input.(driver.Enter); is {
		return []driver.Entrant{enter.Entrant}
	}
	return nil
}

// Play gives the world what it was given in production, up to its first restart: the joins, commands, keys, letters and switches,
// each once, at its tick and its time. It reconnects after a fault, and goes on whatever an input comes to. Background work,
// timers and alarms run for real.
func (i *Incident) Play() {
	for _, p := range i.keyframe.Present {
		if !p.Private {
			i.try(func(ctx context.Context) error { return i.connect(ctx, p.User) })
		}
	}
	tick, goal := i.entries[0].Tick, i.keyframe.Goal
	for n := range i.entries {
		e := &i.entries[n]
		if e.Kind == tape.Input && e.Name == driver.LoadEntry {
			load, _ := driver.DecodeLoad(e) // one that cannot be read leads nowhere
			goal = load.Goal
		}
		give := i.inputOf(e, goal)
		if give == nil && n < len(i.entries)-1 && e.Kind != tape.Alarm {
			continue
		}
		if ticks := int(e.Tick - tick); e.Tick > tick {
			i.try(func(ctx context.Context) (err error) {
				_, err = i.world.Step(ctx, ticks)
				return err
			})
			tick = e.Tick
		}
		i.sim.Sleep(max(0, e.Time.UTC().Sub(i.sim.clients.Now())))
		if give != nil {
			i.try(give)
		}
	}
}

// try opens the world if need be, and forgets the handles if they may have gone stale.
func (i *Incident) try(do func(context.Context) error) {
	ctx, cancel := i.sim.WithTimeout(i.sim.ctx, incidentTimeout)
	defer cancel()
	var err error
	if i.world == nil {
		i.world, err = i.Server.Runtime().Open(ctx, i.World, i.keyframe.Goal.URL, runtime.Stepped, runtime.Assigned(i.keyframe.Goal.Experience),
			runtime.TickRate(i.keyframe.TickRate), runtime.Seed(i.keyframe.Seed()))
	}
	if err == nil {
		err = do(ctx)
	}
	if mayPass(err) {
		i.world = nil
		clear(i.players)
	}
}

const incidentTimeout = 10 * time.Second

func (i *Incident) connect(ctx context.Context, user string, options ...runtime.JoinOption) (err error) {
	if i.players[user] == nil {
		i.players[user], err = i.world.Join(ctx, user, options...)
	}
	return err
}

// inputOf returns what gives an entry to the world, or nil. goal is that of the last load.
func (i *Incident) inputOf(e *tape.Entry, goal driver.Goal) func(context.Context) error {
	if entrants := i.entrantsOf(e); len(entrants) > 0 {
		return func(ctx context.Context) (err error) {
			for _, entrant := range entrants {
				delete(i.players, entrant.User)
				err = errors.Join(err, i.connect(ctx, entrant.User, joinOptionsOf(entrant)...))
			}
			return err
		}
	}
	if e.Kind == tape.Switch { // the note follows its input
		return func(ctx context.Context) error { return i.change(ctx, goal) }
	}
	input, err := i.game.Decode(e)
	if err != nil {
		return nil
	}
	as := func(user string, do func(context.Context, *runtime.Player) error) func(context.Context) error {
		return func(ctx context.Context) error {
			if err := i.connect(ctx, user); err != nil {
				return err
			}
			return do(ctx, i.players[user])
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
				return runtime.SendToPlayer(ctx, i.Server.Runtime(), in.User, in.Command)
			}
		case in.User == "":
			return func(ctx context.Context) error { return ask(ctx, i.world) }
		}
		return as(in.User, func(ctx context.Context, p *runtime.Player) error { return ask(ctx, p) })
	case driver.Press:
		return as(in.User, func(ctx context.Context, p *runtime.Player) error {
			_, err := p.Press(ctx, in.Key)
			return err
		})
	case driver.Leave:
		return as(in.User, func(ctx context.Context, p *runtime.Player) error {
			delete(i.players, in.User)
			return p.Leave(ctx)
		})
	case driver.Connection:
		return as(in.User, func(ctx context.Context, p *runtime.Player) error {
			if in.Connected {
				return nil
			}
			delete(i.players, in.User)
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

func (i *Incident) change(ctx context.Context, goal driver.Goal) (err error) {
	if !goal.FeaturesOnly {
		return i.world.Switch(ctx, goal.URL)
	}
	for feature, on := range world.Sorted(goal.Overrides) {
		err = errors.Join(err, i.world.SetFeature(ctx, feature, on))
	}
	return err
}
