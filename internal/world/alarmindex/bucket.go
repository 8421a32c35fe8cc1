// Package alarmindex says when closed worlds must be opened for their alarms. It does no I/O and reads no clock.
//
// The index is a fixed number of stored buckets, so that it reuses its keys. Each holds an entry for some of the worlds. A listing
// of the buckets shows when each is first due, so a start reads only those that are.
//
// Invariant: a world's entry is never later than the first alarm of its checkpoint. The world advances its entry before the
// checkpoint that needs it, and postpones it only afterwards. An entry that is too early costs one needless opening.
package alarmindex

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// Buckets is how many there are. It is part of the stored format.
const Buckets = 1024

// KeyPrefix begins the name of each bucket. It makes a bucket a piece of the world with no name, so listings pass over it.
const KeyPrefix = "\xff\xfealarms."

const (
	// schemaPrefix is followed by the bucket's first due time, since a listing shows schemas and reads no records.
	schemaPrefix = "greenroom.alarms/"
	version      = 1
)

// Number names a bucket.
type Number uint16

// NumberOf returns the bucket of a world.
func NumberOf(world string) Number { return Number(crc32.ChecksumIEEE([]byte(world)) % Buckets) }

// Key returns where the bucket is stored.
func (n Number) Key() saveload.Key { return chain.RootKey(KeyPrefix + strconv.Itoa(int(n))) }

// FromListing returns which bucket is listed, and when it is first due. One whose listing is damaged is due at once.
func FromListing(listing saveload.Listing) (n Number, due driver.Instant) {
	number, _ := strconv.ParseUint(strings.TrimPrefix(listing.Slot.Name, KeyPrefix), 10, 16)
	instant, _ := strconv.ParseInt(strings.TrimPrefix(listing.Info.Schema, schemaPrefix), 10, 64)
	return Number(number % Buckets), driver.Instant(instant)
}

// Entry says when to look at a world.
type Entry struct {
	World string
	Due   driver.Instant
	// Epoch is that of the newest claim on the world that counts on this entry. An older holder cannot postpone it.
	Epoch uint64
}

// Verb says how an entry changes.
type Verb uint8

// The verbs.
const (
	Advance  Verb = iota // make it due no later than this
	Postpone             // make it due exactly then, or remove it for driver.Never
	Drop                 // remove it if it is still exactly this, since its world does not exist
)

// Change is a verb and what it applies to.
type Change struct {
	Verb Verb
	Entry
}

// ForClosedWorld returns the change for a world that has been written under no claim. Only its next holder can postpone that.
func ForClosedWorld(world string, due driver.Instant, head *saveload.Head) Change {
	entry := Entry{World: world, Due: due, Epoch: head.Epoch}
	if head.Holder == "" {
		entry.Epoch++
	}
	return Change{Advance, entry}
}

// Bucket holds entries in the order of their worlds' names.
type Bucket []Entry

// storedBucket is a bucket in columns, which saves the names of the fields in each entry.
type storedBucket struct {
	Worlds []string
	Due    []driver.Instant
	Epochs []uint64
}

// Decode reads a stored bucket. With no revision, it is empty.
func Decode(info saveload.Info, payload []byte) (Bucket, error) {
	if info.Revision == 0 {
		return nil, nil
	}
	if info.Version > version {
		return nil, fmt.Errorf("%w: format %d, and this program knows %d", saveload.ErrTooNew, info.Version, version)
	}
	var stored storedBucket
	if err := codec.Unmarshal(payload, &stored); err != nil || len(stored.Due) != len(stored.Worlds) || len(stored.Epochs) != len(stored.Worlds) {
		return nil, errors.Join(saveload.ErrCorrupt, err)
	}
	b := make(Bucket, len(stored.Worlds))
	for i := range b {
		b[i] = Entry{stored.Worlds[i], stored.Due[i], stored.Epochs[i]}
	}
	return b, nil
}

// Encode returns a bucket that is not empty as it is stored.
func (b Bucket) Encode() (info saveload.Info, payload []byte, err error) {
	var stored storedBucket
	first := driver.Never
	for _, e := range b {
		stored.Worlds, stored.Due, stored.Epochs = append(stored.Worlds, e.World), append(stored.Due, e.Due), append(stored.Epochs, e.Epoch)
		first = min(first, e.Due)
	}
	payload, err = codec.Marshal(&stored)
	return saveload.Info{Schema: schemaPrefix + strconv.FormatInt(int64(first), 10), Version: version}, payload, err
}

// Apply makes a change, and reports whether the bucket must be written.
func (b *Bucket) Apply(c Change) (write bool) {
	i, found := slices.BinarySearchFunc(*b, c.World, func(e Entry, world string) int { return strings.Compare(e.World, world) })
	if !found {
		if c.Verb == Drop || c.Due == driver.Never {
			return false
		}
		*b = slices.Insert(*b, i, c.Entry)
		return true
	}
	switch e := &(*b)[i]; {
	case c.Verb == Advance:
		// This is written even if it changes nothing, so that a postponement whose outcome was unknown cannot land after it.
		e.Due, e.Epoch = min(e.Due, c.Due), max(e.Epoch, c.Epoch)
	case c.Verb == Drop && *e != c.Entry, c.Epoch < e.Epoch:
		return false
	case c.Verb == Drop || c.Due == driver.Never:
		*b = slices.Delete(*b, i, i+1)
	default:
		*e = c.Entry
	}
	return true
}

// Look is what a bucket held at one instant.
type Look struct {
	Due  []Entry
	Next driver.Instant // of the entries that were not due
}

// Look sets apart the entries that are due.
func (b Bucket) Look(now driver.Instant) Look {
	look := Look{Next: driver.Never}
	for _, e := range b {
		if e.Due <= now {
			look.Due = append(look.Due, e)
		} else {
			look.Next = min(look.Next, e.Due)
		}
	}
	return look
}
