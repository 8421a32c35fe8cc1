package link

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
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
	e.note(e.Send(now, "", binary.BigEndian.AppendUint64(nil, e.sent)))
	to.inbound = append(to.inbound, due(e.Link, now)...)
}

func (e *end) tick(now time.Time, to *end) {
	e.note(e.Tick(now))
	to.inbound = append(to.inbound, due(e.Link, now)...)
}

func due(l *Link, now time.Time) (frames []Frame) {
	for f, ok := l.Next(now); ok; f, ok = l.Next(now) {
		frames = append(frames, f)
	}
	return frames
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

func TestASlowPeerIsSentNothingTwiceAndNoMoreThanAWindowAtATime(t *testing.T) {
	now := time.Unix(1, 0)
	sender, slow := New(now, patience), New(now, patience)
	const bodies = 100
	body := make([]byte, 128<<10)
	for range bodies {
		require.False(t, sender.Send(now, "", body))
	}
	var onTheWay []Frame
	sent := 0
	for tick := 0; !sender.Flushed(); tick++ {
		now = now.Add(TickEvery)
		require.False(t, sender.Tick(now) || slow.Tick(now))
		for _, f := range due(sender, now) {
			onTheWay, sent = append(onTheWay, f), sent+len(f.Body)
		}
		require.LessOrEqual(t, sent-int(slow.received)*len(body), windowBytes+len(body))
		for tick%4 == 0 && len(onTheWay) > 0 { // it reads one body a second
			if _, next := slow.Receive(now, shift(&onTheWay)); next {
				break
			}
		}
		for _, f := range due(slow, now) {
			sender.Receive(now, f)
		}
	}
	require.Equal(t, bodies*len(body), sent)
}

func TestABusyLaneIsRefusedAndHoldsUpNoOther(t *testing.T) {
	now := time.Unix(1, 0)
	l, large := New(now, patience), make([]byte, 1<<20)
	accepted := 0
	for ; l.HasRoom("busy", len(large)); accepted++ {
		require.False(t, l.Send(now, "busy", large))
		due(l, now)
	}
	require.Equal(t, 4+15, accepted)

	require.True(t, l.HasRoom("quiet", 1))
	l.Send(now, "quiet", []byte("hello"))
	l.Receive(now, Frame{Ack: 2})
	require.Equal(t, "hello", string(due(l, now)[1].Body))
}

func TestALinkBreaksRatherThanKeepWithoutLimit(t *testing.T) {
	now := time.Unix(1, 0)
	l, other := New(now, patience), New(now, patience)
	kept := 0
	for ; !l.Send(now, strconv.Itoa(kept%100), nil); kept++ {
		if kept == backlogBytes/overhead {
			require.False(t, l.HasRoom("another", 0))
		}
	}
	require.Equal(t, breakingBytes/overhead, kept)
	require.True(t, l.Flushed())
	broken, _ := other.Receive(now, due(l, now)[0])
	require.True(t, broken)
}

func TestTwoEndsThatEachMissABodyDoNotAnswerEachOtherForEver(t *testing.T) {
	var now time.Time
	ends := [2]*Link{New(now, time.Minute), New(now, time.Minute)}
	for _, end := range ends {
		end.Send(now, "lane", []byte("lost"))
		end.Greet()
	}
	frames := 0
	for quiet := false; !quiet && frames < 100; {
		quiet = true
		for i, end := range ends {
			for f, due := end.Next(now); due; f, due = end.Next(now) {
				quiet, frames = false, frames+1
				if f.Number == 0 {
					ends[1-i].Receive(now, f)
				}
			}
		}
	}
	require.Less(t, frames, 10)
}
