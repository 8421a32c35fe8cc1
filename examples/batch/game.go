package main

import (
	"errors"

	"github.com/greenroom/greenroom/world"
)

// Outbreak is a disease that spreads within and between towns. A tick is a day.
type Outbreak struct {
	Towns map[string]*Town
	Peak  int // the most who were ill on one day

	settings settings
}

// Town counts its people.
type Town struct{ Well, Ill, Recovered int }

// settings come from the content, and are not saved.
type settings struct {
	Towns               []string
	People              int     // in each town
	Infection, Recovery float64 // per ill person and day
}

// Count is the query for a [Census].
type Count struct{}

// Census sums all towns up.
type Census struct {
	Day uint64
	Town
	Peak int
}

func newRegistry() *world.Registry {
	reg := world.NewRegistry()
	world.Component[Outbreak](reg, "Outbreak", world.Construct(func(s settings) (*Outbreak, error) {
		if len(s.Towns) == 0 || s.People < firstCases {
			return nil, errors.New("an outbreak needs towns, and people in them")
		}
		return &Outbreak{settings: s}, nil
	}))
	world.Query(reg, "Count", func(o *Outbreak, w *world.World, _ Count) (Census, error) {
		return Census{Day: w.Tick(), Town: o.total(), Peak: o.Peak}, nil
	})
	return reg
}

const (
	firstCases = 10
	travel     = 0.1 // the share of meetings that are with anyone at all, not with a neighbour
)

// Init runs in the original world only. A fork starts from its state.
func (o *Outbreak) Init(*world.World) {
	o.Towns = map[string]*Town{}
	for _, name := range o.settings.Towns {
		o.Towns[name] = &Town{Well: o.settings.People}
	}
	*o.Towns[o.settings.Towns[0]] = Town{Well: o.settings.People - firstCases, Ill: firstCases}
}

// Tick draws random numbers town by town, so it must walk them in a fixed order for a seed to give one result.
func (o *Outbreak) Tick(w *world.World) {
	illPerTown := float64(o.total().Ill) / float64(len(o.Towns))
	for _, town := range world.Sorted(o.Towns) {
		met := (1-travel)*float64(town.Ill) + travel*illPerTown
		infected := draw(w, town.Well, o.settings.Infection*met/float64(o.settings.People))
		recovered := draw(w, town.Ill, o.settings.Recovery)
		town.Well -= infected
		town.Ill += infected - recovered
		town.Recovered += recovered
	}
	o.Peak = max(o.Peak, o.total().Ill)
}

func (o *Outbreak) total() (sum Town) {
	for _, town := range o.Towns {
		sum.Well += town.Well
		sum.Ill += town.Ill
		sum.Recovered += town.Recovered
	}
	return sum
}

func draw(w *world.World, people int, chance float64) (hit int) {
	random := w.Rand()
	for range people {
		if random.Float64() < chance {
			hit++
		}
	}
	return hit
}
