package experience

import (
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/content/document"
)

const (
	typeAddComponents   = "AddComponents"
	typeAddInputMapping = "AddInputMapping"
	typeAddInputBinding = "AddInputBinding"
	typeAddAbilities    = "AddAbilities"
)

func stockTypes() []string {
	return []string{typeAddComponents, typeAddInputMapping, typeAddInputBinding, typeAddAbilities}
}

func (l *loader) actions(list *document.Node, from string) []Action {
	var actions []Action
	for _, item := range items(list) {
		written, settings := item, &document.Node{Kind: document.Map, Line: item.Line}
		if item.Kind == document.Map {
			keys := l.keys(item)
			written, settings = keys.required("type"), item.Without("type")
			keys.refuseRepeats()
		}
		name, ok := l.name(written, actionType.String())
		if !ok {
			continue
		}
		action := Action{Type: name, From: from, File: l.file, Line: item.Line, Settings: l.settings(settings)}
		stock := stockTypes()
		if place := slices.IndexFunc(stock, func(t string) bool { return strings.EqualFold(t, name) }); place >= 0 {
			action.Type = stock[place]
			l.readStock(&action, l.keys(settings, "type"))
		} else {
			action.Type, action.Settings = l.goName(actionType, name, written.Line, action.Settings)
		}
		if action.Stock == nil && l.goNames == nil {
			if hint := l.hint(name, stock); hint != "" {
				l.warnf(written.Line, "the action type %q is not a stock one, so the game must register it%s", name, hint)
			}
		}
		actions = append(actions, action)
	}
	return slices.Clip(actions)
}

func (l *loader) readStock(action *Action, body *keys) {
	switch action.Type {
	case typeAddComponents:
		action.Stock = AddComponents{
			World:  l.components(body.get("world"), worldComponent),
			Player: l.components(body.get("player"), playerComponent),
			Pawn:   l.components(body.get("pawn"), pawnComponent),
		}
	case typeAddInputMapping:
		contexts := l.contextEntries(body)
		action.Stock = AddInputMapping{Contexts: contexts}
		// The action is another one once a context that it names has changed.
		parts := []*document.Node{body.node}
		for _, entry := range contexts {
			parts = append(parts, &document.Node{Kind: document.String, Text: l.contextDigests[entry.Context]})
		}
		action.Settings.digest = (&document.Node{Kind: document.List, Items: parts}).Digest(document.Loose)
	case typeAddInputBinding:
		action.Stock = AddInputBinding{Bindings: l.bindings(body.required("bindings"), `"bindings"`)}
	case typeAddAbilities:
		action.Stock = AddAbilities{Commands: l.commands(body.required("abilities"))}
	}
	body.done()
}

func (l *loader) components(list *document.Node, of goKind) []Component {
	var components []Component
	var seen table[struct{}]
	for _, item := range items(list) {
		written, config := item, Settings{}
		if item.Kind == document.Map {
			keys := l.keys(item)
			written, config = keys.required("name"), l.settings(keys.get("config"))
			keys.done()
		}
		name, ok := l.name(written, of.String())
		if !ok {
			continue
		}
		if !seen.add(name, struct{}{}) {
			l.errorf(written.Line, "duplicate %v %q in this list", of, name)
		}
		name, config = l.goName(of, name, written.Line, config)
		components = append(components, Component{Name: name, Config: config})
	}
	return slices.Clip(components)
}

// contextEntries reads "context" and "contexts". The action's own priority and flag are the defaults of both.
func (l *loader) contextEntries(body *keys) []ContextEntry {
	single, several := body.get("context"), body.get("contexts")
	if len(items(single)) == 0 && several.IsNull() {
		l.errorf(body.node.Line, `"context" or "contexts" is missing`)
	}
	defaults := contextOptions(body, ContextEntry{RegisterWithSettings: true})
	var entries []ContextEntry
	for _, item := range append(items(single), items(several)...) {
		written, entry := item, defaults
		if item.Kind == document.Map {
			keys := l.keys(item)
			written, entry = keys.required("context"), contextOptions(keys, defaults)
			keys.done()
		}
		if context, ok := refer(l, written, "input mapping context", &l.content.contexts); ok {
			entry.Context = context
			entries = append(entries, entry)
		}
	}
	return slices.Clip(entries)
}

func contextOptions(keys *keys, defaults ContextEntry) ContextEntry {
	return ContextEntry{
		Priority:             keys.number("priority", defaults.Priority),
		RegisterWithSettings: keys.flag("registerWithSettings", defaults.RegisterWithSettings),
	}
}

// bindings reads a mapping from input actions to commands.
func (l *loader) bindings(node *document.Node, what string) []Binding {
	if !l.mapping(node, what) {
		return nil
	}
	var bindings []Binding
	for _, field := range l.named(node) {
		action, named := l.name(&document.Node{Kind: document.String, Line: field.Line, Text: field.Key}, "input action")
		if field.Key == "" || field.Value.IsNull() || isBlank(field.Value) {
			l.errorf(field.Line, "a binding needs an input action and a command, as in {IA_Dig: Dig}")
		}
		if _, known := l.inputActions.get(action); named && !known {
			if hint := l.hint(action, l.inputActions.names); hint != "" {
				l.warnf(field.Line, "no input mapping context maps a key to %q%s", action, hint)
			}
		}
		for _, command := range l.commands(field.Value) {
			bindings = append(bindings, Binding{Action: l.spellInputAction(action), Command: command})
		}
	}
	return slices.Clip(bindings)
}

// spellInputAction spells an input action as the contexts do, or else as its first binding does.
func (l *loader) spellInputAction(action string) string {
	if _, mapped := l.inputActions.get(action); mapped {
		return l.inputActions.spelling(action)
	}
	return l.unmappedActions.intern(action)
}

func (l *loader) commands(list *document.Node) []string {
	var commands table[struct{}]
	for _, item := range items(list) {
		if name, ok := l.name(item, command.String()); ok {
			name, _ = l.goName(command, name, item.Line, Settings{})
			commands.add(name, struct{}{})
		}
	}
	return slices.Clip(commands.names)
}
