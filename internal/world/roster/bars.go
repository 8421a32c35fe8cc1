package roster

import (
	"fmt"
	"maps"
	"time"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/worlderr"
)

const (
	firstBar   = time.Minute
	longestBar = time.Hour
	// rememberFor is how long after the end of a bar, or after a first panic, another panic counts as a repeat.
	rememberFor = time.Hour
)

// Bars keeps one player from making a world panic again and again. A deed may be tried again after its first panic. Each
// further one bars it, for twice as long as the one before. Like the roster, it outlasts the world's lives.
type Bars struct {
	records map[driver.Deed]record
}

type record struct {
	panics int
	until  time.Time
}

// Empty reports whether no deed has a panic on record.
func (b *Bars) Empty() bool { return len(b.records) == 0 }

// Panicked says that a deed has made the world panic, and returns for how long it is barred.
func (b *Bars) Panicked(deed driver.Deed, now time.Time) (bar time.Duration) {
	if b.records == nil {
		b.records = map[driver.Deed]record{}
	}
	maps.DeleteFunc(b.records, func(_ driver.Deed, r record) bool { return now.Sub(r.until) >= rememberFor })
	earlier := b.records[deed].panics
	if earlier > 0 {
		bar = life.BackOff(earlier, firstBar, longestBar)
	}
	b.records[deed] = record{panics: earlier + 1, until: now.Add(bar)}
	return bar
}

// Check refuses a deed that is barred.
func (b *Bars) Check(deed driver.Deed, now time.Time) error {
	r := b.records[deed]
	if !now.Before(r.until) {
		return nil
	}
	return worlderr.NotRun(fmt.Errorf("%w: %s by %q has made the world panic %d times; it may be tried again in %v",
		worlderr.ErrBarred, deed.What, deed.User, r.panics, r.until.Sub(now).Round(time.Second)))
}

// Forget drops what is on record about a user.
func (b *Bars) Forget(user string) {
	maps.DeleteFunc(b.records, func(deed driver.Deed, _ record) bool { return deed.User == user })
}
