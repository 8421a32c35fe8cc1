package runtime_test

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

const vaultItems = 100

var (
	errShort  = errors.New("not enough items")
	errBanned = errors.New("banned")
)

// game holds what a test wants its worlds to do.
type game struct {
	mu      sync.Mutex
	scripts []func(*Vault, *world.World) (int, error)
	onTick  func(*Vault, *world.World)
	onStop  func(*Vault)
}

type Vault struct {
	Items int
	Noise uint64
	Notes []string

	game *game
}

type (
	Bag  struct{ Items int }
	Body struct {
		Age  int
		luck uint64
	}
)

type (
	Take struct{ Items int }
	Give struct {
		To    string
		Items int
	}
	Act    struct{ Lines []string }
	Script struct{ Number int }
	Note   struct{ Text string }
	Parcel struct{ Items int }
	Look   struct{}
	Moved  struct{ Items []int }
)

type View struct {
	Items   int
	Noise   uint64
	Notes   []string
	Tick    uint64
	Players []string
	Bags    map[string]int
	Ages    map[string]int
}

func (g *game) registry() *world.Registry {
	reg := world.NewRegistry()
	world.Component[Vault](reg, "Vault", world.Construct(func(struct{}) (*Vault, error) { return &Vault{Items: vaultItems, game: g}, nil }))
	world.PlayerComponent[Bag](reg, "Bag")
	world.PawnComponent[Body](reg, "Body")
	world.Event[Moved](reg, "Moved")
	world.Error(reg, "short", errShort)
	world.Handle(reg, "Take", (*Vault).take)
	world.Handle(reg, "Give", (*Bag).give)
	world.Handle(reg, "Act", func(v *Vault, _ *world.Player, c Act) ([]string, error) {
		v.Notes = c.Lines
		return v.Notes, nil
	})
	world.Handle(reg, "Script", func(v *Vault, w *world.World, c Script) (int, error) {
		g.mu.Lock()
		code := g.scripts[c.Number]
		g.mu.Unlock()
		return code(v, w)
	})
	world.Handle(reg, "Note", func(v *Vault, _ *world.World, c Note) (int, error) {
		v.Notes = append(v.Notes, c.Text)
		return len(v.Notes), nil
	})
	world.Handle(reg, "Parcel", (*Vault).receive, world.OnReturn(func(v *Vault, _ *world.World, c Parcel, cause error) {
		v.Items += c.Items
		if errors.Is(cause, errShort) {
			v.Notes = append(v.Notes, "returned")
		} else if errors.Is(cause, runtime.ErrUndelivered) {
			v.Notes = append(v.Notes, "undelivered")
		}
	}))
	world.Query(reg, "Look", (*Vault).look)
	return reg
}

func (v *Vault) Tick(w *world.World) {
	v.Noise = v.Noise*31 + w.Rand().Uint64()
	if v.game.onTick != nil {
		v.game.onTick(v, w)
	}
}

// Start draws a number, as careless game code would, on every resume too.
func (v *Vault) Start(w *world.World) error {
	w.Rand().Uint64()
	return nil
}

func (v *Vault) Stop(*world.World) {
	if v.game.onStop != nil {
		v.game.onStop(v)
	}
}

func (v *Vault) Admit(p *world.Player) error {
	if p.User() == "mallory" {
		return errBanned
	}
	return nil
}

func (v *Vault) Joined(p *world.Player) {
	if p.User() == "jinx" {
		panic("jinxed")
	}
	v.Notes = append(v.Notes, "joined "+p.User())
}

func (v *Vault) Leaving(p *world.Player)          { v.Notes = append(v.Notes, "leaving "+p.User()) }
func (v *Vault) Left(_ *world.World, user string) { v.Notes = append(v.Notes, "left "+user) }

func (v *Vault) Forget(_ *world.World, user string) {
	v.Notes = slices.DeleteFunc(v.Notes, func(note string) bool { return strings.HasSuffix(note, user) })
}

// Start draws a number too.
func (b *Body) Start(p *world.Player) error {
	b.luck = p.World().Rand().Uint64()
	return nil
}

func (b *Body) Tick(*world.Player) { b.Age++ }

func (v *Vault) take(p *world.Player, c Take) (int, error) {
	if c.Items > v.Items {
		return 0, errShort
	}
	bag := world.Get[Bag](p)
	v.Items, bag.Items = v.Items-c.Items, bag.Items+c.Items
	world.Emit(p.World(), Moved{Items: []int{c.Items}})
	return bag.Items, nil
}

func (b *Bag) give(p *world.Player, c Give) (int, error) {
	other := p.World().Player(c.To)
	if other == nil || c.Items > b.Items {
		return 0, errShort
	}
	b.Items -= c.Items
	world.Get[Bag](other).Items += c.Items
	world.EmitTo(other, Moved{Items: []int{c.Items}})
	return b.Items, nil
}

// receive refuses a parcel of 13, and panics over one of 66.
func (v *Vault) receive(_ *world.World, c Parcel) (int, error) {
	if c.Items == 66 {
		panic("cursed")
	}
	if c.Items == 13 {
		return 0, errShort
	}
	v.Items += c.Items
	v.Noise = v.Noise*10 + uint64(c.Items)
	return v.Items, nil
}

func (v *Vault) send(w *world.World, to string, items int) error {
	err := world.Send(w, to, Parcel{Items: items})
	if err == nil {
		v.Items -= items
	}
	return err
}

func (v *Vault) look(w *world.World, _ Look) (View, error) {
	view := View{Items: v.Items, Noise: v.Noise, Notes: v.Notes, Tick: w.Tick(), Bags: map[string]int{}, Ages: map[string]int{}}
	for p := range w.Players() {
		view.Players = append(view.Players, p.User())
		view.Bags[p.User()], view.Ages[p.User()] = world.Get[Bag](p).Items, world.Get[Body](p).Age
	}
	return view, nil
}
