package experience

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/greenroom/greenroom/internal/content/document"
)

// kind is the kind of a definition. Bodies are read in this order, so contexts come before the actions that use them.
type kind int

const (
	kindDescriptor kind = iota - 1
	kindInputContext
	kindPawnData
	kindGameFeature
	kindActionSet
	kindExperience
	kindMap
	kindPlaylist
)

func kindNames() []string {
	return []string{"InputMappingContext", "PawnData", "GameFeature", "ActionSet", "Experience", "Map", "Playlist"}
}

func (k kind) String() string {
	if k == kindDescriptor {
		return "plugin descriptor"
	}
	return kindNames()[k]
}

// entry is a definition that has been found, and whose body is still to be read.
type entry struct {
	kind         kind
	name, folded string
	file         string
	// line is that of the name, or else the first.
	line int
	node *document.Node
}

// collect finds the definitions in a file: each document is one, or a list of them.
func (l *loader) collect(documents []*document.Node, intact bool) {
	var candidates []*document.Node
	for _, root := range documents {
		candidates = append(candidates, items(root)...)
	}
	if !slices.ContainsFunc(candidates, func(n *document.Node) bool { return n.Get("kind") != nil }) {
		if intact {
			l.warnf(1, `passed over: the file has no "kind"%s`, l.misspeltKind(candidates...))
		}
		return
	}
	for _, root := range documents {
		if root.Kind == document.List {
			l.report((&document.Node{Line: root.Line, Tag: root.Tag}).Mistakes())
		}
	}
	for _, node := range candidates {
		if len(node.Fields) > 0 && len(withoutExtensions(node).Fields) == 0 {
			l.report(node.Mistakes()) // it only holds values for aliases
		} else if written := node.Get("kind"); written.IsNull() || isBlank(written) {
			l.errorf(node.Line, `this definition has no "kind"%s`, l.misspeltKind(node))
		} else if place := l.oneOf(written, "kind", kindNames()); place >= 0 {
			l.report(node.Mistakes())
			l.add(kind(place), withoutExtensions(node), node.Get("name"))
		}
	}
}

func withoutExtensions(node *document.Node) *document.Node {
	fields := slices.DeleteFunc(slices.Clone(node.Fields), document.Field.IsExtension)
	return &document.Node{Kind: document.Map, Line: node.Line, Fields: fields}
}

func (l *loader) misspeltKind(nodes ...*document.Node) string {
	for _, node := range nodes {
		for _, field := range node.Fields {
			if !strings.EqualFold(field.Key, "kind") && l.hint(field.Key, []string{"kind"}) != "" {
				return "; is " + document.Quote(field.Key) + " meant to be it?"
			}
		}
	}
	return ""
}

func (l *loader) add(of kind, node, written *document.Node) {
	if len(l.entries) == maxDefinitions {
		if !l.pastLimit {
			l.errorf(node.Line, "the tree passes the limit of %d definitions", maxDefinitions)
		}
		l.pastLimit = true
		return
	}
	if isBlank(written) {
		written = &document.Node{Kind: document.String, Line: node.Line, Text: stem(l.file)}
	}
	if of == kindMap {
		written = respell(written, objectName)
	}
	name, ok := l.name(written, "name")
	switch {
	case isBlank(written):
		l.errorf(written.Line, "the name is empty")
	case ok && !isSet(name):
		l.errorf(written.Line, "%q cannot be a name, since it means unset", name)
	case of >= kindExperience && strings.ContainsAny(name, "?#:"):
		l.errorf(written.Line, `the name %q cannot be written in a travel URL; remove "?", "#" and ":"`, name)
	}
	// A definition with a bad name is still read, for the sake of its other problems.
	l.entries = append(l.entries, &entry{kind: of, name: name, folded: fold(name), file: l.file, line: written.Line, node: node})
}

// define declares every name and then reads every body, in an order that the names of files do not affect.
func (l *loader) define() {
	slices.SortStableFunc(l.entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.folded, b.folded), cmp.Compare(a.kind, b.kind))
	})
	readers := make(map[*entry]func(*keys), len(l.entries))
	var first *entry
	for _, e := range l.entries {
		if first == nil || first.kind != e.kind || first.folded != e.folded {
			first = e
		} else if e.name != "" {
			l.file = e.file
			l.errorf(e.line, "duplicate %v %q; it is first defined at %s:%d", e.kind, e.name, first.file, first.line)
		}
		readers[e] = l.declare(e)
	}
	slices.SortStableFunc(l.entries, func(a, b *entry) int { return cmp.Compare(a.kind, b.kind) })
	for _, e := range l.entries {
		l.file = e.file
		l.addToVersion(e.kind.String(), e.name)
		if e.kind == kindDescriptor {
			readers[e](l.keys(e.node))
			continue
		}
		body := l.keys(e.node.Without("$schema"), "kind", "name", "description")
		l.addToVersion(body.node.Without(body.known...).Digest(document.Loose))
		readers[e](body)
		body.done()
	}
}

// declare makes an entry's name known, and returns the function that reads its body.
func (l *loader) declare(e *entry) func(*keys) {
	c := l.content
	switch e.kind {
	case kindDescriptor, kindGameFeature:
		c.features.add(e.name, &Feature{Name: e.name, InitialState: Registered})
		feature, _ := c.features.get(e.name)
		if e.kind == kindDescriptor {
			return func(body *keys) { l.readDescriptor(feature, body) }
		}
		return func(body *keys) { l.readFeature(feature, body) }
	case kindInputContext:
		return declareIn(&c.contexts, e, &InputContext{Name: e.name}, l.readInputContext)
	case kindPawnData:
		return declareIn(&c.pawns, e, &PawnData{Name: e.name}, l.readPawnData)
	case kindActionSet:
		return declareIn(&c.actionSets, e, &definition{name: e.name}, l.readActionSet)
	case kindExperience:
		experience := &definition{name: e.name}
		// Building every plan now would take experiences × features.
		experience.plan = sync.OnceValue(func() *Plan { return c.buildPlan(experience) })
		return declareIn(&c.experiences, e, experience, l.readExperience)
	case kindMap:
		return declareIn(&c.maps, e, &level{name: e.name}, l.readMap)
	case kindPlaylist:
	}
	return declareIn(&c.playlists, e, &playlist{}, l.readPlaylist)
}

func declareIn[T any](names *table[*T], e *entry, value *T, read func(*T, *entry, *keys)) func(*keys) {
	names.add(e.name, value)
	return func(body *keys) { read(value, e, body) }
}
