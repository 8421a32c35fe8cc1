package simcheck

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/greenroom/greenroom/internal/save/record"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// history is the true order of a key's values, since the simulation owns the store. So linearizability needs no search:
// each answer must match a version between its request's acceptance and itself.
type history struct {
	versions []version // the first is the empty key
	// unspent holds the puts that have started, and have neither landed nor been refused.
	unspent []put
}

type put struct {
	payload []byte
	instant *instant // of the root of a checkpoint
}

type version struct {
	revision uint64
	present  bool
	payload  []byte
	epoch    uint64 // of the claim that the key was under, or 0
}

// slot is a key as one runtime has used it.
type slot struct {
	inFlight int
	// lastID is the latest commit to have been acknowledged, and lastVersion its place in the history.
	lastID      uint64
	lastVersion int
}

type commit struct {
	keys       []saveload.Key
	since      []int // each key's version at acceptance
	started    bool
	checkpoint bool
	instant    *instant
}

type load struct {
	key      saveload.Key
	since    int // the oldest version that it may see
	revision uint64
}

func (c *Checker) history(key saveload.Key) *history {
	h := c.histories[key]
	if h == nil {
		if c.histories == nil {
			c.histories = map[saveload.Key]*history{}
		}
		h = &history{versions: make([]version, 1, 8)}
		c.histories[key] = h
	}
	return h
}

func (h *history) newest() int { return len(h.versions) - 1 }

func (h *history) spend(payload []byte) (spent put, found bool) {
	i := slices.IndexFunc(h.unspent, func(other put) bool { return bytes.Equal(other.payload, payload) })
	if i >= 0 {
		spent = h.unspent[i]
		h.unspent = slices.Delete(h.unspent, i, i+1)
	}
	return spent, i >= 0
}

func (n *Node) slot(key saveload.Key) *slot {
	s := n.slots[key]
	if s == nil {
		s = &slot{}
		n.slots[key] = s
	}
	return s
}

// Landed sees a write that the store has applied, with its key's head on either side.
func (c *Checker) Landed(w *saveload.Write, before, after saveload.Head) {
	if w.Kind != saveload.WritePut && w.Kind != saveload.WriteDelete {
		return
	}
	h, v := c.history(w.Key), version{revision: after.Revision, present: w.Kind == saveload.WritePut}
	if before.Holder != "" {
		v.epoch = before.Epoch
	}
	if v.present {
		var err error
		_, _, v.payload, err = record.Open(w.Key, w.Record.Data, math.MaxInt32)
		if err != nil {
			c.failf(NothingLost, "revision %d of %v cannot be read: %v", v.revision, w.Key, err)
		} else if spent, found := h.spend(v.payload); !found {
			c.failf(Linearizable, "revision %d of %v is a save that was refused, or that has landed before", v.revision, w.Key)
		} else if spent.instant != nil {
			c.landed = spent.instant
		}
	}
	h.versions = append(h.versions, v)
}

// Erased sees a user leave the store.
func (c *Checker) Erased(user string) {
	for key, h := range c.histories {
		if key.User == user {
			h.versions = append(h.versions, version{})
		}
	}
}

func (n *Node) observeSaves(event any) {
	switch e := event.(type) {
	case messages.CommitAccepted:
		cm := &commit{checkpoint: e.Checkpoint, keys: make([]saveload.Key, len(e.Changes)), since: make([]int, len(e.Changes))}
		for i := range e.Changes {
			cm.keys[i], cm.since[i] = e.Changes[i].Key, n.history(e.Changes[i].Key).newest()
		}
		if e.Checkpoint && e.Changes[0].Kind == saveload.WritePut { // pieces come with a touch of the root
			w := n.world(e.Changes[0].Key.Name)
			cm.instant, w.instant = w.instant, nil
		}
		n.commits[e.ID] = cm
	case messages.CommitMerged:
		n.Reach("save merged into a newer one")
	case messages.CommitStarted:
		n.started(e)
	case messages.CommitAnswered:
		n.answered(e)
	case messages.LoadAccepted:
		n.loads[e.ID] = &load{key: e.Key, since: n.history(e.Key).newest(), revision: e.Revision}
	case messages.LoadAnswered:
		n.loaded(e)
	}
}

func (n *Node) started(e messages.CommitStarted) {
	n.commits[e.ID].started = true
	for i := range e.Changes {
		c := &e.Changes[i]
		s := n.slot(c.Key)
		s.inFlight++
		if s.inFlight > 1 {
			n.crowded = append(n.crowded, c.Key)
		}
		if c.Kind == saveload.WritePut {
			h := n.history(c.Key)
			p := put{payload: bytes.Clone(c.Payload)}
			if i == 0 {
				p.instant = n.commits[e.ID].instant
			}
			h.unspent = append(h.unspent, p)
		}
	}
}

func (n *Node) answered(e messages.CommitAnswered) {
	n.Reach(outcomeOf(e.Err))
	cm := n.commits[e.ID]
	if cm == nil {
		return
	}
	delete(n.commits, e.ID)
	refused := e.Err != nil && !errors.Is(e.Err, saveload.ErrOutcomeUnknown)
	for i := range e.Changes {
		c := &e.Changes[i]
		if cm.started {
			n.slot(c.Key).inFlight--
		}
		switch {
		case e.Err == nil && (c.Kind == saveload.WritePut || c.Kind == saveload.WriteDelete):
			n.acknowledged(e.ID, cm.since[i], c, e.Slots[i].Revision)
		case refused && cm.started && c.Kind == saveload.WritePut:
			if _, unspent := n.history(c.Key).spend(c.Payload); !unspent {
				n.failf(Linearizable, "a save to %v was refused, and is in the store: %v", c.Key, e.Err)
			}
		}
	}
	if cm.checkpoint && e.Changes[0].Kind == saveload.WritePut { // pieces alone make nothing durable
		n.world(e.Changes[0].Key.Name).checkpointed(e.Err)
	}
}

func (n *Node) acknowledged(id uint64, since int, c *messages.Change, revision uint64) {
	h, s := n.history(c.Key), n.slot(c.Key)
	at := slices.IndexFunc(h.versions, func(v version) bool { return v.revision == revision })
	if at <= 0 || h.versions[at].present != (c.Kind == saveload.WritePut) || !bytes.Equal(h.versions[at].payload, c.Payload) {
		n.failf(NothingLost, "a save to %v was acknowledged as revision %d, and the store has no such write", c.Key, revision)
		return
	}
	switch before := h.versions[at-1]; {
	case at <= since:
		n.failf(Linearizable, "a save to %v was acknowledged as revision %d, which is older than the save", c.Key, revision)
	case id > s.lastID && at < s.lastVersion || id < s.lastID && at > s.lastVersion:
		n.failf(Linearizable, "revision %d of %v is out of the order in which its saves were accepted", revision, c.Key)
	case c.IfAbsent && before.present, c.IfPresent && !before.present,
		c.IfRevision != 0 && (!before.present || before.revision != c.IfRevision):
		n.failf(Linearizable, "revision %d of %v was written although its condition did not hold", revision, c.Key)
	case !c.Force && c.Epoch != h.versions[at].epoch:
		n.failf(Linearizable, "revision %d of %v was written with claim %d, while the store had claim %d", revision, c.Key, c.Epoch, h.versions[at].epoch)
	}
	if id > s.lastID {
		s.lastID, s.lastVersion = id, at
	}
	for loadID, l := range n.loads {
		if l.key == c.Key && loadID > id {
			l.since = max(l.since, at)
		}
	}
}

func (n *Node) loaded(e messages.LoadAnswered) {
	l := n.loads[e.ID]
	delete(n.loads, e.ID)
	missing := errors.Is(e.Err, saveload.ErrNotFound)
	if l == nil || e.Err != nil && (!missing || l.revision != 0) {
		return
	}
	if l.revision != 0 {
		l.since = 0
	}
	for id, cm := range n.commits {
		if e.Err == nil && id < e.ID && l.revision == 0 && slices.Contains(cm.keys, e.Key) {
			n.failf(Linearizable, "a load of %v overtook a save that was accepted before it", e.Key)
			return
		}
	}
	h := n.history(e.Key)
	if !slices.ContainsFunc(h.versions[l.since:], func(v version) bool {
		return v.present != missing && (missing || v.revision == e.Loaded.Info.Revision && bytes.Equal(v.payload, e.Loaded.Value))
	}) {
		n.failf(Linearizable, "a load of %v gave revision %d, and had to see revision %d or a later one", e.Key, e.Loaded.Info.Revision, h.versions[l.since].revision)
	}
}

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return "write committed"
	case errors.Is(err, saveload.ErrOutcomeUnknown):
		return "write ended unknown"
	case errors.Is(err, saveload.ErrFenced):
		return "write fenced"
	case errors.Is(err, saveload.ErrClaimed):
		return "write met a claim"
	case errors.Is(err, saveload.ErrSaveInFlight):
		return "write rejected, one in flight"
	}
	return "write refused"
}
