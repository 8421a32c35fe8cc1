// Package benchherd is the game that benchmarks of clients run: a table of entities, of which some move in each tick.
package benchherd

import (
	"encoding/binary"
	"hash/fnv"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/greenroom/greenroom/world"
)

// View is the name of the game's one view.
const View = "entities"

// Entity is a row, and is shown whole.
type Entity struct {
	X, Y float32
	HP   uint16
	Name string
}

// Shape says what each world holds.
type Shape struct {
	// Rows counts all entities. Active ones, which are spread evenly among those, can move and be seen.
	Rows, Active int
	// Moving is how many different ones move in a tick, and Sees how many a group has.
	Moving, Sees int
}

// Groups counts the groups that players watch. The last may be smaller than the others.
func (s Shape) Groups() int { return (s.Active + s.Sees - 1) / s.Sees }

func (s Shape) stride() int { return s.Rows / s.Active }

func (s Shape) groupOf(id uint32, _ Entity) int {
	if active := int(id) / s.stride(); int(id)%s.stride() == 0 && active < s.Active {
		return active / s.Sees
	}
	return s.Groups() + int(id)/s.Sees
}

// User names the player who has a number within their world. They watch the group of that number, modulo the groups.
func User(world string, number int) string { return strconv.Itoa(number) + "@" + world }

// Digests is a query for the [Digest] of each group that players watch.
type Digests struct{}

// Digest sums up rows, in any order.
type Digest uint64

// Add counts a row.
func (d *Digest) Add(id uint32, e Entity) {
	var data []byte
	for _, word := range []uint32{id, math.Float32bits(e.X), math.Float32bits(e.Y), uint32(e.HP)} {
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(append(data, e.Name...)) // a hash takes all
	*d += Digest(hash.Sum64())
}

type herd struct {
	Entities world.Table[uint32, Entity]

	shape  Shape
	onTick func(*world.World)
	active []uint32 // in an order that each tick shuffles further
}

type gaze struct{ groups []int }

// Content returns the game's content.
func Content() fs.FS {
	return fstest.MapFS{"herd.yaml": {Data: []byte(
		"{kind: Experience, name: B_Herd, default: true, actions: [{type: AddComponents, world: [Herd], player: [Gaze]}]}")}}
}

// Registry returns the game's types. onTick is called at the start of each tick.
func Registry(shape Shape, onTick func(*world.World)) *world.Registry {
	r := world.NewRegistry()
	world.Component[herd](r, "Herd", world.Construct(func(struct{}) (*herd, error) { return &herd{shape: shape, onTick: onTick}, nil }))
	world.PlayerComponent[gaze](r, "Gaze")
	world.Query(r, "Digests", (*herd).digests)
	world.ShowTable(r, View,
		func(h *herd) *world.Table[uint32, Entity] { return &h.Entities },
		func(_ uint32, e Entity) (Entity, bool) { return e, true },
		world.Grouped(shape.groupOf, func(p *world.Player) []int { return world.Get[gaze](p).groups }))
	return r
}

func (h *herd) Init(w *world.World) {
	for id := range uint32(h.shape.Rows) {
		h.Entities.Set(id, Entity{X: 1000 * w.Rand().Float32(), Y: 1000 * w.Rand().Float32(), HP: 100, Name: "entity-" + strconv.Itoa(int(id))})
	}
}

func (h *herd) Start(*world.World) error {
	for i := range h.shape.Active {
		h.active = append(h.active, uint32(i*h.shape.stride()))
	}
	return nil
}

func (h *herd) Joined(p *world.Player) {
	digits, _, _ := strings.Cut(p.User(), "@")
	number, _ := strconv.Atoi(digits) // User wrote it
	world.Get[gaze](p).groups = []int{number % h.shape.Groups()}
}

func (h *herd) Tick(w *world.World) {
	h.onTick(w)
	random := w.Rand()
	for i := range h.shape.Moving {
		other := i + random.IntN(len(h.active)-i)
		h.active[i], h.active[other] = h.active[other], h.active[i]
		e := h.Entities.Edit(h.active[i])
		e.X += random.Float32() - 0.5
		e.Y += random.Float32() - 0.5
	}
}

func (h *herd) digests(*world.World, Digests) ([]Digest, error) {
	digests := make([]Digest, h.shape.Groups())
	for id, e := range h.Entities.All() {
		if group := h.shape.groupOf(id, e); group < len(digests) {
			digests[group].Add(id, e)
		}
	}
	return digests, nil
}
