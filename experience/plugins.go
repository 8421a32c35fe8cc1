package experience

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/content/document"
	"github.com/greenroom/greenroom/internal/text/suggest"
)

// descriptor is a .uplugin file, which may or may not turn out to be a game feature.
type descriptor struct {
	file string
	// node is an empty mapping if there is a fault.
	node  *document.Node
	fault *document.Fault
	// statesItself is set if the file has one of the keys that give a game feature its initial state.
	statesItself bool
}

func newDescriptor(file string, text []byte, documents []*document.Node, fault *document.Fault) descriptor {
	text = bytes.ToLower(text)
	d := descriptor{
		file: file, node: &document.Node{Kind: document.Map, Line: 1}, fault: fault,
		statesItself: bytes.Contains(text, []byte(`"builtininitialfeaturestate"`)) || bytes.Contains(text, []byte(`"builtinauto`)),
	}
	if len(documents) == 1 && documents[0].Kind == document.Map {
		d.node = documents[0]
	} else if fault == nil {
		d.fault = &document.Fault{Line: 1, Message: "a plugin descriptor must hold one JSON object"}
	}
	return d
}

// collectDescriptors declares the plugins that are game features, even the broken ones, so that one mistake is reported once.
//
// Unreal keeps game features in Plugins/GameFeatures, and ordinary plugins beside that folder. So a plugin beside a
// GameFeatures folder is passed over, unless its own keys or the rest of the content treat it as a game feature.
func (l *loader) collectDescriptors() {
	pluginFolders := map[string]bool{}
	for _, d := range l.descriptors {
		if parent, inside := aboveGameFeatures(d.file); inside {
			pluginFolders[parent] = true
		}
	}
	var used map[string]bool
	if len(pluginFolders) > 0 {
		used = l.namesUsedAsFeatures()
	}
	for _, d := range l.descriptors {
		if _, inside := aboveGameFeatures(d.file); !inside && isUnder(d.file, pluginFolders) && !d.statesItself && !used[fold(stem(d.file))] {
			continue
		}
		l.file = d.file
		if d.fault != nil {
			l.errorf(d.fault.Line, "%s", d.fault.Message)
		}
		l.add(kindDescriptor, d.node, nil)
	}
}

// aboveGameFeatures returns the parent of the GameFeatures folder that a file is in, and whether it is in one.
func aboveGameFeatures(file string) (parent string, inside bool) {
	parts := strings.Split(file, "/")
	place := slices.IndexFunc(parts, func(part string) bool { return strings.EqualFold(part, "GameFeatures") })
	return path.Clean(path.Join(parts[:max(place, 0)]...)), place >= 0
}

func isUnder(file string, folders map[string]bool) bool {
	for file != "." {
		file = path.Dir(file)
		if folders[file] {
			return true
		}
	}
	return false
}

// namesUsedAsFeatures returns the folded names that the content defines as game features, or needs to be such.
func (l *loader) namesUsedAsFeatures() map[string]bool {
	used := map[string]bool{}
	for _, e := range l.entries {
		if e.kind == kindGameFeature {
			used[e.folded] = true
		}
		for _, name := range slices.Concat(e.node.Get("gameFeatures").AsList(), e.node.Get("dependsOn").AsList()) {
			used[fold(name.Text)] = true
		}
	}
	for _, d := range l.descriptors {
		for _, plugin := range d.node.Get("Plugins").AsList() {
			var enabled, activate bool // a mistake in either is reported when the descriptor is read
			plugin.Get("Enabled").Decode("Enabled", &enabled)
			plugin.Get("Activate").Decode("Activate", &activate)
			if name := plugin.Get("Name"); enabled && activate && name != nil {
				used[fold(name.Text)] = true
			}
		}
	}
	return used
}

// isPluginsFolder reports whether a folder has a name that Unreal keeps plugins under, and has a descriptor at any depth.
func isPluginsFolder(fsys fs.FS, dir string) bool {
	name := strings.ToLower(path.Base(dir))
	return (name == "plugins" || name == "gamefeatures") && holdsDescriptor(fsys, dir)
}

func holdsDescriptor(fsys fs.FS, dir string) bool {
	children, _ := fs.ReadDir(fsys, dir) // the walk reports a folder that cannot be read
	return slices.ContainsFunc(children, func(child fs.DirEntry) bool {
		name := child.Name()
		return !isHidden(name) && (extension(name) == descriptorExt || child.IsDir() && holdsDescriptor(fsys, path.Join(dir, name)))
	})
}

// mayPassOver reports whether a file that cannot be read, or that has a "kind" of its own, is taken for another tool's.
// People also keep definitions between their plugins, so there any sign of one is enough to have its mistakes reported.
func mayPassOver(text []byte, role folderRole) bool {
	return role != ownFolder && !namesOurKind(text) && (role == inPlugin || !resemblesDefinition(text))
}

var (
	// mistypedKind matches a line such as "knid: Map", "kind Map" or "kind: Game Feature". Its groups are the key and the value.
	mistypedKind = regexp.MustCompile(`(?m)(?:^|[{,])[ \t\x{a0}"'-]*(\w{3,5})\b[^\w\n&]*(?:&\S+ +)?(\w[\w -]*)`)
	// ownWord matches the keys and the stock actions that other tools are unlikely to have.
	ownWord = regexp.MustCompile(`(?i)\b(?:(?:gameFeatures|actionSets|defaultPawnData|defaultExperience|initialState|inputConfig)["']? *:` +
		`|Add(?:Components|Abilities|InputMapping|InputBinding)\b)`)
)

// resemblesDefinition reports whether a text looks like a definition with a mistake in the line that gives its kind.
func resemblesDefinition(text []byte) bool {
	return ownWord.Match(text) || slices.ContainsFunc(mistypedKind.FindAllSubmatch(text, -1), func(match [][]byte) bool {
		key, value := string(match[1]), strings.TrimSpace(string(match[2]))
		return len(suggest.Near(key, []string{"kind"})) > 0 && len(suggest.Near(value, kindNames())) > 0
	})
}

var writtenKind = regexp.MustCompile(`(?i)\bkind[\s"']*:[\s\x{a0}"']*(\w+)`)

// namesOurKind reports whether a text, which may not be readable, gives a kind of definition or a near miss of one.
// That tells a broken definition from the files that a plugin holds for other tools.
func namesOurKind(text []byte) bool {
	if !bytes.Contains(bytes.ToLower(text), []byte("kind")) {
		return false
	}
	return slices.ContainsFunc(writtenKind.FindAllSubmatch(text, -1), func(match [][]byte) bool {
		return len(suggest.Near(string(match[1]), kindNames())) > 0
	})
}

// hasForeignKind reports whether some documents have a "kind", and none of them is a kind of definition.
func hasForeignKind(documents []*document.Node) (found bool) {
	for _, root := range documents {
		for _, node := range root.AsList() {
			written := node.Get("kind")
			if written != nil && slices.ContainsFunc(kindNames(), func(name string) bool { return fold(name) == fold(written.Text) }) {
				return false
			}
			found = found || written != nil
		}
	}
	return found
}
