package ledger

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/saveload"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.steps": "60"} {
		if err := flag.Set(name, value); err != nil { // defaults: the command line is parsed after this
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// modelWrite is a write in the model, which keeps one list of them and compares every pair.
type modelWrite struct {
	id     int
	keys   []saveload.Key
	policy saveload.Policy
	erases string
	entry  *Entry[int] // once started
}

type modelRead struct {
	behind   []*modelWrite
	deadline time.Time
}

type model struct {
	ledger  *Ledger[int, int]
	options saveload.Options
	writes  []*modelWrite
	reads   map[int]modelRead
	lastID  int
	now     time.Time
}

func (w *modelWrite) touches(key saveload.Key) bool {
	return slices.Contains(w.keys, key) || w.erases == key.User
}

func (m *model) exclude(a, b *modelWrite) bool {
	return slices.ContainsFunc(a.keys, b.touches) || slices.ContainsFunc(b.keys, a.touches) ||
		a.erases != "" && a.erases == b.erases ||
		m.options.Scope == saveload.ScopeGlobal && a.policy != 0 && b.policy != 0
}

func (m *model) on(key saveload.Key) (writes []*modelWrite) {
	for _, w := range m.writes {
		if w.touches(key) {
			writes = append(writes, w)
		}
	}
	return writes
}

var (
	users   = rapid.SampledFrom([]string{"ana", "bo"})
	someKey = rapid.Custom(func(t *rapid.T) saveload.Key {
		return saveload.Key{Slot: saveload.Slot{User: users.Draw(t, "user"), Name: rapid.SampledFrom([]string{"x", "y"}).Draw(t, "name")}}
	})
)

func sameClass(older, newer int) bool { return older%5 != 0 && newer%5 != 0 }

func (m *model) submit(t *rapid.T) {
	m.lastID++
	w := &modelWrite{
		id: m.lastID, keys: rapid.SliceOfNDistinct(someKey, 1, 2, rapid.ID).Draw(t, "keys"),
		policy: rapid.SampledFrom([]saveload.Policy{saveload.Latest, saveload.Queue, saveload.Reject, 0}).Draw(t, "policy"),
	}
	effects, err := m.ledger.Submit(w.id, w.keys, w.policy)
	if older := m.mergeTarget(w); older != nil {
		require.Equal(t, []Effect[int, int]{{Kind: Merge, Write: older.id}}, effects)
		older.id = w.id
		return
	}
	if want := m.refusal(w); want != nil {
		require.ErrorIs(t, err, want)
		require.Empty(t, effects)
		return
	}
	require.NoError(t, err)
	m.writes = append(m.writes, w)
	m.apply(t, effects)
}

func (m *model) mergeTarget(w *modelWrite) *modelWrite {
	latest := func(w *modelWrite) bool { return w.policy == saveload.Latest && len(w.keys) == 1 }
	if ahead := m.on(w.keys[0]); latest(w) && len(ahead) > 0 {
		if last := ahead[len(ahead)-1]; latest(last) && last.entry == nil && sameClass(last.id, w.id) {
			return last
		}
	}
	return nil
}

func (m *model) refusal(w *modelWrite) error {
	rejects := func(other *modelWrite) bool {
		return w.policy == saveload.Reject && other.policy != 0 && m.exclude(w, other)
	}
	for _, key := range w.keys {
		switch {
		case slices.ContainsFunc(m.on(key), rejects):
			return saveload.ErrSaveInFlight
		case w.policy != 0 && len(m.on(key)) > m.options.MaxWaitingPerSlot:
			return saveload.ErrOverloaded
		}
	}
	if slices.ContainsFunc(m.writes, rejects) {
		return saveload.ErrSaveInFlight
	}
	return nil
}

func (m *model) erase(t *rapid.T) {
	m.lastID++
	w := &modelWrite{id: m.lastID, erases: users.Draw(t, "user")}
	m.writes = append(m.writes, w)
	m.apply(t, m.ledger.Erase(w.id, w.erases))
}

func (m *model) read(t *rapid.T) {
	m.lastID++
	key := someKey.Draw(t, "key")
	m.reads[m.lastID] = modelRead{behind: m.on(key), deadline: m.now.Add(m.options.LoadWait)}
	m.apply(t, m.ledger.Read(m.lastID, key, m.now))
}

func (m *model) end(t *rapid.T) {
	running := slices.DeleteFunc(slices.Clone(m.writes), func(w *modelWrite) bool { return w.entry == nil })
	if len(running) == 0 {
		t.Skip("nothing runs")
	}
	ended := running[rapid.IntRange(0, len(running)-1).Draw(t, "running")]
	m.writes = slices.DeleteFunc(m.writes, func(w *modelWrite) bool { return w == ended })
	m.apply(t, m.ledger.End(ended.entry))
}

func (m *model) wait(t *rapid.T) {
	m.now = m.now.Add(time.Second)
	m.apply(t, m.ledger.Expire(m.now))
}

func (m *model) blocked(r modelRead) bool {
	return slices.ContainsFunc(r.behind, func(w *modelWrite) bool { return slices.Contains(m.writes, w) })
}

func (m *model) apply(t *rapid.T, effects []Effect[int, int]) {
	for _, effect := range effects {
		if effect.Kind == Start {
			w := m.writes[slices.IndexFunc(m.writes, func(w *modelWrite) bool { return w.id == effect.Write })]
			require.Nil(t, w.entry, "started twice")
			w.entry = effect.Entry
			continue
		}
		r, waiting := m.reads[effect.Read]
		require.True(t, waiting, "answered twice")
		require.Equal(t, effect.Kind == Expire, m.blocked(r))
		require.Equal(t, effect.Kind == Expire, !r.deadline.After(m.now))
		delete(m.reads, effect.Read)
	}
}

func (m *model) check(t *rapid.T) {
	for i, w := range m.writes {
		held := slices.ContainsFunc(m.writes[:i], func(earlier *modelWrite) bool { return m.exclude(w, earlier) })
		require.Equal(t, !held, w.entry != nil, "write %d runs exactly when no earlier one excludes it", w.id)
	}
	for id, r := range m.reads {
		require.True(t, m.blocked(r) && r.deadline.After(m.now), "read %d waits for nothing", id)
	}
	require.Equal(t, len(m.writes) == 0, m.ledger.Idle())
}

func TestTheLedgerAgreesWithAPlainList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{reads: map[int]modelRead{}, options: saveload.Options{
			Scope: saveload.Scope(rapid.IntRange(0, 1).Draw(t, "scope")), MaxWaitingPerSlot: 4, LoadWait: 2 * time.Second,
		}}
		m.ledger = New[int, int](settings.SaveDefaults(m.options), sameClass)
		t.Repeat(map[string]func(*rapid.T){
			"submit": m.submit, "submit again": m.submit, "erase": m.erase, "read": m.read,
			"end": m.end, "end again": m.end, "wait": m.wait, "": m.check,
		})
		for len(m.writes) > 0 {
			m.end(t)
			m.check(t)
		}
		require.Zero(t, m.ledger.erases+m.ledger.reads.Len())
	})
}
