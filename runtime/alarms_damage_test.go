package runtime_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/alarmindex"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/world"
)

// rottingStore flips a bit in the records that a test has damaged.
type rottingStore struct {
	saveload.Store
	mu      sync.Mutex
	damaged map[saveload.Key]rot
	// onList runs after each listing of all worlds, and its error replaces the page.
	onList func() error
}

type rot struct {
	revision uint64
	reads    int // how many more show it
}

const everyRead = 1 << 30

func (s *rottingStore) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	heads, err := s.Heads(ctx, []saveload.Key{key})
	if err != nil {
		return saveload.Record{}, err
	}
	record, err := s.Store.Load(ctx, key, revision)
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.damaged[key]; err == nil && d.reads > 0 && d.revision == heads[0].Revision {
		s.damaged[key] = rot{d.revision, d.reads - 1}
		record.Data = slices.Clone(record.Data)
		record.Data[len(record.Data)/2] ^= 1
	}
	return record, err
}

func (s *rottingStore) List(ctx context.Context, space saveload.Space, query saveload.Query) ([]saveload.Listing, error) {
	page, err := s.Store.List(ctx, space, query)
	if err == nil && query.Prefix == "" && s.onList != nil {
		err = s.onList()
	}
	return page, err
}

// rottingRealm is a realm whose worlds share one bucket of the index.
type rottingRealm struct {
	*realm
	disk   *rottingStore
	names  []string
	bucket saveload.Key

	rungMu sync.Mutex
	rung   []string
}

func inRottingRealm(t *testing.T, test func(r *rottingRealm)) {
	t.Helper()
	inRealm(t, func(base *realm) {
		number := alarmindex.NumberOf("town")
		r := &rottingRealm{realm: base, bucket: number.Key(), disk: &rottingStore{Store: base.store.Store, damaged: map[saveload.Key]rot{}}}
		r.store.Store = r.disk
		for i := 0; len(r.names) < 4; i++ {
			if name := fmt.Sprint("town ", i); alarmindex.NumberOf(name) == number {
				r.names = append(r.names, name)
			}
		}
		r.onChime = func(h *Hall, _ *world.World) {
			r.rungMu.Lock()
			defer r.rungMu.Unlock()
			r.rung = append(r.rung, h.Log[len(h.Log)-1])
		}
		test(r)
	})
}

func (r *rottingRealm) closeWithAlarm(rt *runtime.Runtime, name string, after time.Duration, note string) {
	r.Helper()
	w := r.open(rt, name)
	r.setAlarm(w, after, note)
	r.close(w)
}

func (r *rottingRealm) revision(key saveload.Key) uint64 {
	heads, err := r.disk.Heads(r.ctx, []saveload.Key{key})
	require.NoError(r, err)
	return heads[0].Revision
}

func (r *rottingRealm) damage(key saveload.Key, reads int) {
	synctest.Wait()
	r.disk.mu.Lock()
	defer r.disk.mu.Unlock()
	r.disk.damaged[key] = rot{r.revision(key), reads}
}

func (r *rottingRealm) ringsAfter(wait time.Duration) []string {
	time.Sleep(wait)
	r.rungMu.Lock()
	defer r.rungMu.Unlock()
	return slices.Clone(r.rung)
}

func TestDamageToTheIndexDropsNoAlarm(t *testing.T) {
	for name, reads := range map[string]int{"one read shows it": 1, "two reads show it": 2, "every read shows it": everyRead} {
		t.Run(name, func(t *testing.T) {
			inRottingRealm(t, func(r *rottingRealm) {
				rt := r.start()
				for i := range 1000 { // the worlds with alarms are on the second page of the listing
					r.close(r.open(rt, fmt.Sprint("a ", i)))
				}
				r.closeWithAlarm(rt, r.names[0], time.Hour, "first")
				r.closeWithAlarm(rt, r.names[1], 2*time.Hour, "second")
				r.close(r.open(rt, r.names[2]))
				require.NoError(t, rt.Stop(r.ctx))
				r.damage(r.bucket, reads)
				var pages atomic.Int64
				r.disk.onList = func() error {
					pages.Add(1)
					return nil
				}
				untouched := r.revision(saveload.Key{Space: saveload.SpaceWorlds, Slot: saveload.Slot{Name: r.names[2]}})

				r.start()
				assert.Equal(t, []string{"first at 01:00:00", "second at 02:00:00"}, r.ringsAfter(3*time.Hour))
				assert.Equal(t, reads > 1, pages.Load() > 0, "only damage that a second read shows needs a rebuild")
				assert.Equal(t, untouched, r.revision(saveload.Key{Space: saveload.SpaceWorlds, Slot: saveload.Slot{Name: r.names[2]}}))
				assert.NotContains(t, r.storedKeys(saveload.SpaceWorlds), r.bucket.String(), "the index is empty again")
			})
		})
	}
}

func TestARebuildThatFailsWritesNothingAndIsTriedAgain(t *testing.T) {
	inRottingRealm(t, func(r *rottingRealm) {
		r.disk.onList = func() error {
			if time.Now().UTC().Hour() < 2 {
				return errDisk
			}
			return nil
		}
		r.closeWithAlarm(r.start(), r.names[0], 119*time.Minute, "late")
		r.damage(r.bucket, everyRead)
		damaged := r.revision(r.bucket)
		assert.Empty(t, r.ringsAfter(2*time.Hour-time.Second))
		assert.Equal(t, damaged, r.revision(r.bucket))
		assert.Contains(t, r.log.String(), "will be tried again")
		assert.Equal(t, []string{"late at 02:00:00"}, r.ringsAfter(time.Hour))
	})
}

func TestARebuildKeepsTheEntriesThatAreAddedMeanwhile(t *testing.T) {
	inRottingRealm(t, func(r *rottingRealm) {
		var lists atomic.Int64
		listed, resume := make(chan struct{}), make(chan struct{})
		r.disk.onList = func() error {
			if lists.Add(1) == 1 {
				close(listed)
				<-resume
			}
			return nil
		}
		rt := r.start()
		r.closeWithAlarm(rt, r.names[0], time.Hour, "before")
		r.damage(r.bucket, everyRead)
		<-listed

		other := r.start(func(c *runtime.Config) { c.NoOpenForAlarms = true })
		r.closeWithAlarm(other, r.names[1], time.Hour, "elsewhere")
		here := r.open(rt, r.names[2])
		r.do(here, func(_ *Hall, w *world.World) { world.At(w, w.Now().Add(2*time.Hour), Chime{"here"}) })
		time.AfterFunc(time.Second, func() { close(resume) })
		r.close(here)
		assert.Equal(t, []string{"before at 01:00:01", "elsewhere at 02:00:00", "here at 03:00:00"}, r.ringsAfter(3*time.Hour))
	})
}

func TestARebuildKeepsTheEntryThatAnOpenWorldCountsOn(t *testing.T) {
	inRottingRealm(t, func(r *rottingRealm) {
		rt := r.start()
		town := r.open(rt, r.names[0])
		cancelled := r.setAlarm(town, time.Hour, "cancelled")
		r.do(town, func(_ *Hall, w *world.World) { w.Cancel(cancelled) }, runtime.Durable())
		r.damage(r.bucket, everyRead)
		r.closeWithAlarm(rt, r.names[1], 3*time.Hour, "neighbour")
		r.setAlarm(town, 2*time.Hour, "later")
		r.close(town)
		assert.Equal(t, []string{"later at 02:00:00", "neighbour at 03:00:00"}, r.ringsAfter(4*time.Hour))
	})
}

func TestARebuildKeepsAWorldThatItCannotRead(t *testing.T) {
	inRottingRealm(t, func(r *rottingRealm) {
		rt := r.start()
		r.closeWithAlarm(rt, r.names[0], time.Hour, "sound")
		r.closeWithAlarm(rt, r.names[1], 3*time.Hour, "mended")
		root := saveload.Key{Space: saveload.SpaceWorlds, Slot: saveload.Slot{Name: r.names[1]}}
		r.damage(r.bucket, everyRead)
		r.damage(root, 1)
		assert.Equal(t, []string{"sound at 01:00:00", "mended at 03:00:00"}, r.ringsAfter(4*time.Hour))
	})
}
