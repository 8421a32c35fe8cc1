package driver

import (
	"cmp"
	"maps"
	"slices"
)

// Catalog is what of a game its players' clients can meet, other than its views. Each list is in the order of its names.
type Catalog struct {
	Commands []*CommandType
	Events   []*EventType
	Errors   []string
}

// Catalog leaves out the host's commands.
func (g *Game) Catalog() (c Catalog) {
	for _, name := range slices.Sorted(maps.Keys(g.commands)) {
		if t := g.commands[name]; t.ForPlayers {
			c.Commands = append(c.Commands, t)
		}
	}
	c.Events = slices.SortedFunc(maps.Values(g.events), func(a, b *EventType) int { return cmp.Compare(a.Name, b.Name) })
	for _, e := range g.errors {
		c.Errors = append(c.Errors, e.Name)
	}
	slices.Sort(c.Errors)
	return c
}
