package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/greenroom/greenroom/internal/measure/benchbank"
	"github.com/greenroom/greenroom/runtime"
)

// durableLoad is the workload in which clients give durable transfers to one world of accounts.
type durableLoad struct {
	*worldLoad
	phase   uint64 // keeps the measurement from repeating the warm-up's choices
	storage Storage

	mu           sync.Mutex
	acknowledged benchbank.Books
	unknown      uint64 // transfers that may or may not have run
}

func newDurableLoad(r *run) *durableLoad {
	r.Game = Game{Content: benchbank.Content(), Registry: benchbank.Registry()}
	return &durableLoad{worldLoad: newWorldLoad(r)}
}

func (l *durableLoad) fill(ctx context.Context) error {
	if err := l.worldLoad.fill(ctx); err != nil {
		return err
	}
	return benchbank.Fill(ctx, l.open[0], l.Rows, l.Changed)
}

func (l *durableLoad) measure(ctx context.Context) (Report, error) {
	report, err := l.measureTicking(ctx, l.driveAndWeigh)
	if err != nil {
		return nil, err
	}
	report[0].Storage = &l.storage // verify adds the time to resume
	return report, nil
}

func (l *durableLoad) driveAndWeigh(ctx context.Context, duration time.Duration) (time.Duration, error) {
	before, err := runtime.Ask[benchbank.Size](ctx, l.open[0], benchbank.Measure{})
	if err != nil {
		return 0, err
	}
	writtenBefore := l.subject.writtenBytes.Load()
	elapsed := l.drive(ctx, duration)
	after, err := runtime.Ask[benchbank.Size](ctx, l.open[0], benchbank.Measure{})
	l.storage = Storage{
		WrittenBytes: l.subject.writtenBytes.Load() - writtenBefore, StateBytes: after.Bytes,
		ChangedBytes: int64(float64(after.Changes-before.Changes) * float64(after.Bytes) / float64(l.Rows)),
	}
	return elapsed, err
}

func (l *durableLoad) drive(ctx context.Context, duration time.Duration) time.Duration {
	l.phase++
	s := &schedule{start: time.Now(), duration: duration, rate: l.Rate}
	var clients sync.WaitGroup
	for client := range l.Clients {
		clients.Go(func() { l.client(ctx, client, s) })
	}
	clients.Wait()
	sleep(ctx, duration-time.Since(s.start))
	l.ops.miss(s.missed())
	return time.Since(s.start)
}

func (l *durableLoad) client(ctx context.Context, client int, s *schedule) {
	random := rand.New(rand.NewPCG(l.Seed, l.phase<<32|uint64(client)))
	latencies := notes{tally: l.ops}
	defer latencies.flush()
	patient := context.WithoutCancel(ctx) // an operation that is given up has no outcome to count
	var acknowledged benchbank.Books
	var unknown uint64
	for now := s.joinedAt(); ; {
		began, ok := s.wait(ctx, now)
		if !ok {
			break
		}
		transfer := benchbank.RandomTransfer(random, l.Rows)
		_, err := runtime.Ask[struct{}](patient, l.open[0], transfer, runtime.Durable())
		now = time.Since(s.start)
		latencies.add(err, began, now)
		switch {
		case err == nil:
			acknowledged.Note(transfer)
		case errors.Is(err, runtime.ErrOutcomeUnknown):
			unknown++
		case errors.Is(err, runtime.ErrOverloaded):
			sleep(ctx, refusalPause)
			now = time.Since(s.start)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acknowledged.Add(acknowledged)
	l.unknown += unknown
}

// refusalPause keeps refused clients from spinning, which would measure Go's scheduler instead of the world.
const refusalPause = 50 * time.Millisecond

func (l *durableLoad) verify(ctx context.Context) error {
	if err := l.subject.reopen(ctx, false); err != nil {
		return err
	}
	began := time.Now()
	w, err := l.subject.rt.Open(ctx, worldName(0), "", runtime.ResumeOnly(), runtime.Paused())
	if err != nil {
		return err
	}
	l.storage.Resume = time.Since(began)
	held, err := runtime.Ask[benchbank.Books](ctx, w, benchbank.Audit{Rows: l.Rows})
	switch least := l.acknowledged.Transfers; {
	case err != nil:
		return err
	case held.Transfers < least || held.Transfers > least+l.unknown:
		return fmt.Errorf("the world holds %d transfers, and %d were acknowledged", held.Transfers, least)
	case held.Transfers == least && held != l.acknowledged:
		return errors.New("the balances are not those of the transfers that were acknowledged")
	}
	return nil
}
