package driver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/text/suggest"
)

// rank resolves each component's needs, and numbers the components so that a need comes before its user. The order
// follows from the registry alone, so that a world ticks alike however it came by its components.
func rank(components []*ComponentType) (mistakes []error) {
	for _, c := range components {
		for _, name := range c.Needs {
			if err := c.need(name, components); err != nil {
				mistakes = append(mistakes, fmt.Errorf("component %q: %w", c.Name, err))
			}
		}
	}
	next := 0
	var visit func(c *ComponentType, path []string)
	visit = func(c *ComponentType, path []string) {
		if i := slices.Index(path, c.Name); i >= 0 {
			mistakes = append(mistakes, fmt.Errorf("components need each other: %s -> %s", strings.Join(path[i:], " -> "), c.Name))
			return
		}
		if c.rank != 0 {
			return
		}
		for _, need := range c.needs {
			visit(need, append(path, c.Name))
		}
		next++
		c.rank = next
	}
	for _, c := range components {
		visit(c, nil)
	}
	return mistakes
}

func (c *ComponentType) need(name string, components []*ComponentType) error {
	var known []string
	for _, other := range components {
		known = append(known, other.Name)
		if !names.Same(other.Name, name) {
			continue
		}
		if other.Scope > c.Scope {
			return fmt.Errorf("a %v component cannot need the %v component %q", c.Scope, other.Scope, other.Name)
		}
		c.needs = append(c.needs, other)
		return nil
	}
	return fmt.Errorf("it needs the unknown component %q%s", name, suggest.Hint(name, known))
}
