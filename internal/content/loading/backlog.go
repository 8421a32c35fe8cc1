package loading

import (
	"strings"

	"github.com/google/btree"
)

// backlog holds the entries that a lease still waits for. It counts what each is blocked by, so that an entry that
// comes up costs work only for those that need it directly. The zero value is empty.
type backlog struct {
	waits map[*entry]*wait
	// unblocked holds the waits whose needs are all up, in the lease's order. Each has a job, or is queued for one.
	unblocked *btree.BTreeG[*wait]
}

type wait struct {
	entry    *entry
	place    int     // in the lease's order
	blockers int     // its needs that are not up yet
	blocks   []*wait // those that need it
}

func (b *backlog) len() int { return len(b.waits) }

// add takes in an entry that is not up. Those of its needs that are not up have been added before it.
func (b *backlog) add(e *entry, place int, needs []*entry) {
	if b.waits == nil {
		b.waits, b.unblocked = map[*entry]*wait{}, btree.NewG(16, func(a, b *wait) bool { return a.place < b.place })
	}
	added := &wait{entry: e, place: place}
	for _, need := range needs {
		if blocker := b.waits[need]; blocker != nil {
			added.blockers++
			blocker.blocks = append(blocker.blocks, added)
		}
	}
	b.waits[e] = added
	if added.blockers == 0 {
		b.unblocked.ReplaceOrInsert(added)
	}
}

// remove takes out an entry that has come up, and returns those for which it was the last need.
func (b *backlog) remove(e *entry) (unblocked []*entry) {
	removed := b.waits[e]
	delete(b.waits, e)
	b.unblocked.Delete(removed)
	for _, user := range removed.blocks {
		user.blockers--
		if user.blockers == 0 {
			b.unblocked.ReplaceOrInsert(user)
			unblocked = append(unblocked, user.entry)
		}
	}
	return unblocked
}

func (b *backlog) unblockedEntries() (entries []*entry) {
	if b.len() > 0 {
		b.unblocked.Ascend(func(w *wait) bool {
			entries = append(entries, w.entry)
			return true
		})
	}
	return entries
}

// describe names the first few entries that are being worked on.
func (b *backlog) describe() string {
	const mostNamed = 3
	var names []string
	b.unblocked.Ascend(func(w *wait) bool {
		names = append(names, w.entry.item.String())
		return len(names) < mostNamed
	})
	return strings.Join(names, ", ")
}
