package main

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/world"
)

const depots = 16

// Network is the twin of a carrier's depots and of the parcels in them. A tick is a day.
type Network struct {
	// Parcels are numbered from 0. A checkpoint writes only the rows that changed, and a copy shares the rest.
	Parcels world.Table[uint32, Parcel]
	// Applied counts the scans so far. It is saved together with their effects, so it says where the feed must go on.
	Applied int
	// Next is the parcel with which tomorrow's round begins.
	Next uint32

	settings settings
}

// Parcel is a row of the table. It holds no slice, map or pointer, so it is cheap to copy.
type Parcel struct {
	Depot     uint8
	Scans     uint32
	Missed    uint32 // the rounds that it missed because its depot was closed
	Delivered bool
}

// settings come from the content, and are not saved.
type settings struct {
	Round   int     // the parcels that come up for delivery in a day
	Closure float64 // the chance that a depot is closed on a day
}

// Stock is the command that fills an empty network with parcels.
type Stock struct{ Parcels uint32 }

// Scan is the command that says that a parcel was seen at a depot.
type Scan struct {
	Parcel uint32
	Depot  uint8
}

// Position is the query for the number of scans that the network has applied.
type Position struct{}

// Summarize is the query for a [Summary].
type Summarize struct{}

// Summary adds all parcels up.
type Summary struct {
	Day                               uint64
	Scans, Delivered, Waiting, Missed int
}

func newRegistry() *world.Registry {
	reg := world.NewRegistry()
	world.Component[Network](reg, "Network", world.Construct(func(s settings) (*Network, error) {
		if s.Round < 1 || s.Closure < 0 || s.Closure > 1 {
			return nil, errors.New("a network needs a round of at least 1, and a closure from 0 to 1")
		}
		return &Network{settings: s}, nil
	}))
	world.Handle(reg, "Stock", (*Network).stock, world.AlwaysDurable())
	world.Handle(reg, "Scan", (*Network).scan)
	world.Query(reg, "Position", (*Network).position)
	world.Query(reg, "Summarize", (*Network).summarize)
	return reg
}

// stock leaves a network that has its parcels as it is, so every run of the program can begin with it.
func (n *Network) stock(_ *world.World, c Stock) (struct{}, error) {
	if n.Parcels.Len() == 0 {
		for id := range c.Parcels {
			n.Parcels.Set(id, Parcel{Depot: uint8(id % depots)})
		}
	}
	if n.Parcels.Len() != int(c.Parcels) {
		return struct{}{}, fmt.Errorf("the stored twin has %d parcels, not %d", n.Parcels.Len(), c.Parcels)
	}
	return struct{}{}, nil
}

// scan passes over a scan of an unknown parcel or depot, but counts it. An error would end the feed at that scan on every run.
func (n *Network) scan(w *world.World, c Scan) (struct{}, error) {
	n.Applied++
	if _, known := n.Parcels.Get(c.Parcel); !known || c.Depot >= depots {
		w.Log().Warn("passing over a bad scan", "parcel", c.Parcel, "depot", c.Depot)
		return struct{}{}, nil
	}
	parcel := n.Parcels.Edit(c.Parcel)
	parcel.Depot = c.Depot
	parcel.Scans++
	return struct{}{}, nil
}

// Tick closes some depots for the day, and delivers the next round of parcels from the others. It touches only the rows of
// that round, so a day costs the same however many parcels there are.
func (n *Network) Tick(w *world.World) {
	var closed [depots]bool
	for depot := range closed {
		closed[depot] = w.Rand().Float64() < n.settings.Closure
	}
	for range min(n.settings.Round, n.Parcels.Len()) {
		id := n.Next
		n.Next = (id + 1) % uint32(n.Parcels.Len())
		parcel, _ := n.Parcels.Get(id)
		if parcel.Delivered {
			continue
		}
		if closed[parcel.Depot] {
			n.Parcels.Edit(id).Missed++
		} else {
			n.Parcels.Edit(id).Delivered = true
		}
	}
}

func (n *Network) position(*world.World, Position) (int, error) { return n.Applied, nil }

func (n *Network) summarize(w *world.World, _ Summarize) (Summary, error) {
	sum := Summary{Day: w.Tick()}
	for _, parcel := range n.Parcels.All() {
		sum.Scans += int(parcel.Scans)
		sum.Missed += int(parcel.Missed)
		if parcel.Delivered {
			sum.Delivered++
		} else {
			sum.Waiting++
		}
	}
	return sum, nil
}
