package formats_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/internal/store/indexedjournal"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pgstore"
)

// apples says where the apples are that the picks of an upgrade move. ForkAna is ana's private profile in the fork.
type apples struct{ Farm, Ana, Bo, Fork, ForkAna int }

// upgradeStates holds what the first release has stored, and then the state after each pick. Any other state is a mix.
var upgradeStates = []apples{{62, 5, 2, 62, 5}, {59, 8, 2, 62, 5}, {55, 8, 6, 62, 5}, {55, 8, 6, 61, 6}}

// upgrade resumes every world of the first release's store, changes it and saves it. It counts the picks that are durable.
func upgrade(t *testing.T, store saveload.Store, durable *atomic.Int64) {
	ctx, rt := t.Context(), start(t, store)
	watcher := rt.Watch()
	harbour := must(rt.Open(ctx, "harbour", ""))(t)
	pick := func(world, user string, count int) {
		w := must(rt.Open(ctx, world, "", runtime.ResumeOnly()))(t)
		must(runtime.Ask[int](ctx, must(w.Join(ctx, user))(t), Pick{count}, runtime.Durable()))(t)
		durable.Add(1)
	}
	pick("farm", "ana", 3)
	pick("farm", "bo", 4)
	pick("fork", "ana", 1)
	awaitApples(t, watcher, harbour, 120)
	must(must(rt.Open(ctx, "market", "", runtime.ResumeOnly()))(t).Step(ctx, 1))(t)
	require.NoError(t, rt.Stop(ctx))

	for _, entry := range entriesOf(t, store) {
		if len(entry.Head.Kept) > 0 && entry.Key.Space != saveload.SpaceSaves {
			newest := entry.Head.Kept[0]
			want := map[string]int{driver.CheckpointSchema: driver.CheckpointVersion, driver.ProfileSchema: driver.ProfileVersion}
			assert.Equal(t, want[newest.Schema], newest.Version, "%v is upgraded", entry.Key)
		}
	}
	require.NoError(t, store.Close())
}

// checkUpgrade opens what an upgrade has left, and returns its state, which must have every pick that was durable.
func checkUpgrade(t *testing.T, store saveload.Store, durable int64) apples {
	ctx, rt := t.Context(), start(t, store)
	defer func() {
		assert.NoError(t, rt.Stop(ctx))
		assert.NoError(t, store.Close())
	}()
	require.Empty(t, must(rt.CheckStored(ctx))(t))
	look := func(w *runtime.World) View { return must(runtime.Ask[View](ctx, w, Look{}))(t) }
	resume := func(name string, users ...string) *runtime.World {
		w := must(rt.Open(ctx, name, "", runtime.ResumeOnly()))(t)
		for _, user := range users {
			must(w.Join(ctx, user))(t)
		}
		return w
	}
	harbour, market := must(rt.Open(ctx, "harbour", ""))(t), resume("market")
	farm := resume("farm", "ana", "bo")
	ofFarm, ofFork := look(farm), look(resume("fork", "ana"))
	found := apples{
		Farm: ofFarm.Field.Apples, Ana: ofFarm.Players["ana"].Apples, Bo: ofFarm.Players["bo"].Apples,
		Fork: ofFork.Field.Apples, ForkAna: ofFork.Players["ana"].Apples,
	}
	require.Contains(t, upgradeStates[durable:], found)
	assert.Equal(t, []uint64{983, 76, 687, 345, 561}, ofFarm.Field.Rolls)

	// Letters go in order, so the first release's letter is there before this one, and would be if it came twice.
	for _, to := range []struct {
		world  *runtime.World
		apples int
	}{{harbour, 121}, {market, 111}} {
		watcher := rt.Watch()
		must(runtime.Ask[int](ctx, farm, Ship{To: to.world.Name(), Apples: 1}, runtime.Durable()))(t)
		awaitApples(t, watcher, to.world, to.apples)
		assert.Equal(t, to.apples, look(to.world).Field.Apples)
	}
	return found
}

// kill is what a process leaves that ends in the middle of an upgrade.
type kill struct {
	name    string
	durable int64
	reopen  func(*testing.T) saveload.Store
}

func checkKills(t *testing.T, kills []kill) {
	seen := map[apples]bool{}
	for _, k := range kills {
		t.Run(k.name, func(t *testing.T) { seen[checkUpgrade(t, k.reopen(t), k.durable)] = true })
	}
	assert.Len(t, seen, len(upgradeStates), "some kill has left each state")
}

func TestAFolderIsUpgradedWholeWhereverThePowerIsCut(t *testing.T) {
	for _, name := range []string{"pebble", "pebble-killed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const dir = "/store"
			open := func(t *testing.T, disk vfs.FS) saveload.Store {
				return must(indexedjournal.Open(disk, dir, indexedjournal.Config{MustExist: true}))(t)
			}
			disk := crashfs.New()
			must(vfs.Clone(vfs.Default, disk, filepath.Join(firstFormat, name), dir, vfs.CloneSync))(t)
			root := must(disk.OpenDir("/"))(t)
			require.NoError(t, errors.Join(root.Sync(), root.Close()))

			type remains struct {
				files   crashfs.Digest
				durable int64
			}
			var (
				mu      sync.Mutex
				kills   []kill
				durable atomic.Int64
			)
			seen, random := map[remains]bool{}, rand.New(rand.NewPCG(1, 2))
			cutPower := func() {
				mu.Lock()
				defer mu.Unlock()
				// A process that is killed loses nothing that it has written. A loss of power loses some or all of what is not synced.
				for _, percent := range []int{100, 50, 0} {
					before := durable.Load()
					left := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: random})
					files, err := crashfs.DigestOf(left)
					if assert.NoError(t, err) && !seen[remains{files, before}] {
						seen[remains{files, before}] = true
						kills = append(kills, kill{fmt.Sprint("cut ", len(kills)), before, func(t *testing.T) saveload.Store { return open(t, left) }})
					}
				}
			}
			upgrade(t, open(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
					cutPower()
				}
				return nil
			}))), &durable)
			cutPower()
			checkKills(t, kills)
		})
	}
}

// serialStore commits for one caller at a time, so that no transaction is under way while its gate is called.
type serialStore struct {
	gatedStore
	mu sync.Mutex
}

func (s *serialStore) Commit(ctx context.Context, txns []saveload.Txn) []saveload.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gatedStore.Commit(ctx, txns)
}

// PostgreSQL commits a transaction whole or not at all, so a kill leaves the rows as they are between two of them.
func TestPostgresIsUpgradedWholeWhereverTheProcessIsKilled(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), testservers.StartPostgres(t)
	admin := must(pgx.Connect(ctx, server.URL))(t)
	defer func() { assert.NoError(t, admin.Close(ctx)) }()
	must(admin.Exec(ctx, string(must(os.ReadFile(filepath.Join(firstFormat, "postgres.sql")))(t))))(t)
	must(admin.Exec(ctx, "CREATE TABLE public.kills (number integer, heads greenroom.heads[], records greenroom.records[])"))(t)
	open := func(t *testing.T) saveload.Store {
		return must(pgstore.Open(ctx, server.URL, pgstore.Options{MustExist: true}))(t)
	}

	var (
		kills   []kill
		durable atomic.Int64
	)
	keepRows := func(saveload.Txn) error {
		number := len(kills)
		kills = append(kills, kill{fmt.Sprint("kill ", number), durable.Load(), func(t *testing.T) saveload.Store {
			must(admin.Exec(ctx, fmt.Sprintf(`DELETE FROM greenroom.heads; DELETE FROM greenroom.records;
				INSERT INTO greenroom.heads OVERRIDING SYSTEM VALUE SELECT h.* FROM public.kills, unnest(heads) h WHERE number = %[1]d;
				INSERT INTO greenroom.records SELECT r.* FROM public.kills, unnest(records) r WHERE number = %[1]d`, number)))(t)
			// The claims of the killed process would only make each opening wait for Saves.ClaimWait.
			must(admin.Exec(ctx, "UPDATE greenroom.heads SET holder = ''"))(t)
			return open(t)
		}})
		_, err := admin.Exec(ctx, `INSERT INTO public.kills
			VALUES ($1, ARRAY(SELECT h FROM greenroom.heads h), ARRAY(SELECT r FROM greenroom.records r))`, number)
		return err
	}
	upgrade(t, &serialStore{gatedStore: gatedStore{open(t), keepRows}}, &durable)
	require.NoError(t, keepRows(saveload.Txn{}))
	checkKills(t, kills)
}
