package bench

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// slotLoad is the workloads in which clients save and load slots.
type slotLoad struct {
	*slotBook
	loadShare    float64
	saves, loads *tally
	popularity   []float64 // with skew, the running sum of the slots' weights
	phase        uint64    // keeps the measurement from repeating the warm-up's choices
}

func newSlotLoad(r *run) *slotLoad {
	l := &slotLoad{slotBook: newSlotBook(r, r.Slots), saves: newTally(r.variant, true), loads: newTally("warm", false)}
	switch r.Workload {
	case Load:
		l.loadShare = 1
	case Mixed:
		l.loadShare, l.saves.variant, l.loads.variant = r.LoadShare, "saves", "loads"
	}
	if r.Skew > 0 {
		sum := 0.0
		for rank := range r.Slots {
			sum += math.Pow(float64(rank+1), -r.Skew)
			l.popularity = append(l.popularity, sum)
		}
	}
	return l
}

func (l *slotLoad) fill(ctx context.Context) error {
	if err := l.subject.start(ctx); err != nil {
		return err
	}
	// Enough at once to fill quickly, and few enough to stay within the runtime's default limits.
	goroutines := min(256, max(2, (32<<20)/max(l.Size, 1)))
	if l.Size == 0 || l.Values != nil {
		goroutines = min(l.Clients, 32)
	}
	return inParallel(ctx, goroutines, l.Slots, func(i int) error { return l.save(ctx, i, mix(l.Seed, uint64(i))) })
}

func (l *slotLoad) measure(ctx context.Context) (Report, error) {
	if l.Workload == Mixed {
		return l.warmAndMeasure(ctx, l.drive, l.saves, l.loads)
	}
	if l.Workload != Load {
		return l.warmAndMeasure(ctx, l.drive, l.saves)
	}
	if _, err := l.loadEachOnce(ctx, 0); err != nil {
		return nil, err
	}
	warm, err := l.warmAndMeasure(ctx, l.drive, l.loads)
	if err != nil {
		return nil, err
	}
	if err := l.subject.reopen(ctx, true); err != nil {
		return nil, err
	}
	l.loads.variant = reopened
	cold, err := l.run.measure(ctx, l.loadEachOnce, l.loads)
	if l.Target.KeepOpen {
		what := "only the runtime"
		if l.Target.Direct != nil {
			what = "nothing"
		}
		cold[0].Settings = append(cold[0].Settings, Setting{reopened, what})
	}
	return append(warm, cold...), err
}

const reopened = "reopened"

func (l *slotLoad) verify(ctx context.Context) error {
	if err := l.subject.reopen(ctx, false); err != nil {
		return err
	}
	return l.verifySlots(ctx)
}

// loadEachOnce loads the slots in a random order, and stops early if a duration is given and runs out.
func (l *slotLoad) loadEachOnce(ctx context.Context, duration time.Duration) (time.Duration, error) {
	order := rand.New(rand.NewPCG(l.Seed, 0)).Perm(l.Slots)
	start, patient := time.Now(), context.WithoutCancel(ctx)
	err := inParallel(ctx, l.Clients, l.Slots, func(i int) error {
		if began := time.Since(start); duration == 0 || began < duration || i == 0 {
			err := l.load(patient, order[i])
			l.loads.add(err, time.Since(start)-began)
		}
		return nil
	})
	return time.Since(start), err
}

// schedule hands out the times at which operations are meant to start.
type schedule struct {
	start    time.Time
	duration time.Duration
	rate     float64
	next     atomic.Uint64
	begun    atomic.Uint64
}

// joinedAt is the time as a client that has just started takes it. On a busy machine one may start after the end. It makes one
// operation all the same, or a short run could have none.
func (s *schedule) joinedAt() time.Duration { return min(time.Since(s.start), s.duration-1) }

// wait returns the intended start of the client's next operation, once that has come.
func (s *schedule) wait(ctx context.Context, now time.Duration) (due time.Duration, ok bool) {
	if s.rate == 0 || now >= s.duration {
		return now, now < s.duration && ctx.Err() == nil
	}
	if due = s.timeOf(s.next.Add(1) - 1); due >= s.duration {
		return 0, false
	}
	sleep(ctx, due-now)
	s.begun.Add(1)
	return due, ctx.Err() == nil
}

// missed returns how many operations never began, and how long the first of them has waited.
func (s *schedule) missed() (count uint64, waited time.Duration) {
	due, begun := uint64(s.rate*s.duration.Seconds()), s.begun.Load()
	if due <= begun {
		return 0, 0
	}
	return due - begun, time.Since(s.start) - s.timeOf(begun)
}

func (s *schedule) timeOf(n uint64) time.Duration {
	return time.Duration(float64(n) / s.rate * float64(time.Second))
}

func (l *slotLoad) drive(ctx context.Context, duration time.Duration) (time.Duration, error) {
	l.phase++
	s := &schedule{start: time.Now(), duration: duration, rate: l.Rate}
	var clients sync.WaitGroup
	for client := range l.Clients {
		clients.Go(func() { l.client(ctx, client, s) })
	}
	clients.Wait()
	sleep(ctx, duration-time.Since(s.start))
	missed, waited := s.missed()
	loads := uint64(float64(missed) * l.loadShare)
	l.loads.miss(loads, waited)
	l.saves.miss(missed-loads, waited)
	return time.Since(s.start), ctx.Err()
}

func (l *slotLoad) client(ctx context.Context, client int, s *schedule) {
	random := rand.New(rand.NewPCG(l.Seed, l.phase<<32|uint64(client)))
	saves, loads := notes{tally: l.saves}, notes{tally: l.loads}
	defer saves.flush()
	defer loads.flush()
	patient := context.WithoutCancel(ctx) // an operation that is given up has no outcome to count
	for now := s.joinedAt(); ; {
		began, ok := s.wait(ctx, now)
		if !ok {
			return
		}
		var err error
		into := &saves
		if random.Float64() < l.loadShare {
			into, err = &loads, l.load(patient, l.anySlot(random))
		} else {
			err = l.save(patient, l.slotToSave(random, client), random.Uint64())
		}
		now = time.Since(s.start)
		into.add(err, began, now)
	}
}

func (l *slotLoad) anySlot(random *rand.Rand) int {
	if l.popularity == nil {
		return random.IntN(l.Slots)
	}
	rank, _ := slices.BinarySearch(l.popularity, random.Float64()*l.popularity[l.Slots-1])
	return rank
}

// slotToSave picks a client's next slot. Unless slots are shared, slot s belongs to client s modulo the number of clients.
func (l *slotLoad) slotToSave(random *rand.Rand, client int) int {
	if l.policy != 0 {
		return l.anySlot(random)
	}
	own := (l.Slots - client + l.Clients - 1) / l.Clients
	return client + l.Clients*random.IntN(own)
}
