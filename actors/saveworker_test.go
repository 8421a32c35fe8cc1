package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/measure/metrics"
	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// saveRig is a SaveWorker and a LoadWorker alone in a simulation. It is also their store, whose commits take a second.
type saveRig struct {
	saveload.Store
	r        *require.Assertions
	e        *engine.Engine
	worker   *engine.Ref
	metrics  *metrics.Metrics
	silent   bool // commits land, and their answers are lost
	observer func(event any)

	valley, profile, slot saveload.Key
}

func (g *saveRig) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	_ = g.e.Sleep(context.Background(), time.Second)
	outcomes := g.Store.Commit(ctx, txns)
	if g.silent {
		return headrules.Same(len(txns), saveload.Unknown, errors.New("no answer"))
	}
	return outcomes
}

func withSaveRig(t *testing.T, options saveload.Options, test func(g *saveRig)) {
	system := engine.NewSystem()
	for seed := range uint64(5) {
		sim := engine.NewSim(system, seed)
		g := &saveRig{
			Store: memstore.New(), r: require.New(t), e: sim.NewEngine(slog.New(slog.DiscardHandler)), observer: func(any) {},
			valley:  saveload.Key{Space: saveload.SpaceWorlds, Slot: saveload.Slot{Name: "valley"}},
			profile: saveload.Key{Space: saveload.SpaceProfiles, Slot: saveload.Slot{User: "ana"}},
			slot:    saveload.Key{Slot: saveload.Slot{User: "ana", Name: "options"}},
		}
		var err error
		g.metrics, err = metrics.New(nil, nil)
		g.r.NoError(err)
		g.e.SetObserver(func(event any) { g.observer(event) })
		g.r.NoError(sim.Run(1_000_000, func(context.Context, *engine.Engine) {
			cfg := saveConfig{Store: g, Options: options, Metrics: g.metrics}
			loader, _ := g.e.Spawn("LoadWorker", newLoadWorker(cfg))
			g.worker, _ = g.e.Spawn("SaveWorker", newSaveWorker(cfg, []*engine.Ref{loader}))
			test(g)
			g.worker.Stop()
			loader.Stop()
			g.sleep(time.Minute)
		}))
		g.r.Zero(g.e.Census())
		sim.Close()
	}
}

func (g *saveRig) sleep(d time.Duration) { _ = g.e.Sleep(context.Background(), d) }

func (g *saveRig) send(m messages.Commit, changes ...messages.Change) *engine.Promise[messages.Committed] {
	m.Changes, m.Reply = changes, engine.NewPromise[messages.Committed](g.e, "a commit")
	g.worker.Tell(&m)
	return m.Reply
}

func (g *saveRig) put(key saveload.Key) *engine.Promise[messages.Committed] {
	return g.send(messages.Commit{}, messages.Change{Key: key, Payload: []byte("v")})
}

func (g *saveRig) load(key saveload.Key) *engine.Promise[messages.Loaded] {
	reply := engine.NewPromise[messages.Loaded](g.e, "a load")
	g.worker.Tell(&messages.Load{Key: key, Reply: reply})
	return reply
}

func (g *saveRig) drain(now bool) *engine.Promise[[]saveload.Key] {
	reply := engine.NewPromise[[]saveload.Key](g.e, "a drain")
	g.worker.Tell(&messages.Drain{Now: now, Reply: reply})
	return reply
}

func (g *saveRig) claim(key saveload.Key) messages.SlotState {
	claim := messages.Change{Key: key, Kind: saveload.WriteClaim, Holder: "node", TakeOver: true}
	return rigValue(g, g.send(messages.Commit{}, claim)).Slots[0]
}

func rigValue[T any](g *saveRig, reply *engine.Promise[T]) T {
	value, err := reply.Wait(context.Background())
	g.r.NoError(err)
	return value
}

func rigError[T any](reply *engine.Promise[T]) error {
	_, err := reply.Wait(context.Background())
	return err
}

func TestALoneSaveWaitsAMillisecondAtMostBehindACrowd(t *testing.T) {
	withSaveRig(t, saveload.Options{}, func(g *saveRig) {
		crowd := func(round int) (last *engine.Promise[messages.Committed]) {
			for i := range 24 {
				last = g.put(saveload.Key{Slot: saveload.Slot{Name: fmt.Sprint(round, " ", i)}})
			}
			return last
		}
		rigValue(g, crowd(0))
		g.sleep(time.Minute)
		g.put(g.valley)
		g.sleep(time.Second / 2)
		start := g.e.Now()
		rigValue(g, g.put(g.slot))
		g.r.InDelta(time.Second, g.e.Now().Sub(start), float64(time.Millisecond))
	})
}

func TestSaveWorkerQueuesWorldsWhateverThePolicyScopeAndLimits(t *testing.T) {
	withSaveRig(t, saveload.Options{Scope: saveload.ScopeGlobal, MaxWaitingPerSlot: 1}, func(g *saveRig) {
		start := g.e.Now()
		g.put(g.slot)
		g.put(g.valley)
		g.put(g.valley)
		g.r.EqualValues(3, rigValue(g, g.put(g.valley)).Slots[0].Revision)
		g.r.Equal(3*time.Second, g.e.Now().Sub(start))
	})
}

func TestSaveWorkerNamesTheClaimThatACheckpointHasLost(t *testing.T) {
	withSaveRig(t, saveload.Options{}, func(g *saveRig) {
		world, player := g.claim(g.valley), g.claim(g.profile)
		g.claim(g.profile)
		err := rigError(g.send(messages.Commit{Checkpoint: true},
			messages.Change{Key: g.valley, Epoch: world.Epoch}, messages.Change{Key: g.profile, Epoch: player.Epoch}))
		g.r.Equal(&saveload.Error{Key: g.profile, Err: saveload.ErrFenced}, err)
		g.r.ErrorIs(rigError(g.load(g.valley)), saveload.ErrNotFound)
	})
}

func TestSaveWorkerResolvesACheckpointForAsLongAsItTakes(t *testing.T) {
	withSaveRig(t, saveload.Options{}, func(g *saveRig) {
		g.silent = true
		checkpoint := g.send(messages.Commit{Checkpoint: true}, messages.Change{Key: g.valley})
		drained := g.drain(false)
		g.sleep(time.Hour)
		g.r.False(checkpoint.Done() || drained.Done())
		g.silent = false
		g.r.EqualValues(1, rigValue(g, checkpoint).Slots[0].Revision)
		g.r.Empty(rigValue(g, drained))
	})
}

func TestSaveWorkerAnswersAReplayedClaimWithItsOwnEpoch(t *testing.T) {
	withSaveRig(t, saveload.Options{}, func(g *saveRig) {
		rigValue(g, g.put(g.valley))
		g.silent = true
		claim := g.send(messages.Commit{}, messages.Change{Key: g.valley, Kind: saveload.WriteClaim, Holder: "node"})
		g.sleep(1500 * time.Millisecond)
		rival := saveload.Write{Key: g.valley, Kind: saveload.WriteClaim, Holder: "rival", Expect: 2}
		g.r.Equal(saveload.Committed, g.Store.Commit(context.Background(), []saveload.Txn{{Writes: []saveload.Write{rival}}})[0].Verdict)
		g.silent = false
		state := rigValue(g, claim).Slots[0]
		g.r.EqualValues(1, state.Epoch)
		g.r.Equal("v", string(state.Payload))
	})
}

func TestSaveWorkerStopsInSteps(t *testing.T) {
	withSaveRig(t, saveload.Options{}, func(g *saveRig) {
		g.worker.Tell(messages.RefuseSaves{})
		g.r.ErrorIs(rigError(g.put(g.slot)), saveload.ErrStopped)
		g.r.ErrorIs(rigError(g.load(g.slot)), saveload.ErrStopped)
		g.r.ErrorIs(rigError(g.send(messages.Commit{}, messages.Change{Key: g.profile, IfRevision: 9})), saveload.ErrConflict)
		rigValue(g, g.put(g.profile)) // makes up for the failure

		g.silent = true
		g.put(g.valley)
		drained := g.drain(false)
		g.r.ErrorIs(rigError(g.put(g.profile)), saveload.ErrStopped)
		waiting := g.send(messages.Commit{Checkpoint: true}, messages.Change{Key: g.valley})
		g.sleep(5 * time.Second)
		g.r.False(waiting.Done())
		g.r.Equal([]saveload.Key{g.valley}, rigValue(g, g.drain(true)))
		g.r.Equal([]saveload.Key{g.valley}, rigValue(g, drained))
		g.r.ErrorIs(rigError(waiting), saveload.ErrStopped)
	})
}

func TestSaveWorkerErasesAfterTheUsersCheckpoint(t *testing.T) {
	withSaveRig(t, saveload.Options{}, func(g *saveRig) {
		g.send(messages.Commit{Checkpoint: true}, messages.Change{Key: g.valley}, messages.Change{Key: g.profile})
		erased := engine.NewPromise[struct{}](g.e, "an erase")
		g.worker.Tell(&messages.Erase{User: "ana", Reply: erased})
		rigValue(g, erased)
		g.r.ErrorIs(rigError(g.load(g.profile)), saveload.ErrNotFound)
		rigValue(g, g.load(g.valley))
	})
}

func TestSaveWorkerAnswersAllThatItOwesWhenItPanics(t *testing.T) {
	withSaveRig(t, saveload.Options{}, func(g *saveRig) {
		g.observer = func(event any) {
			if _, answering := event.(messages.CommitAnswered); answering {
				panic("a bug")
			}
		}
		running, waiting, last, load := g.put(g.valley), g.put(g.valley), g.put(g.valley), g.load(g.valley)
		g.r.ErrorIs(rigError(running), saveload.ErrOutcomeUnknown, "it was written")
		g.r.ErrorIs(rigError(waiting), saveload.ErrStopped)
		g.r.ErrorIs(rigError(last), saveload.ErrStopped)
		g.r.ErrorIs(rigError(load), saveload.ErrStopped)
	})
}

func TestSaveWorkerShowsAndCountsEachRequest(t *testing.T) {
	withSaveRig(t, saveload.Options{Policy: saveload.Latest}, func(g *saveRig) {
		var events []string
		g.observer = func(event any) {
			switch e := event.(type) {
			case messages.CommitAccepted:
				events = append(events, fmt.Sprint("accept ", e.ID))
			case messages.CommitMerged:
				events = append(events, fmt.Sprint("merge ", e.ID, " into ", e.Into))
			case messages.CommitStarted:
				events = append(events, fmt.Sprint("start ", e.ID))
			case messages.CommitAnswered:
				events = append(events, fmt.Sprint("answer ", e.ID, " with ", e.Slots[0].Revision))
			case messages.LoadAccepted:
				events = append(events, fmt.Sprint("accept load ", e.ID))
			case messages.LoadAnswered:
				events = append(events, fmt.Sprintf("load %d finds %s", e.ID, e.Loaded.Value))
			}
		}
		for range 3 {
			g.put(g.slot)
		}
		rigValue(g, g.load(g.slot))
		g.r.Equal([]string{
			"accept 1", "start 1", "accept 2", "accept 3", "merge 2 into 3", "accept load 4",
			"start 3", "answer 1 with 1", "answer 2 with 2", "answer 3 with 2", "load 4 finds v",
		}, events)
		g.r.Equal(metrics.Totals{SavesCommitted: 3, SavesWritten: 2, SaveBytes: 3, SaveTime: 5 * time.Second, Loads: 1}, g.metrics.Totals())
	})
}
