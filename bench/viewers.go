package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	goruntime "runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/measure/benchherd"
	"github.com/greenroom/greenroom/internal/measure/benchhost"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

const (
	// maxWorldClients is how many streams and subscriptions a world takes by default.
	maxWorldClients = 1024
	// reportInterval is how often the clients' process is asked what it has got.
	reportInterval = 250 * time.Millisecond
	// mostPatchesTimed is about how many patches in a second have their latency tallied.
	mostPatchesTimed = 2000
	// mirrorPatience bounds a client's wait for its last patch.
	mirrorPatience = 30 * time.Second
)

// settleClients fills in the defaults of the workload Clients.
func (c *Config) settleClients() error {
	c.Clients, c.Worlds, c.Rows, c.Changed = cmp.Or(c.Clients, 200), cmp.Or(c.Worlds, 1), cmp.Or(c.Rows, 1000), cmp.Or(c.Changed, 0.1)
	c.Active = cmp.Or(c.Active, c.Rows)
	c.Sees = cmp.Or(c.Sees, c.Active)
	if benchherd.Serve == nil {
		return errors.New("the workload clients needs the program to import the package bench/clients")
	}
	if c.Changed < 0 {
		return errors.New("the changed share must be above 0, since a world at rest sends no patches")
	}
	return cmp.Or(within("active", c.Active, 1, c.Rows), within("sees", c.Sees, 1, c.Active))
}

// viewerLoad is the workload in which clients watch worlds through a gateway.
type viewerLoad struct {
	*worldLoad
	shape      benchherd.Shape
	tickStarts map[string]*tickStarts // by world
	crowd      benchherd.Crowd

	idleMemory int64 // with the worlds open and no client
	traffic    Traffic
}

// tickStarts holds when a world's last ticks began, in Unix nanoseconds. A patch that is older than all of them is not timed.
type tickStarts [1024]atomic.Int64

func (t *tickStarts) of(tick uint64) *atomic.Int64 { return &t[tick%uint64(len(t))] }

func newViewerLoad(r *run) *viewerLoad {
	l := &viewerLoad{tickStarts: map[string]*tickStarts{}}
	l.shape = benchherd.Shape{Rows: r.Rows, Active: r.Active, Sees: r.Sees, Moving: int(math.Ceil(r.Changed*float64(r.Active) - 1e-9))}
	for number := range r.Worlds {
		l.tickStarts[worldName(number)] = new(tickStarts)
	}
	r.Game = Game{Content: benchherd.Content(), Registry: benchherd.Registry(l.shape, func(w *world.World) {
		l.tickStarts[w.Name()].of(w.Tick()).Store(time.Now().UnixNano())
	})}
	likeDurable := *r // whose worlds have the usual autosave too, and whose ticks are timed
	likeDurable.Workload = Durable
	l.worldLoad = newWorldLoad(&likeDurable)
	l.run = r
	config := &r.subject.config
	config.Worlds = append(config.Worlds, runtime.Paused(), runtime.MaxPlayers(r.Clients))
	config.Limits.Subscribers = max(r.Clients, maxWorldClients)
	return l
}

func (l *viewerLoad) eachWorld(ctx context.Context, call func(*runtime.World, context.Context) error) error {
	return inParallel(ctx, openers, len(l.open), func(i int) error { return call(l.open[i], ctx) })
}

func (l *viewerLoad) fill(ctx context.Context) error {
	if err := l.worldLoad.fill(ctx); err != nil {
		return err
	}
	if err := l.eachWorld(ctx, func(w *runtime.World, ctx context.Context) error { _, err := w.Save(ctx); return err }); err != nil {
		return err
	}
	var err error
	l.crowd, err = benchherd.Serve(ctx, l.subject.rt, l.game.Registry, l.Clients)
	if err != nil {
		return err
	}
	names := make([]string, l.Worlds)
	for number := range names {
		names[number] = worldName(number)
	}
	l.idleMemory = settledMemory()
	joined, err := l.crowd.Connect(names, 1+l.Clients*l.TickRate/mostPatchesTimed)
	if err != nil {
		return err
	}
	l.traffic.JoinBytes = float64(joined.Bytes) / float64(l.Clients)
	return l.eachWorld(ctx, (*runtime.World).Unpause)
}

// settledMemory collects twice, since a sync.Pool keeps its contents through one collection.
func settledMemory() int64 {
	goruntime.GC()
	debug.FreeOSMemory()
	return benchhost.Memory()
}

func (l *viewerLoad) measure(ctx context.Context) (Report, error) {
	report, err := l.measureTicking(ctx, l.drive)
	if err != nil {
		return nil, err
	}
	l.traffic.ConnectionBytes = (settledMemory() - l.idleMemory) / int64(l.Clients)
	report[0].Traffic = &l.traffic
	return report, nil
}

func (l *viewerLoad) drive(ctx context.Context, duration time.Duration) (time.Duration, error) {
	first, err := l.crowd.Report()
	began, cpuBefore := time.Now(), benchhost.CPU()
	var patches, bytes uint64
	last := first
	for err == nil && time.Since(began) < duration {
		sleep(ctx, min(reportInterval, duration-time.Since(began)))
		last, err = l.crowd.Report()
		l.count(last)
		patches, bytes = patches+last.Patches, bytes+last.Bytes
	}
	elapsed := time.Since(began)
	l.traffic.PatchBytes = math.Round(10*float64(bytes)/float64(max(patches, 1))) / 10
	l.traffic.CPUPerTick = time.Duration(float64(benchhost.CPU()-cpuBefore) * float64(l.period()) / float64(elapsed))
	l.traffic.ClientCores = float64(last.CPU-first.CPU) / float64(elapsed)
	return elapsed, cmp.Or(ctx.Err(), err)
}

// count tallies every patch, and the latencies of those that were timed.
func (l *viewerLoad) count(report benchherd.Report) {
	for _, why := range report.Disconnections {
		l.ops.add(fmt.Errorf("a client lost its connection: %s", why))
	}
	l.ops.mu.Lock()
	defer l.ops.mu.Unlock()
	l.ops.acknowledged += report.Patches
	l.ops.ever += report.Patches
	for _, arrival := range report.Arrivals {
		if began := l.tickStarts[worldName(arrival.World)].of(arrival.Tick).Load(); began != 0 && began <= arrival.At {
			l.ops.record(time.Duration(arrival.At-began), 1)
		}
	}
}

// verify stops the worlds' clocks, and has each client wait until its mirror has the digest of its group.
func (l *viewerLoad) verify(ctx context.Context) error {
	if err := l.eachWorld(ctx, (*runtime.World).Pause); err != nil {
		return err
	}
	digests := make([][]benchherd.Digest, len(l.open))
	err := inParallel(ctx, openers, len(l.open), func(i int) (err error) {
		digests[i], err = runtime.Ask[[]benchherd.Digest](ctx, l.open[i], benchherd.Digests{})
		return err
	})
	if err == nil {
		err = l.crowd.Verify(digests, mirrorPatience)
	}
	return err
}

func (l *viewerLoad) close() {
	if l.crowd != nil {
		l.crowd.Close()
	}
}
