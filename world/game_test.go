package world_test

import (
	"context"
	"io"

	"github.com/greenroom/greenroom/world"
)

// probe is an action that reports its phases.
type probe struct {
	probeSettings
	s     *stage
	phase *int // how many phases are up, Activate apart; shared by all worlds
	users *int
	world string
}

type probeSettings struct {
	ID        string
	Reads     string // an asset
	Callbacks bool
}

// expect makes a phase that comes out of order fail the test, as something that is never undone.
func (p *probe) expect(verb string, ok bool) {
	if !ok {
		p.s.live[verb+" "+p.ID+" out of order"]++
	}
}

func (p *probe) raise(ctx context.Context, verb string, from int) error {
	p.expect(verb, *p.phase == from)
	err := p.s.begin(ctx, verb, p.ID)
	if err == nil {
		*p.phase++
	}
	return err
}

func (p *probe) Register(ctx context.Context) error { return p.raise(ctx, "register", 0) }

func (p *probe) Load(ctx context.Context, assets world.Assets) error {
	if p.Reads != "" {
		if _, err := world.Asset[*text](assets, p.Reads); err != nil {
			return err
		}
	}
	return p.raise(ctx, "load", 1)
}

func (p *probe) Activate(w *world.World) error {
	p.expect("activate", *p.phase == 2 && p.world == "")
	p.world = w.Name()
	if p.Callbacks {
		for _, priority := range []world.Priority{world.Low, world.Normal, world.High} {
			w.OnLoaded(priority, func() { _ = p.s.call(p.s.ctx, [...]string{"high ", "normal ", "low "}[priority]+p.ID) })
		}
	}
	err := p.s.begin(p.s.ctx, "activate", p.ID)
	if err == nil {
		*p.users++
	}
	return err
}

func (p *probe) Deactivate(w *world.World) {
	p.expect("deactivate", p.world == w.Name())
	*p.users--
	_ = p.s.undo(p.s.ctx, "deactivate", "activate", p.ID)
}

func (p *probe) Unload(ctx context.Context) error {
	p.expect("unload", *p.users == 0)
	*p.phase--
	return p.s.undo(ctx, "unload", "load", p.ID)
}

func (p *probe) Unregister(ctx context.Context) error {
	p.expect("unregister", *p.phase == 1)
	*p.phase--
	return p.s.undo(ctx, "unregister", "register", p.ID)
}

// text is an asset that reports when it is read and closed.
type text struct {
	s          *stage
	path, body string
}

func (t *text) Close() error { return t.s.undo(t.s.ctx, "close", "read", t.path) }

// part reports a component's Start and Stop.
type part struct {
	s    *stage
	name string
}

func (p part) start(of string) error { return p.s.begin(p.s.ctx, "start", p.name+of) }
func (p part) stop(of string)        { _ = p.s.undo(p.s.ctx, "stop", "start", p.name+of) }

type (
	Mine struct {
		Ore   int
		depth int
		part  part
	}
	Smelter struct{ part part } // needs Mine
	Ring    struct{ part part }
	Purse   struct {
		Ore  int
		part part
	}
	Body struct {
		state world.InitState
		part  part
	}
	Pick struct {
		state world.InitState
		part  part
	}

	Dig  struct{}
	Wave struct{}
	Look struct{}
	Me   struct{}
	// Self is what Me returns.
	Self struct {
		Ore               int
		PawnData          string
		State, Body, Pick world.InitState
	}
)

func (c *Mine) Start(*world.World) error     { return c.part.start("") }
func (c *Mine) Stop(*world.World)            { c.part.stop("") }
func (c *Smelter) Start(*world.World) error  { return c.part.start("") }
func (c *Smelter) Stop(*world.World)         { c.part.stop("") }
func (c *Ring) Start(*world.World) error     { return c.part.start("") }
func (c *Purse) Start(p *world.Player) error { return c.part.start(" of " + p.User()) }
func (c *Purse) Stop(p *world.Player)        { c.part.stop(" of " + p.User()) }
func (c *Body) Start(p *world.Player) error  { return c.part.start(" of " + p.User()) }
func (c *Body) Stop(p *world.Player)         { c.part.stop(" of " + p.User()) }
func (c *Pick) Start(p *world.Player) error  { return c.part.start(" of " + p.User()) }
func (c *Pick) Stop(p *world.Player)         { c.part.stop(" of " + p.User()) }

func (c *Ring) Stop(w *world.World) {
	c.part.stop("")
	c.part.s.lastSight = sight(w)
}

func (c *Body) Advance(_ *world.Player, to world.InitState) bool { return enter(c.part, &c.state, to) }
func (c *Pick) Advance(_ *world.Player, to world.InitState) bool { return enter(c.part, &c.state, to) }

func enter(p part, state *world.InitState, to world.InitState) bool {
	if hold, held := p.s.holds[p.name]; !held || to < hold {
		*state = to
	}
	return *state == to
}

// Sight is what game code can see of its world.
type Sight struct {
	Experience, Map, Bots string
	Ore, Depth            int
	Assets                string
}

func sight(w *world.World) Sight {
	seen := Sight{Experience: w.Experience(), Map: w.URL().MapName()}
	seen.Bots, _ = w.URL().Option("Bots")
	if mine := world.Get[Mine](w); mine != nil {
		seen.Ore, seen.Depth = mine.Ore, mine.depth
	}
	for _, path := range []string{"A.txt", "b.txt", "c.txt", "d.txt"} {
		if asset, err := world.Asset[*text](w.Assets(), path); err == nil {
			seen.Assets += asset.body
		}
	}
	return seen
}

func self(p *world.Player) Self {
	me := Self{Ore: world.Get[Purse](p).Ore, PawnData: p.PawnData(), State: p.InitState()}
	if body, pick := world.Get[Body](p), world.Get[Pick](p); body != nil && pick != nil {
		me.Body, me.Pick = body.state, pick.state
	}
	return me
}

func plain[T any](build func() *T) world.Constructor {
	return world.Construct(func(struct{}) (*T, error) { return build(), nil })
}

func (s *stage) registry() *world.Registry {
	r := world.NewRegistry()
	world.ActionType[probe](r, "Probe", world.Construct(func(settings probeSettings) (*probe, error) {
		return &probe{probeSettings: settings, s: s, phase: new(int), users: new(int)}, nil
	}))
	world.AssetLoader(r, ".txt", func(ctx context.Context, path string, file io.Reader) (*text, error) {
		body, err := io.ReadAll(file)
		if err == nil {
			err = s.begin(ctx, "read", path)
		}
		return &text{s: s, path: path, body: string(body)}, err
	})
	world.Component[Smelter](r, "Smelter", world.Needs("Mine"), plain(func() *Smelter { return &Smelter{part{s, "Smelter"}} }))
	world.Component[Mine](r, "Mine", world.Construct(func(settings struct{ Depth int }) (*Mine, error) {
		return &Mine{depth: settings.Depth, part: part{s, "Mine"}}, nil
	}))
	world.Component[Ring](r, "Ring", plain(func() *Ring { return &Ring{part{s, "Ring"}} }))
	world.PlayerComponent[Purse](r, "Purse", plain(func() *Purse { return &Purse{part: part{s, "Purse"}} }))
	world.PawnComponent[Body](r, "Body", plain(func() *Body { return &Body{part: part{s, "Body"}} }))
	world.PawnComponent[Pick](r, "Pick", plain(func() *Pick { return &Pick{part: part{s, "Pick"}} }))

	world.Handle(r, "Dig", func(m *Mine, p *world.Player, _ Dig) (int, error) {
		m.Ore++
		world.Get[Purse](p).Ore++
		return m.Ore, nil
	})
	world.Handle(r, "Wave", func(*Purse, *world.Player, Wave) (bool, error) { return true, nil })
	world.Query(r, "Look", func(_ *Mine, w *world.World, _ Look) (Sight, error) { return sight(w), nil })
	world.Query(r, "Me", func(_ *Purse, p *world.Player, _ Me) (Self, error) { return self(p), nil }, world.AlwaysGranted())
	return r
}
