package indexedjournal

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
)

// requireRecovers opens a disk after a power loss, and finds one of the allowed states.
func requireRecovers(t *testing.T, disk vfs.FS, allowed []string, when ...any) {
	t.Helper()
	s, err := Open(disk, dir, small)
	require.NoError(t, err, when...)
	state, err := contents(t.Context(), s)
	require.NoError(t, s.Close())
	require.NoError(t, err, when...)
	require.Contains(t, allowed, state, when...)
}

func TestPowerLossAtEveryFileOperationLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	steps, states := workload(t)
	type crash struct {
		disk *vfs.MemFS
		op   errorfs.Op
		done int64
	}
	var (
		mu      sync.Mutex
		crashes []crash
		ops     int
		done    atomic.Int64
	)
	mem, random := crashfs.New(), rand.New(rand.NewPCG(1, 2))
	disk := errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if ops++; ops%stride != 0 {
			return nil
		}
		for _, percent := range []int{0, 50, 100} {
			for op.Kind.ReadOrWrite() == errorfs.OpIsWrite { // until no step ends during the copying
				before := done.Load()
				clone := mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: random})
				if done.Load() == before {
					crashes = append(crashes, crash{clone, op, before})
					break
				}
			}
		}
		return nil
	}))
	s := open(t, disk)
	for _, step := range steps {
		if step == nil {
			require.NoError(t, s.Close())
			s = open(t, disk)
		} else {
			require.NoError(t, step(t.Context(), s))
		}
		done.Add(1)
	}
	require.NoError(t, s.Close())

	require.Greater(t, len(crashes), 500/stride)
	seen := seenCrashes{}
	for i, c := range crashes {
		if seen.isNew(t, c.disk, c.done) {
			requireRecovers(t, c.disk, states[c.done:min(int(c.done)+2, len(states))], "crash %d, before %+v", i, c.op)
		}
		crashes[i].disk = nil
	}
	require.Greater(t, len(seen), 100/stride)
	t.Log(len(crashes), "crashes, of which", len(seen), "differ")
}

// seenCrashes holds what crashes have left on the disk, each with how many steps had been acknowledged.
type seenCrashes map[seenCrash]bool

type seenCrash struct {
	files crashfs.Digest
	done  int64
}

func (s seenCrashes) isNew(t *testing.T, disk vfs.FS, done int64) bool {
	files, err := crashfs.DigestOf(disk)
	require.NoError(t, err)
	before := len(s)
	s[seenCrash{files, done}] = true
	return len(s) > before
}

// failingDisk fails its nth operation and, if lasting, every later one until it is mended.
type failingDisk struct {
	left    atomic.Int64
	lasting bool
	broken  atomic.Bool
}

func (d *failingDisk) inject(errorfs.Op) error {
	if d.left.Add(-1) == 0 {
		d.broken.Store(d.lasting)
		return syscall.EIO
	}
	if d.broken.Load() {
		return syscall.EIO
	}
	return nil
}

func TestAnIOErrorAtEveryFileOperationLosesNothingAndPasses(t *testing.T) {
	t.Parallel()
	steps, states := workload(t)
	for name, sweep := range map[string]struct {
		lasting bool
		stride  int64
	}{"once": {false, stride}, "lasting, at every third": {true, 3 * stride}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := int64(1)
			for runWithFault(t, steps, states, n, sweep.lasting) {
				n += sweep.stride
			}
			require.Greater(t, n, int64(300))
			t.Log(n, "operations")
		})
	}
}

// runWithFault reports whether the workload reached its nth file operation.
func runWithFault(t *testing.T, steps []step, states []string, n int64, lasting bool) bool {
	mem, fault := crashfs.New(), &failingDisk{lasting: lasting}
	fault.left.Store(n)
	disk := errorfs.Wrap(mem, errorfs.InjectorFunc(fault.inject))
	var s *Store
	retry := func(try func() error, failed func()) {
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
			err := try()
			if err == nil {
				return
			}
			require.True(t, time.Now().Before(deadline), "after a fault at operation %d the store still says: %v", n, err)
			failed()
			fault.broken.Store(false)
		}
	}
	reopen := func() { retry(func() (err error) { s, err = Open(disk, dir, small); return err }, func() {}) }
	reopen()
	for i, step := range steps {
		if step == nil {
			require.NoError(t, s.Close())
			reopen()
			continue
		}
		retry(func() error { return step(t.Context(), s) }, func() {
			allowed := states[i : i+2]
			if shown, err := contents(t.Context(), s); err == nil {
				require.Contains(t, allowed, shown, "fault at operation %d", n)
				allowed = allowed[slices.Index(allowed, shown):] // whatever was shown is durable
			}
			requireRecovers(t, mem.CrashClone(vfs.CrashCloneCfg{}), allowed, "fault at operation %d", n)
		})
	}
	crashed := mem.CrashClone(vfs.CrashCloneCfg{})
	require.NoError(t, s.Close())
	requireRecovers(t, crashed, states[len(steps):], "fault at operation %d", n)
	return fault.left.Load() <= 0
}
