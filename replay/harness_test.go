package replay_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/replay"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// town is a recorded runtime, in a bubble whose clock moves only when everything waits.
type town struct {
	*testing.T
	ctx   context.Context //nolint:containedctx // it is the test's
	store *memstore.Store
	link  *link
	rt    *runtime.Runtime
	rules testarmory.Rules
	log   lockedText
}

// link is one process's way to the store.
type link struct {
	saveload.Store
	cut, refusesRecordings atomic.Bool
}

func (l *link) Commit(ctx context.Context, txns []saveload.Txn) (outcomes []saveload.Outcome) {
	for _, txn := range txns {
		if l.cut.Load() || l.refusesRecordings.Load() && strings.Contains(txn.Writes[0].Key.Name, "recording") {
			outcomes = append(outcomes, saveload.Outcome{Verdict: saveload.Refused, Err: saveload.ErrFull})
		} else {
			outcomes = append(outcomes, l.Store.Commit(ctx, []saveload.Txn{txn})...)
		}
	}
	return outcomes
}

type lockedText struct {
	sync.Mutex
	strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Builder.Write(p)
}

func (l *lockedText) text() string {
	l.Lock()
	defer l.Unlock()
	return l.String()
}

func inTown(t *testing.T, rules testarmory.Rules, test func(*town)) {
	synctest.Test(t, func(t *testing.T) {
		n := &town{T: t, ctx: t.Context(), store: memstore.New(), rules: rules}
		n.start(runtime.Record(time.Hour))
		defer func() { _ = n.rt.Stop(n.ctx) }() // the tests that care have stopped it
		test(n)
		assert.NotContains(t, n.log.text(), "an actor panicked")
	})
}

func (n *town) start(options ...runtime.WorldOption) {
	n.link = &link{Store: n.store}
	var err error
	n.rt, err = runtime.Start(n.ctx, runtime.Config{
		Content: testarmory.Content, Registry: testarmory.Registry(n.rules), Store: n.link, Worlds: options, Logger: slog.New(slog.NewTextHandler(&n.log, nil)),
	})
	require.NoError(n, err)
}

func (n *town) restart(options ...runtime.WorldOption) {
	require.NoError(n, n.rt.Stop(n.ctx))
	n.start(options...)
}

func (n *town) crash() {
	n.link.cut.Store(true)
	now, cancel := context.WithCancel(n.ctx)
	cancel()
	require.Error(n, n.rt.Stop(now))
	n.start(runtime.Record(time.Hour))
}

func (n *town) open(name string, options ...runtime.WorldOption) *runtime.World {
	w, err := n.rt.Open(n.ctx, name, "", options...)
	require.NoError(n, err)
	return w
}

func (n *town) join(w *runtime.World, user string) *runtime.Player {
	p, err := w.Join(n.ctx, user)
	require.NoError(n, err)
	return p
}

// give runs commands, a tenth of a second apart, whatever they come to.
func (n *town) give(from runtime.Sender, commands ...any) {
	for _, command := range commands {
		_, err := runtime.Ask[any](n.ctx, from, command)
		require.NotErrorIs(n, err, runtime.ErrNotRun)
		time.Sleep(100 * time.Millisecond)
	}
}

func (n *town) history(q history.Query) (entries []history.Entry) {
	require.NoError(n, n.rt.FlushRecordings(n.ctx))
	return n.stored(q)
}

func (n *town) stored(q history.Query) (entries []history.Entry) {
	for entry, err := range history.In(n.store).Entries(n.ctx, q) {
		require.NoError(n, err)
		entries = append(entries, entry)
	}
	return entries
}

// lines gives each entry's world, kind, user and name, and says if it has failed or was undone.
func lines(entries []history.Entry) (told []string) {
	for _, e := range entries {
		words := []string{e.World, string(e.Kind), e.User, e.Name}
		if e.Error != "" && e.Kind != history.Panic && e.Kind != history.Close {
			words = append(words, "failed")
		}
		if e.Undone {
			words = append(words, "undone")
		}
		told = append(told, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return told
}

func game(rules testarmory.Rules) replay.Game {
	return replay.Game{Registry: testarmory.Registry(rules), Content: testarmory.Content}
}

func (n *town) replay(rules testarmory.Rules) *replay.Replay {
	require.NoError(n, n.rt.FlushRecordings(n.ctx))
	r, err := replay.Open(n.ctx, game(rules), n.rt.History(), "town")
	require.NoError(n, err)
	n.Cleanup(func() { assert.NoError(n, r.Close()) })
	return r
}

func (n *town) verify(rules testarmory.Rules) replay.Report {
	report, err := n.replay(rules).Verify(n.ctx)
	require.NoError(n, err)
	return report
}

// everything returns all the payloads that the store holds.
func (n *town) everything() string { return n.payloads(func(saveload.Key) bool { return true }) }

func (n *town) payloads(wanted func(saveload.Key) bool) string {
	var all strings.Builder
	require.NoError(n, n.store.Dump(n.ctx, func(e saveload.Entry) (err error) {
		if !wanted(e.Key) {
			return nil
		}
		for _, sealed := range e.Records {
			_, _, payload, openErr := record.Open(e.Key, sealed, 1<<30)
			all.Write(payload)
			err = errors.Join(err, openErr)
		}
		return err
	}))
	return all.String()
}

func swords(w *world.World, user string) int {
	if p := w.Player(user); p != nil {
		return world.Get[testarmory.Bag](p).Swords
	}
	return -1
}

func smithy(r *replay.Replay) *testarmory.Smithy { return world.Get[testarmory.Smithy](r.World()) }
