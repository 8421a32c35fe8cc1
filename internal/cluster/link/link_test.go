package link

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience = 10 * time.Second

// end checks that no number is repeated, and that none is skipped without a break.
type end struct {
	*Link
	inbound        []Frame
	sent, received uint64
	breaks         int
	mayJump        bool
}

func (e *end) receive(t *testing.T, now time.Time, f Frame) {
	broken, next := e.Receive(now, f)
	e.note(broken)
	if next {
		number := binary.BigEndian.Uint64(f.Body)
		require.True(t, number == e.received+1 || e.mayJump && number > e.received, "%d after %d", number, e.received)
		e.received, e.mayJump = number, false
	}
}

func (e *end) note(broken bool) {
	if broken {
		e.breaks, e.mayJump = e.breaks+1, true
	}
}

func (e *end) send(now time.Time, to *end) {
	e.sent++
	to.inbound = append(to.inbound, e.Send(now, binary.BigEndian.AppendUint64(nil, e.sent)))
}

func (e *end) tick(now time.Time, to *end) {
	frames, broken := e.Tick(now)
	e.note(broken)
	to.inbound = append(to.inbound, frames...)
}

// run loses, repeats and reorders frames, and for outage loses all that go to one end. Then the network heals.
func run(t *testing.T, seed uint64, outage time.Duration) (ends [2]*end) {
	random, began := rand.New(rand.NewPCG(seed, 0)), time.Unix(1, 0)
	ends = [2]*end{{Link: New(began, patience)}, {Link: New(began, patience)}}
	const faulty = 30 * time.Second
	for elapsed := time.Duration(0); elapsed < faulty+3*patience; elapsed += 50 * time.Millisecond {
		now := began.Add(elapsed)
		for i, e := range ends {
			if elapsed < faulty+patience && random.IntN(4) == 0 {
				e.send(now, ends[1-i])
			}
			e.tick(now, ends[1-i])
			var later []Frame
			for _, f := range e.inbound {
				switch fate := random.IntN(10); {
				case i == 0 && elapsed > time.Second && elapsed < time.Second+outage:
				case elapsed >= faulty || fate > 2:
					e.receive(t, now, f)
				case fate == 0:
					later = append(later, f, f)
				}
			}
			slices.Reverse(later)
			e.inbound = later
		}
	}
	for i, e := range ends {
		require.Equal(t, ends[1-i].sent, e.received, "seed %d", seed)
		require.True(t, e.Flushed(), "seed %d", seed)
	}
	return ends
}

func TestMessagesArriveOnceAndInOrderOverAFaultyNetwork(t *testing.T) {
	for seed := range uint64(50) {
		ends := run(t, seed, 0)
		require.Zero(t, ends[0].breaks+ends[1].breaks, "seed %d", seed)
	}
}

func TestALongSilenceIsReportedAtBothEndsBeforeAnyGap(t *testing.T) {
	for seed := range uint64(50) {
		for _, e := range run(t, seed, patience+5*time.Second) {
			require.Positive(t, e.breaks, "seed %d", seed)
		}
	}
}
