// Package keymap works out which commands a player's key stands for. It is pure.
package keymap

import (
	"cmp"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/text/names"
)

// Table holds the live contexts, bindings and abilities of one world.
type Table struct {
	contexts  map[*experience.InputContext]liveContext
	added     int           // counts the calls of addContext
	ordered   []liveContext // made from contexts when it is first needed
	bindings  []experience.Binding
	abilities []string
}

type liveContext struct {
	experience.ContextEntry
	since int // when it got its priority, by Table.added
}

// Add takes in what a stock action contributes.
func (t *Table) Add(action experience.StockAction) {
	switch a := action.(type) {
	case experience.AddInputMapping:
		for _, entry := range a.Contexts {
			t.addContext(entry)
		}
	case experience.AddInputBinding:
		t.bindings = append(t.bindings, a.Bindings...)
	case experience.AddAbilities:
		t.abilities = append(t.abilities, a.Commands...)
	}
}

// addContext keeps a context that is added twice once, at its higher priority.
func (t *Table) addContext(entry experience.ContextEntry) {
	if t.contexts == nil {
		t.contexts = map[*experience.InputContext]liveContext{}
	}
	t.added++
	live, known := t.contexts[entry.Context]
	register := live.RegisterWithSettings || entry.RegisterWithSettings
	if !known || entry.Priority > live.Priority {
		live = liveContext{entry, t.added}
	}
	live.RegisterWithSettings = register
	t.contexts[entry.Context], t.ordered = live, nil
}

// inOrder returns the contexts with the highest priority first, and equals in the order added.
func (t *Table) inOrder() []liveContext {
	if t.ordered == nil && len(t.contexts) > 0 {
		t.ordered = slices.SortedFunc(maps.Values(t.contexts), func(a, b liveContext) int {
			return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.since, b.since))
		})
	}
	return t.ordered
}

// Grants reports whether a pawn, which may be nil, may give a command.
func (t *Table) Grants(pawn *experience.PawnData, command string) bool {
	return slices.Contains(t.abilities, command) || pawn != nil && slices.Contains(pawn.Abilities, command)
}

// Commands returns the commands that a key stands for, each once. remaps goes from a mapping's folded name to its key.
func (t *Table) Commands(key string, pawn *experience.PawnData, remaps map[string]string) []string {
	bindings := t.bindings
	if pawn != nil {
		bindings = slices.Concat(pawn.InputConfig, bindings)
	}
	var commands []string
	for _, action := range t.actions(key, remaps) {
		for _, binding := range bindings {
			if binding.Action == action && !slices.Contains(commands, binding.Command) {
				commands = append(commands, binding.Command)
			}
		}
	}
	return commands
}

func (t *Table) actions(key string, remaps map[string]string) (actions []string) {
	for _, entry := range t.inOrder() {
		consumed := false
		for _, mapping := range entry.Context.Mappings {
			mapped := mapping.Key
			if remapped, ok := remaps[names.Fold(mapping.Name)]; ok && entry.RegisterWithSettings {
				mapped = remapped
			}
			if names.Same(mapped, key) {
				actions = append(actions, mapping.Action)
				consumed = consumed || mapping.Consume
			}
		}
		if consumed {
			break
		}
	}
	return actions
}

// Remappable returns the mappings that players may change, each name once.
func (t *Table) Remappable() []experience.Mapping {
	var mappings []experience.Mapping
	for _, entry := range t.inOrder() {
		for _, mapping := range entry.Context.Mappings {
			same := func(m experience.Mapping) bool { return names.Same(m.Name, mapping.Name) }
			if entry.RegisterWithSettings && !slices.ContainsFunc(mappings, same) {
				mappings = append(mappings, mapping)
			}
		}
	}
	return mappings
}
