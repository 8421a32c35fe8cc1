package simtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

const (
	checkMirrors = "each mirror equals what its player may see"
	// viewerPause is the unit of the times for which a client waits and stalls.
	viewerPause = 60 * time.Millisecond
	// viewerPatience is longer than a few of the longest faults in a row.
	viewerPatience = 5 * time.Minute
)

// Viewer describes a ready-made client that keeps a mirror of its player's views, for [Sim.Connect]. A client that only sends
// commands needs no more than [Sim.Go] and a [Session].
type Viewer struct {
	User string
	// World is where the player starts, and Options are for opening it.
	World   string
	Options []runtime.WorldOption
	// Servers are those through which it connects. The seed picks one each time.
	Servers []*Server
	// Actions is how many actions it takes, such as reading a patch or trying to connect. Default: 100.
	Actions int
	// Act, if set, is called now and then while the client is connected. Its calls may fail, as any client's do under faults.
	Act func(player *runtime.Player, mirror *runtime.Mirror)
}

// Connect starts a viewer as a client of the run. Under the seed it acts, reads its patches, stalls, drops,
// vanishes without a word, and connects again.
//
// After each patch, the run fails unless the mirror equals what the player may see at that patch's instant, which is worked out
// afresh from all rows. It also fails if a mirror stays behind its world. On threads, patches are only applied.
func (s *Sim) Connect(viewer Viewer) {
	if viewer.User == "" || viewer.World == "" || len(viewer.Servers) == 0 || viewer.Actions < 0 {
		s.fail(checkSetUp, "a Viewer needs a User, a World and at least one of Servers, and its Actions must not be negative")
		s.FailNow()
	}
	c := &viewerRun{Viewer: viewer, sim: s, actionsLeft: cmp.Or(viewer.Actions, 100), sights: &sights{sim: s, user: viewer.User}}
	s.Always(checkMirrors, c.sights.watchNewServers)
	s.Go("client "+viewer.User, c.run)
}

type viewerRun struct {
	Viewer
	sim         *Sim
	sights      *sights
	actionsLeft int

	player *runtime.Player
	stream *runtime.ViewStream
	mirror runtime.Mirror // for Act
	rows   patch.Mirror   // the same, in a form that can be compared
	tick   uint64
	seen   int // the number of the sight that the mirror equals
}

func (c *viewerRun) run() {
	s := c.sim
	for ; c.actionsLeft > 0; s.Sleep(time.Duration(1+s.IntN(8)) * viewerPause) {
		c.actionsLeft--
		if c.connect() {
			c.play()
			c.World = c.player.World().Name()
		}
	}
	if c.stream != nil {
		c.stream.Close()
	}
}

// connect keeps the last stream open until the new one is, as a server does that has not noticed a broken socket.
func (c *viewerRun) connect() bool {
	s := c.sim
	rt := c.Servers[s.IntN(len(c.Servers))].Runtime()
	ctx, cancel := s.WithTimeout(s.ctx, viewerPatience)
	defer cancel()
	w, err := rt.Open(ctx, c.World, "", c.Options...)
	var player *runtime.Player
	if err == nil {
		player, err = w.Join(ctx, c.User)
	}
	var stream *runtime.ViewStream
	if err == nil {
		stream, err = runtime.OpenView(ctx, player)
	}
	if errors.Is(err, saveload.ErrInvalid) {
		s.fail(checkSetUp, fmt.Sprintf("%s cannot connect: %v", c.User, err))
		s.FailNow()
	}
	if err != nil {
		s.Logf("cannot connect: %v", err)
		s.Reached("a client could not connect")
		return false
	}
	if c.stream != nil {
		c.stream.Close()
		s.Reached("a client connected again")
	}
	c.player, c.stream = player, stream
	return true
}

// play returns when the connection has ended.
func (c *viewerRun) play() {
	s := c.sim
	for staying := c.read(viewerPatience); staying && c.actionsLeft > 0; c.actionsLeft-- {
		switch choice := s.IntN(20); {
		case choice < 10:
			staying = c.read(viewerPause)
		case choice < 16 && c.Act != nil:
			c.Act(c.player, &c.mirror)
			s.Sleep(viewerPause / 10)
		case choice < 18:
			s.Sleep(time.Duration(1+s.IntN(10)) * viewerPause)
		case choice == 18:
			s.Logf("vanishes")
			return
		default:
			staying = false
		}
	}
	c.catchUp()
	s.Logf("drops")
	ctx, cancel := s.WithTimeout(s.ctx, viewerPatience)
	defer cancel()
	_ = c.player.Drop(ctx) // a server that has crashed need not be told
}

// read applies and checks a patch, if one comes in time. It reports whether the stream goes on.
func (c *viewerRun) read(wait time.Duration) (connected bool) {
	s := c.sim
	ctx, cancel := s.WithTimeout(s.ctx, wait)
	defer cancel()
	p, err := c.stream.Next(ctx)
	if err != nil {
		return err == context.DeadlineExceeded //nolint:errorlint // Next returns it bare, and a stream's own end is wrapped
	}
	data := p.AppendTo(nil)
	if err := errors.Join(c.mirror.Apply(data), c.rows.Apply(data)); err != nil {
		c.fail(err.Error())
	}
	c.tick = p.Tick
	if s.core == nil {
		return true
	}
	number, differences := c.sights.match(&c.rows)
	if number == 0 {
		c.fail(strings.Join(differences[:min(len(differences), 8)], "; ") + ". Does the view's function depend on more than its row?")
	}
	c.seen = number
	s.Reached("a client's mirror was checked")
	return true
}

// catchUp reads until the mirror is as new as the world was at the call, or the stream ends. Stalls do not count against the
// world, since a seed can stall it for minutes on end.
func (c *viewerRun) catchUp() {
	s := c.sim
	if s.core == nil {
		return
	}
	last, deadline := c.sights.count, s.unstalledTime()+viewerPatience
	givesUpAt := s.Elapsed() + 6*viewerPatience // or the run would never end, if the stalls never do
	for c.seen <= last && c.behind() != nil && c.read(time.Second) {
		if differences := c.behind(); s.unstalledTime() > deadline && differences != nil && c.worldCanSave() {
			c.fail(fmt.Sprintf("no patch has come for %v, and %s", viewerPatience, differences[0]))
		} else if s.unstalledTime() > deadline || s.Elapsed() > givesUpAt {
			return
		}
	}
}

// behind returns how the mirror differs from its world, if that is running.
func (c *viewerRun) behind() (differences []string) {
	for _, running := range c.sim.Worlds() {
		w := (*driver.World)(running)
		if p := w.Player(c.User); p != nil && w.Name() == c.player.World().Name() {
			if differences = c.rows.Differences(w.Visible(p)); differences == nil {
				break
			}
		}
	}
	return differences
}

// worldCanSave is false while a world that shows only what is durable has reason to be silent.
func (c *viewerRun) worldCanSave() bool {
	status, err := c.player.World().Status(c.sim.ctx)
	return err == nil && status.SaveErr == nil
}

func (c *viewerRun) fail(why string) {
	c.sim.fail(checkMirrors, fmt.Sprintf("the mirror of %s at tick %d: %s", c.User, c.tick, why))
	c.sim.FailNow()
}

// sights holds what one player could see each time that a world published, from the instant of their last patch on.
type sights struct {
	sim     *Sim
	user    string
	watched int // of the run's processes
	count   int
	list    []sight
}

// sight is the same over a span of ticks.
type sight struct {
	number      int
	life        *driver.World
	first, last uint64
	contents    patch.Contents
}

func (v *sights) watchNewServers() error {
	for _, p := range v.sim.processes[v.watched:] {
		p.engine.AddObserver(v.observe)
	}
	v.watched = len(v.sim.processes)
	return nil
}

func (v *sights) observe(event any) {
	shown, ok := event.(driver.Shown)
	if !ok || shown.World.Player(v.user) == nil {
		return
	}
	w := shown.World
	contents := w.Visible(w.Player(v.user))
	if i := len(v.list) - 1; i >= 0 && v.list[i].life == w && maps.Equal(v.list[i].contents, contents) {
		v.list[i].last = w.Ticks()
		return
	}
	v.count++
	v.list = append(v.list, sight{v.count, w, w.Ticks(), w.Ticks(), contents})
}

// match returns the number of the first sight at the mirror's tick that the mirror equals, and forgets those before it. If there
// is none, it returns 0 and the fewest differences.
func (v *sights) match(mirror *patch.Mirror) (number int, fewest []string) {
	for i, s := range v.list {
		if mirror.Tick() < s.first || mirror.Tick() > s.last {
			continue
		}
		differences := mirror.Differences(s.contents)
		if differences == nil {
			v.list = slices.Delete(v.list, 0, i)
			return s.number, nil
		}
		if fewest == nil || len(differences) < len(fewest) {
			fewest = differences
		}
	}
	if fewest == nil {
		fewest = []string{"no world has published at that tick since the last patch"}
	}
	return 0, fewest
}
