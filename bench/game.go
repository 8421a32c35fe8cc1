package bench

import (
	"bytes"
	"errors"
	"hash/crc32"
	"testing/fstest"

	"github.com/greenroom/greenroom/internal/measure/benchdata"
	"github.com/greenroom/greenroom/world"
)

const stockContent = `
kind: Experience
name: B_Bench
default: true
gameFeatures: [BenchCore]
---
kind: GameFeature
name: BenchCore
actions:
  - {type: AddComponents, world: [Cargo]}
`

// cargo is the stock game. Its payload is a view of the source, so that a run shows the runtime's costs alone.
type cargo struct {
	Ticks   uint64
	Payload []byte

	source *benchdata.Source
	seed   uint64
}

// inspectCargo asks a world whether its payload is the one for its name and tick.
type inspectCargo struct{}

func stockGame(source *benchdata.Source, seed uint64) Game {
	registry := world.NewRegistry()
	world.Component[cargo](registry, "Cargo", world.Construct(func(struct{}) (*cargo, error) {
		return &cargo{source: source, seed: seed}, nil
	}))
	world.Query(registry, "InspectCargo", (*cargo).inspect)
	return Game{Content: fstest.MapFS{"bench.yaml": {Data: []byte(stockContent)}}, Registry: registry}
}

func (c *cargo) Start(w *world.World) error {
	c.seed += uint64(crc32.ChecksumIEEE([]byte(w.Name())))
	if c.Payload == nil && c.Ticks == 0 {
		c.Payload = c.due()
	}
	return nil
}

func (c *cargo) Tick(*world.World) {
	c.Ticks++
	c.Payload = c.due()
}

func (c *cargo) due() []byte { return c.source.Payload(mix(c.seed, c.Ticks)) }

func (c *cargo) inspect(w *world.World, _ inspectCargo) (struct{}, error) {
	if c.Ticks != w.Tick() || !bytes.Equal(c.Payload, c.due()) {
		return struct{}{}, errors.New("its state is not that of its tick")
	}
	return struct{}{}, nil
}
