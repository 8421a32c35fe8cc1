package indexedjournal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/greenroom/greenroom/saveload"
)

// Damage is a part of a store that cannot be read.
type Damage struct {
	Key      *saveload.Key // nil if the names themselves are lost
	Revision uint64        // 0 for the whole key
	Reason   string
}

func (d Damage) String() string {
	switch {
	case d.Key == nil:
		return d.Reason
	case d.Revision == 0:
		return fmt.Sprintf("%v: %s", d.Key, d.Reason)
	}
	return fmt.Sprintf("%v, revision %d: %s", d.Key, d.Revision, d.Reason)
}

// gap is a run of the index's keys that cannot be read.
type gap struct {
	span
	after, before []byte // its readable neighbours, or nil
	cause         error
}

func (g gap) covers(key []byte) bool {
	return bytes.Compare(g.start, key) <= 0 && bytes.Compare(key, g.end) < 0
}

// String names the gap by its neighbours.
func (g gap) String() string {
	if g.end[0] < slotPrefix {
		return "the floors of erased users"
	}
	after, _, noAfter := parseKey(g.after)
	before, _, noBefore := parseKey(g.before)
	switch {
	case noAfter == nil && noBefore == nil:
		return fmt.Sprintf("the keys between %v and %v", after, before)
	case noAfter == nil:
		return fmt.Sprintf("the keys after %v", after)
	case noBefore == nil:
		return fmt.Sprintf("the keys before %v", before)
	}
	return "a run of keys"
}

func asDamage(passOver func(Damage)) func(gap) {
	if passOver == nil {
		return nil
	}
	return func(g gap) { passOver(Damage{Reason: fmt.Sprintf("%v: %v", g, g.cause)}) }
}

// scanPast is scan, but goes on after each gap and tells passOver of it. With no passOver, it fails at the first.
func (d *database) scanPast(
	ctx context.Context, from pebble.Reader, keys span, passOver func(gap), visit func(*pebble.Iterator) (bool, error),
) error {
	if passOver == nil {
		return d.scan(ctx, from, keys, visit)
	}
	var last []byte
	for {
		var visitErr error
		err := d.scan(ctx, from, keys, func(it *pebble.Iterator) (more bool, _ error) {
			last = append(last[:0], it.Key()...)
			more, visitErr = visit(it)
			return more, visitErr
		})
		if visitErr != nil || !errors.Is(err, saveload.ErrCorrupt) {
			return err
		}
		g := gap{span: keys, after: slices.Clone(last), cause: err}
		if bytes.Compare(last, keys.start) >= 0 {
			g.start = append(slices.Clone(last), 0)
		}
		g.before, err = d.firstKeyPast(ctx, from, g.span)
		if err != nil {
			return err
		}
		if g.before != nil {
			g.end = g.before
		}
		passOver(g)
		if g.before == nil {
			return nil
		}
		keys.start = g.before
	}
}

// firstKeyPast returns the first key that can be read after the damage at the start of a span, or nil. Pebble does not
// say where a damaged block ends, so this bisects the span, with keys taken as numbers, for the first seek that works.
func (d *database) firstKeyPast(ctx context.Context, from pebble.Reader, keys span) (first []byte, err error) {
	// A failed seek is slow, since Pebble looks for the bit that has flipped. The answer is at worst a few keys late.
	const spareBytes, mostFailures = 32, 64
	width := max(len(keys.start), len(keys.end)) + spareBytes
	number := func(key []byte) *big.Int {
		padded := make([]byte, width)
		copy(padded, key)
		return new(big.Int).SetBytes(padded)
	}
	failing, working := number(keys.start), number(keys.end)
	for failures := 0; failures < mostFailures; {
		middle := new(big.Int).Add(failing, working)
		if middle.Rsh(middle, 1).Cmp(failing) <= 0 {
			break
		}
		var found []byte
		err := d.scan(ctx, from, span{middle.FillBytes(make([]byte, width)), keys.end}, func(it *pebble.Iterator) (bool, error) {
			found = slices.Clone(it.Key())
			return false, nil
		})
		switch {
		case err == nil:
			working, first = middle, found
		case errors.Is(err, saveload.ErrCorrupt):
			failing, failures = middle, failures+1
		default:
			return nil, err
		}
	}
	return first, nil
}
