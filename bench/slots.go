package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/greenroom/greenroom/saveload"
)

// slotBook saves to slots, and remembers what each must hold.
type slotBook struct {
	*run
	values Values
	policy saveload.Policy // 0 where saves cannot meet, so that they run as an ordinary call does
	slots  []bookedSlot
}

type bookedSlot struct {
	name saveload.Slot

	mu       sync.Mutex
	revision uint64   // the highest that was acknowledged
	numbers  []uint64 // of the saves that were given that revision: several, if they were merged
	unsure   []uint64 // of the saves that failed and may have been written
}

func newSlotBook(r *run, count int) *slotBook {
	b := &slotBook{run: r, values: r.Values, slots: make([]bookedSlot, count)}
	if b.values == nil {
		b.values = rawValues(r.source)
	}
	if r.sharesSlots() {
		b.policy = r.Policy
	}
	for i := range b.slots {
		b.slots[i].name = saveload.Slot{User: "user-" + strconv.Itoa(i), Name: "save"}
	}
	return b
}

func (b *slotBook) save(ctx context.Context, index int, n uint64) error {
	slot := &b.slots[index]
	if direct := b.subject.direct; direct != nil {
		slot.mu.Lock()
		defer slot.mu.Unlock()
		err := direct.Save(ctx, slot.name.User, b.source.Payload(n))
		slot.note(slot.revision+1, n, err, true)
		return err
	}
	revision, err := b.values.save(ctx, b.subject.rt.Saves(), slot.name, n, b.policy)
	slot.answered(revision, n, err)
	return err
}

func (s *bookedSlot) answered(revision, n uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(revision, n, err, errors.Is(err, saveload.ErrOutcomeUnknown))
}

func (s *bookedSlot) note(revision, n uint64, err error, maybeWritten bool) {
	switch {
	case err != nil && maybeWritten:
		s.unsure = append(s.unsure, n)
	case err != nil:
	case revision > s.revision:
		s.revision, s.numbers = revision, append(s.numbers[:0], n)
	case revision == s.revision:
		s.numbers = append(s.numbers, n)
	}
}

func (b *slotBook) load(ctx context.Context, index int) error {
	if direct := b.subject.direct; direct != nil {
		_, err := direct.Load(ctx, b.slots[index].name.User)
		return err
	}
	return b.values.load(ctx, b.subject.rt.Saves(), b.slots[index].name)
}

func (b *slotBook) verifySlots(ctx context.Context) error {
	return inParallel(ctx, 16, len(b.slots), func(index int) error {
		slot := &b.slots[index]
		revision, is, err := b.readBack(ctx, slot)
		switch {
		case err != nil:
			return err
		case revision == slot.revision && slices.ContainsFunc(slot.numbers, is):
			return nil
		case revision >= slot.revision && slices.ContainsFunc(slot.unsure, is):
			return nil
		case revision != slot.revision:
			return fmt.Errorf("slot %v is at revision %d, and %d was acknowledged", slot.name, revision, slot.revision)
		}
		return fmt.Errorf("slot %v does not hold what was last acknowledged", slot.name)
	})
}

func (b *slotBook) readBack(ctx context.Context, slot *bookedSlot) (revision uint64, is func(n uint64) bool, err error) {
	if b.subject.direct == nil {
		return b.values.readBack(ctx, b.subject.rt.Saves(), slot.name)
	}
	loaded, err := b.subject.direct.Load(ctx, slot.name.User)
	return slot.revision, func(n uint64) bool { return bytes.Equal(loaded, b.source.Payload(n)) }, err
}

// mix scatters consecutive numbers.
func mix(seed, n uint64) uint64 {
	n = (n + seed*0x632be59bd9b4e019 + 1) * 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	return n ^ n>>27
}
