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

	receivers map[string]state
	failures  int // rounds of retries in a row
}

// Send returns a batch for each receiver that is ready, out of the letters that are unconfirmed, oldest first.
func (o *Outbox) Send(unconfirmed []driver.Letter) (batches [][]driver.Letter) {
	places := map[string]int{}
	for _, letter := range unconfirmed {
		if letter.Number > o.Durable || o.receivers[letter.To] != ready {
			continue
		}
		if place, begun := places[letter.To]; !begun {
			places[letter.To], batches = len(batches), append(batches, []driver.Letter{letter})
		} else if len(batches[place]) < maxBatch {
			batches[place] = append(batches[place], letter)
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

// Confirmed says that a receiver has made its batch durable.
func (o *Outbox) Confirmed(to string) {
	delete(o.receivers, to)
	if len(o.receivers) == 0 {
		o.failures = 0
	}
}

// Failed says that a receiver has not taken its batch. It returns when to call Retry, or 0 if that is already planned.
func (o *Outbox) Failed(to string) time.Duration {
	planned := slices.Contains(slices.Collect(maps.Values(o.receivers)), backingOff)
	o.receivers[to] = backingOff
	if planned {
		return 0
	}
	o.failures++
	return life.BackOff(o.failures, firstRetry, maxRetry)
}

// Retry makes the receivers that are backing off ready again.
func (o *Outbox) Retry() {
	maps.DeleteFunc(o.receivers, func(_ string, s state) bool { return s == backingOff })
}
