package durability

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/indexedjournal"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/saveload/pebblestore"
	"github.com/greenroom/greenroom/saveload/pgstore"
	"github.com/greenroom/greenroom/world"
)

// Each move takes a coin from one account of a table to a player's profile.

const content = `{kind: Experience, name: E, default: true, actions: [{type: AddComponents, world: [Bank], player: [Bag]}]}`

const bankAccounts, bankMoves = 150, 30

type (
	Bank struct {
		Accounts world.Table[int, int]
		Moves    int
	}
	Bag      struct{ Items int }
	Withdraw struct{ Move int }
	Audit    struct{}
	Balance  struct{ Moves, InAccounts, InBag int }
)

func (b *Bank) Init(*world.World) {
	for account := range bankAccounts {
		b.Accounts.Set(account, 1000)
	}
}

func openBank(ctx context.Context, store saveload.Store) (*runtime.Runtime, *runtime.Player, error) {
	r := world.NewRegistry()
	world.Component[Bank](r, "Bank")
	world.PlayerComponent[Bag](r, "Bag")
	world.Handle(r, "Withdraw", func(b *Bank, p *world.Player, c Withdraw) (int, error) {
		if c.Move > b.Moves { // otherwise it is a retry
			for i := range 5 {
				*b.Accounts.Edit((c.Move*31 + i) % bankAccounts) += 2*i - 4
			}
			*b.Accounts.Edit(c.Move % bankAccounts)--
			world.Get[Bag](p).Items++
			b.Moves++
		}
		return b.Moves, nil
	}, world.AlwaysGranted(), world.AlwaysDurable())
	world.Query(r, "Audit", func(b *Bank, p *world.Player, _ Audit) (Balance, error) {
		balance := Balance{Moves: b.Moves, InBag: world.Get[Bag](p).Items}
		for _, coins := range b.Accounts.All() {
			balance.InAccounts += coins
		}
		return balance, nil
	}, world.AlwaysGranted())
	rt, err := runtime.Start(ctx, runtime.Config{
		Content:  fstest.MapFS{"content.yaml": {Data: []byte(content)}},
		Registry: r, Store: store, Worlds: []runtime.WorldOption{runtime.Stepped},
		Saves: saveload.Options{MaxPayloadBytes: 4 << 10, ClaimWait: time.Millisecond},
	})
	if err != nil {
		return nil, nil, err
	}
	w, err := rt.Open(ctx, "bank", "")
	if err != nil {
		return rt, nil, err
	}
	p, err := w.Join(ctx, "ana")
	return rt, p, err
}

// requireBank resumes the bank, and checks that it and the profile are of one instant, at which moves or one more were made.
func requireBank(t *testing.T, store saveload.Store, moves int) {
	t.Helper()
	rt, p, err := openBank(t.Context(), store)
	require.NoError(t, err)
	defer func() { require.NoError(t, rt.Stop(t.Context())) }()
	balance, err := runtime.Ask[Balance](t.Context(), p, Audit{})
	require.NoError(t, err)
	require.Contains(t, []int{moves, moves + 1}, balance.Moves)
	require.Equal(t, Balance{balance.Moves, 1000*bankAccounts - balance.Moves, balance.Moves}, balance)
}

// rebaseCounter counts the transactions that write pieces and no root, as a new base in the background does.
type rebaseCounter struct {
	saveload.Store
	count atomic.Int64
}

func (s *rebaseCounter) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	for _, txn := range txns {
		if len(txn.Writes) > 1 && txn.Writes[0].Kind == saveload.WriteTouch && txn.Writes[1].Kind == saveload.WritePut {
			s.count.Add(1)
		}
	}
	return s.Store.Commit(ctx, txns)
}

// runBank makes moves, tells done of each, and returns how many it made. That is bankMoves, unless the job that writes a new base
// is so late that it takes more.
func runBank(t *testing.T, store saveload.Store, done func(move int)) (moves int) {
	t.Helper()
	counter := &rebaseCounter{Store: store}
	rt, p, err := openBank(t.Context(), counter)
	require.NoError(t, err)
	for moves < bankMoves || counter.count.Load() == 0 {
		moves++
		require.Less(t, moves, 1000*bankMoves, "no new base was written in the background")
		_, err := runtime.Ask[int](t.Context(), p, Withdraw{moves})
		require.NoError(t, err)
		done(moves)
	}
	require.NoError(t, rt.Stop(t.Context()))
	return moves
}

var stores = map[string]func(*testing.T) (saveload.Store, error){
	"memory": func(*testing.T) (saveload.Store, error) { return memstore.New(), nil },
	"folder": func(t *testing.T) (saveload.Store, error) {
		return pebblestore.Open(t.TempDir(), pebblestore.Options{})
	},
	"PostgreSQL": func(t *testing.T) (saveload.Store, error) {
		return pgstore.Open(t.Context(), testservers.StartPostgres(t).URL, pgstore.Options{})
	},
}

func TestAWorldOfDeltasResumesOnEveryStore(t *testing.T) {
	t.Parallel()
	for name, open := range stores {
		t.Run(name, func(t *testing.T) {
			store, err := open(t)
			require.NoError(t, err)
			defer func() { require.NoError(t, store.Close()) }()
			requireBank(t, store, runBank(t, store, func(int) {}))
		})
	}
}

func openDisk(disk vfs.FS) (*indexedjournal.Store, error) {
	return indexedjournal.Open(disk, "/data", indexedjournal.Config{Memory: 1 << 20})
}

func requireBankOn(t *testing.T, disk vfs.FS, moves int) {
	t.Helper()
	store, err := openDisk(disk)
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	requireBank(t, store, moves)
}

func TestPowerLossAtEveryFileOperationLeavesAWholeCheckpoint(t *testing.T) {
	type crash struct {
		disk  vfs.FS
		moves int
	}
	var mu sync.Mutex
	var crashes []crash
	var moves int
	disk := crashfs.New()
	store, err := openDisk(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			crashes = append(crashes, crash{disk.CrashClone(vfs.CrashCloneCfg{}), moves})
		}
		return nil
	})))
	require.NoError(t, err)
	runBank(t, store, func(move int) {
		mu.Lock()
		defer mu.Unlock()
		moves = move
	})
	require.NoError(t, store.Close())
	require.Greater(t, len(crashes), 2*bankMoves)
	type outcome struct {
		files crashfs.Digest
		moves int
	}
	seen := map[outcome]bool{}
	for i, c := range crashes {
		files, err := crashfs.DigestOf(c.disk)
		require.NoError(t, err)
		if !seen[outcome{files, c.moves}] {
			requireBankOn(t, c.disk, c.moves)
		}
		seen[outcome{files, c.moves}], crashes[i].disk = true, nil
	}
	require.Greater(t, len(seen), bankMoves)
	t.Log(len(crashes), "losses of power, of which", len(seen), "differ")
}

func TestAnIOErrorAtEveryFileOperationLeavesAWholeCheckpoint(t *testing.T) {
	t.Parallel()
	const lanes = 8 // a run mostly waits for its retries
	var running sync.WaitGroup
	for lane := range int64(lanes) {
		running.Go(func() {
			t.Run(fmt.Sprint("from operation ", lane+1), func(t *testing.T) {
				failing := lane + 1
				for failAt(t, failing) {
					failing += lanes
				}
				require.Greater(t, failing, int64(2*bankMoves))
			})
		})
	}
	running.Wait()
}

// failAt reports whether the game reached that file operation.
func failAt(t *testing.T, failing int64) bool {
	var left atomic.Int64 // it runs down once the store is open
	disk := crashfs.New()
	store, err := openDisk(errorfs.Wrap(disk, errorfs.InjectorFunc(func(errorfs.Op) error {
		if left.Add(-1) == 0 {
			return syscall.EIO
		}
		return nil
	})))
	require.NoError(t, err)
	left.Store(failing)
	moves := playThroughAFault(t, store)
	reached := left.Swap(-1) <= 0
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	_ = store.Close() // it may report the fault
	requireBankOn(t, crashed, moves)
	return reached
}

// playThroughAFault makes every move, each until it is durable.
func playThroughAFault(t *testing.T, store saveload.Store) (moves int) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for moves < bankMoves {
		rt, p, err := openBank(ctx, store)
		for err == nil && moves < bankMoves {
			if _, err = runtime.Ask[int](ctx, p, Withdraw{moves + 1}); err == nil {
				moves++
			}
		}
		require.NoError(t, ctx.Err(), "the last error was: %v", err)
		require.NotErrorIs(t, err, saveload.ErrCorrupt)
		_ = rt.Stop(ctx) // what it cannot save was not promised
	}
	return moves
}
