package experience

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/content/document"
)

// link is a dependency, with the place where it was written.
type link struct {
	Dependency
	file string
	line int
}

func (l *loader) link(from *Feature, to Dependency, line int) {
	l.links[from] = append(l.links[from], link{Dependency: to, file: l.file, line: line})
}

// readFeature reads a GameFeature definition. The feature's descriptor, if it has one, has been read.
func (l *loader) readFeature(feature *Feature, body *keys) {
	if state := l.oneOf(body.get("initialState"), "initial state", featureStateNames()); state >= 0 {
		feature.InitialState = FeatureState(state)
	}
	for _, item := range items(body.get("dependsOn")) {
		if needed, ok := refer(l, item, "game feature", &l.content.features); ok {
			l.link(feature, Dependency{Feature: needed, Activate: true}, item.Line)
		}
	}
	feature.Assets = l.assets(body.get("assets"))
	feature.Actions = l.actions(body.get("actions"), feature.Name)
}

// readDescriptor reads a .uplugin file. Most of its keys are of no concern to a backend.
func (l *loader) readDescriptor(feature *Feature, body *keys) {
	state := l.oneOf(body.get("BuiltInInitialFeatureState"), "initial state", featureStateNames())
	switch {
	case state >= 0:
		feature.InitialState = FeatureState(state)
	case !body.flag("BuiltInAutoRegister", true):
		feature.InitialState = Installed
	case !body.flag("BuiltInAutoLoad", true):
		feature.InitialState = Registered
	case !body.flag("BuiltInAutoActivate", true):
		feature.InitialState = Loaded
	default:
		feature.InitialState = Active
	}
	l.addToVersion(feature.InitialState.String())
	for _, item := range items(body.get("Plugins")) {
		if l.mapping(item, `an entry of "Plugins"`) {
			l.readPluginReference(feature, l.keys(item))
		}
	}
}

func (l *loader) readPluginReference(feature *Feature, plugin *keys) {
	if !plugin.flag("Enabled", false) {
		return
	}
	written := plugin.required("Name")
	activate, isOptional := plugin.flag("Activate", false), plugin.flag("Optional", false)
	name, ok := l.text(written, "plugin name")
	if !ok {
		return
	}
	if needed, isFeature := l.content.features.get(name); isFeature {
		l.link(feature, Dependency{Feature: needed, Activate: activate}, written.Line)
		l.addToVersion(needed.Name, fmt.Sprint(activate))
	} else if activate && !isOptional {
		l.errorf(written.Line, `unknown game feature %s, which has "Activate" and is not "Optional"%s`,
			document.Quote(name), l.hint(name, l.content.features.names))
	}
}

// linkFeatures gives every feature its dependencies, each once, and reports the links that close a cycle.
func (l *loader) linkFeatures() {
	var trail []*Feature
	const finished = -1
	places := map[*Feature]int{} // in trail
	var visit func(*Feature)
	visit = func(feature *Feature) {
		places[feature] = len(trail)
		trail = append(trail, feature)
		for _, link := range mergeLinks(l.links[feature]) {
			place, seen := places[link.Feature]
			if seen && place != finished {
				l.file = link.file
				l.errorf(link.line, "game features depend on each other in a cycle: %s", describeCycle(trail[place:]))
				continue
			}
			if !seen {
				visit(link.Feature)
			}
			feature.Dependencies = append(feature.Dependencies, link.Dependency)
		}
		trail, places[feature] = trail[:len(trail)-1], finished
		feature.Dependencies = slices.Clip(feature.Dependencies)
	}
	for _, feature := range l.content.features.values {
		if _, seen := places[feature]; !seen {
			visit(feature)
		}
	}
}

// mergeLinks keeps the first link to each feature, which activates it if any of them does.
func mergeLinks(links []link) []link {
	var merged []link
	places := make(map[*Feature]int, len(links))
	for _, link := range links {
		if place, seen := places[link.Feature]; seen {
			merged[place].Activate = merged[place].Activate || link.Activate
			continue
		}
		places[link.Feature] = len(merged)
		merged = append(merged, link)
	}
	return merged
}

func describeCycle(cycle []*Feature) string {
	const mostShown = 32
	var names []string
	for _, feature := range cycle[:min(len(cycle), mostShown)] {
		names = append(names, feature.Name)
	}
	if hidden := len(cycle) - mostShown; hidden > 0 {
		names = append(names, fmt.Sprintf("(%d more)", hidden))
	}
	return strings.Join(append(names, cycle[0].Name), " -> ")
}
