// Package outbox decides which of a world's letters go out, and when. It does no I/O and reads no clock. The letters
// themselves are part of the world's state.
package outbox

import (
	"maps"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
)

const (
	firstRetry = 100 * time.Millisecond
	maxRetry   = 10 * time.Second
	maxBatch   = 256
)

// state is where the mail to one receiver stands.
type state uint8

const (
	ready      state = iota // its durable letters can go
	sending                 // a batch is on its way
	backingOff              // it did not take the last batch, and waits for Retry
)

// Outbox sends letters once they are durable, in order, and one batch at a time to each receiver.
type Outbox struct {
	// Durable is the number of the newest letter that a checkpoint holds.
	Durable uint64

	// Inherited is the number of the newest letter that an earlier life may have sent.
	Inherited uint64

	receivers map[string]state
	doubted   map[string]uint64 // the newest letter to each receiver that this life may have delivered unconfirmed
	heldUntil map[string]uint64 // the letter that must be durable before a receiver gets more
	failures  int               // rounds of retries in a row
}

// Batch is the letters that go to one receiver together. With none, it only asks whether the receiver is there.
type Batch struct {
	To      string // as driver.Letter.Address gives it
	Letters []driver.Letter
}

// UpTo returns the number of the batch's last letter, or 0.
func (b Batch) UpTo() uint64 {
	if len(b.Letters) == 0 {
		return 0
	}
	return b.Letters[len(b.Letters)-1].Number
}

// Send returns a batch for each receiver that is ready, out of the letters that are unconfirmed, oldest first. A batch ends
// before the first letter that is parked.
func (o *Outbox) Send(unconfirmed []driver.Letter) (batches []Batch) {
	places, ended := map[string]int{}, map[string]bool{}
	for _, letter := range unconfirmed {
		to := letter.Address()
		if letter.Number > o.Durable || o.receivers[to] != ready || ended[to] || o.heldUntil[to] > o.Durable {
			continue
		}
		place, begun := places[to]
		if !begun {
			place = len(batches)
			places[to], batches = place, append(batches, Batch{To: to})
		}
		if letter.Parked != 0 || len(batches[place].Letters) == maxBatch {
			ended[to] = true
		} else {
			batches[place].Letters = append(batches[place].Letters, letter)
		}
	}
	for to := range places {
		if o.receivers == nil {
			o.receivers = map[string]state{}
		}
		o.receivers[to] = sending
	}
	return batches
}

// Sending reports whether a batch is on its way.
func (o *Outbox) Sending() bool {
	return slices.Contains(slices.Collect(maps.Values(o.receivers)), sending)
}

// Failing reports whether the last round of retries has left any receiver unreached.
func (o *Outbox) Failing() bool { return o.failures > 0 }

// Doubt says that a receiver may have applied the letters up to a number.
func (o *Outbox) Doubt(to string, upTo uint64) {
	if o.doubted == nil {
		o.doubted = map[string]uint64{}
	}
	o.doubted[to] = max(o.doubted[to], upTo)
}

// Doubted returns the number up to which a receiver may have applied its letters. Only later ones can be taken back.
func (o *Outbox) Doubted(to string) uint64 { return max(o.Inherited, o.doubted[to]) }

// Greeted says that a batch was held back until its receiver had been looked at, and can now be made anew.
func (o *Outbox) Greeted(to string) { delete(o.receivers, to) }

// Confirmed says that a receiver has made its batch durable.
func (o *Outbox) Confirmed(to string) {
	delete(o.receivers, to)
	delete(o.doubted, to)
	if len(o.receivers) == 0 {
		o.failures = 0
	}
}

// TakenBack says that letters to a receiver have left the outbox undelivered, and have been posted anew with numbers up to postedAs.
// A receiver that sees a later letter takes all earlier ones for delivered. So later ones wait until no restart can bring those back.
func (o *Outbox) TakenBack(to string, postedAs uint64) {
	maps.DeleteFunc(o.heldUntil, func(_ string, number uint64) bool { return number <= o.Durable })
	if o.heldUntil == nil {
		o.heldUntil = map[string]uint64{}
	}
	o.heldUntil[to] = postedAs
}

// Failed says that a receiver has not taken its batch. It returns when to call Retry, or 0 if that is already planned.
func (o *Outbox) Failed(to string) time.Duration {
	planned := slices.Contains(slices.Collect(maps.Values(o.receivers)), backingOff)
	o.receivers[to] = backingOff
	if planned {
		return 0
	}
	return o.Postpone()
}

// Postpone returns when to call Retry, which cannot be done now.
func (o *Outbox) Postpone() time.Duration {
	o.failures++
	return life.BackOff(o.failures, firstRetry, maxRetry)
}

// Retry makes the receivers that are backing off ready again.
func (o *Outbox) Retry() {
	maps.DeleteFunc(o.receivers, func(_ string, s state) bool { return s == backingOff })
}
