package keymap

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/experience"
)

func mapping(key, action string, consume bool) experience.Mapping {
	return experience.Mapping{Name: action, Key: key, Action: action, Consume: consume}
}

func entry(priority int, mappings ...experience.Mapping) experience.ContextEntry {
	return experience.ContextEntry{Context: &experience.InputContext{Mappings: mappings}, Priority: priority, RegisterWithSettings: true}
}

func TestAKeyBecomesCommands(t *testing.T) {
	type entries = []experience.ContextEntry
	dig, talk := entry(0, mapping("E", "IA_Dig", true)), entry(1, mapping("E", "IA_Talk", true))
	raised, fixed := dig, talk
	raised.Priority, fixed.RegisterWithSettings = 2, false
	for name, c := range map[string]struct {
		contexts entries
		remaps   map[string]string
		want     []string
	}{
		"the highest priority hides the rest":    {contexts: entries{dig, talk}, want: []string{"Talk"}},
		"of equals the first added wins":         {contexts: entries{entry(0, mapping("E", "IA_Talk", true)), dig}, want: []string{"Talk"}},
		"a mapping may let the key through":      {contexts: entries{dig, entry(1, mapping("E", "IA_Talk", false))}, want: []string{"Talk", "Dig"}},
		"one context may have several actions":   {contexts: entries{entry(0, mapping("E", "IA_Dig", true), mapping("e", "IA_Talk", true))}, want: []string{"Dig", "Talk"}},
		"a context added twice takes the higher": {contexts: entries{dig, talk, raised}, want: []string{"Dig"}},
		"an unbound action still consumes":       {contexts: entries{dig, entry(1, mapping("E", "IA_Menu", true))}},
		"a remap uncovers the lower context":     {contexts: entries{dig, talk}, remaps: map[string]string{"ia_talk": "F"}, want: []string{"Dig"}},
		"a remap covers the lower context":       {contexts: entries{dig, entry(1, mapping("T", "IA_Talk", true))}, remaps: map[string]string{"ia_talk": "E"}, want: []string{"Talk"}},
		"an unregistered context has no remaps":  {contexts: entries{dig, fixed}, remaps: map[string]string{"ia_talk": "F"}, want: []string{"Talk"}},
	} {
		var table Table
		table.Add(experience.AddInputMapping{Contexts: c.contexts})
		table.Add(experience.AddInputBinding{Bindings: []experience.Binding{{Action: "IA_Talk", Command: "Talk"}, {Action: "IA_Dig", Command: "Dig"}}})
		pawn := &experience.PawnData{InputConfig: []experience.Binding{{Action: "IA_Dig", Command: "Dig"}}}
		assert.Equal(t, c.want, table.Commands("e", pawn, c.remaps), name)
	}
}
