package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/greenroom/greenroom/internal/text/names"
)

// The limits on what the aliases of one file may repeat.
const (
	MaxAliasValues = 250_000
	MaxAliasBytes  = 8 << 20
)

// ReadYAML returns the documents of normalized text that are not empty, with aliases and merge keys resolved.
// With a fault, it returns those that came before it.
func ReadYAML(text []byte) ([]*Node, *Fault) {
	if fault := checkText(text); fault != nil {
		return nil, fault
	}
	text = tidyYAML(text)
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, yamlFault(text, err)
	}
	var documents []*Node
	converter := yamlConverter{anchors: map[*yaml.Node]measured{}}
	for {
		var root yaml.Node
		if err := loader.Load(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, yamlFault(text, err)
		}
		for _, content := range root.Content {
			value, fault := converter.convert(content, 0)
			if fault != nil {
				return documents, fault
			}
			if !value.node.IsNull() {
				documents = append(documents, value.node)
			}
		}
	}
}

func yamlFault(text []byte, err error) *Fault {
	var cause *yaml.LoadError
	if !errors.As(err, &cause) {
		return faultf(0, "invalid YAML: %v", err)
	}
	line, message := cause.Mark.Line, cause.Message
	if strings.Contains(message, "max depth") {
		return tooDeep(line)
	}
	if indentedWithTab(text, line) {
		return faultf(line, "invalid YAML: the line is indented with a tab; indent with spaces")
	}
	if start := cause.ContextMark.Line; start > 0 && start < line {
		if strings.Contains(cause.ContextMsg, "block") {
			return faultf(line, "invalid YAML: %s %s that starts on line %d", message, cause.ContextMsg, start)
		}
		// An unclosed bracket or quote is noticed later than it is written.
		line, message = start, fmt.Sprintf("%s %s that starts here", message, cause.ContextMsg)
	}
	return faultf(min(line, lineAt(text, len(text)-1)), "invalid YAML: %s", message)
}

func indentedWithTab(text []byte, line int) bool {
	for content := range bytes.Lines(text) {
		if line--; line == 0 {
			return bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\t"))
		}
	}
	return false
}

// measured is a value with the size that it would have if its aliases were written out.
type measured struct {
	node                  *Node
	values, bytes, height int
}

func (m *measured) include(child measured) {
	m.values += child.values
	m.bytes += child.bytes
	m.height = max(m.height, child.height+1)
}

// yamlConverter shares an anchor's value among its aliases, so that refusing a bomb costs no more than its text.
type yamlConverter struct {
	anchors  map[*yaml.Node]measured
	repeated measured
}

func (c *yamlConverter) convert(source *yaml.Node, depth int) (measured, *Fault) {
	if source.Kind == yaml.AliasNode {
		return c.alias(source, depth)
	}
	node := &Node{Line: source.Line, Text: source.Value, resolvedTag: source.ShortTag(), style: source.Style}
	value := measured{node: node, values: 1, bytes: len(source.Value)}
	if source.Style&yaml.TaggedStyle != 0 {
		value.node.Tag = source.Tag
	}
	var fault *Fault
	switch {
	case source.Kind == yaml.ScalarNode:
		value.node.Kind = scalarKind(source.ShortTag())
	case depth >= MaxDepth:
		fault = tooDeep(source.Line)
	default:
		fault = c.collection(source, &value, depth)
	}
	if source.Anchor != "" {
		c.anchors[source] = value
	}
	return value, fault
}

func (c *yamlConverter) collection(source *yaml.Node, value *measured, depth int) *Fault {
	value.height = 1
	children := make([]*Node, len(source.Content))
	for i, content := range source.Content {
		child, fault := c.convert(content, depth+1)
		if fault != nil {
			return fault
		}
		value.include(child)
		children[i] = child.node
	}
	if source.Kind == yaml.SequenceNode {
		value.node.Kind, value.node.Items = List, children
		return nil
	}
	value.node.Kind = Map
	var merged []*Node
	for i := 0; i+1 < len(children); i += 2 {
		key, line := children[i], source.Content[i].Line
		switch {
		case source.Content[i].ShortTag() == "!!merge":
			merged = append(merged, children[i+1].AsList()...)
		case key.Kind >= List:
			return faultf(line, "a key must be text, not %s", key.Describe())
		default:
			field := Field{
				Key: names.Trim(key.Text), Text: key.Text, Line: line, Value: children[i+1],
				Anchored: source.Content[i+1].Anchor != "", resolvedTag: key.resolvedTag,
			}
			if source.Content[i].Style == 0 {
				field.Text = cmp.Or(field.Key, key.Text) // without quotes, spaces around a key are layout
			}
			if value.node.Tag == "" && !strings.HasPrefix(key.Tag, "!!") {
				value.node.Tag = key.Tag // so that Mistakes finds it
			}
			value.node.Fields = append(value.node.Fields, field)
		}
	}
	return merge(value.node, merged)
}

func (c *yamlConverter) alias(source *yaml.Node, depth int) (measured, *Fault) {
	value, complete := c.anchors[source.Alias]
	c.repeated.include(value)
	switch {
	case !complete:
		return value, faultf(source.Line, "alias %s is inside the value that it names", Quote(source.Value))
	case c.repeated.values > MaxAliasValues || c.repeated.bytes > MaxAliasBytes:
		return value, faultf(source.Line, "aliases expand past the limit of %d values or %d MiB in a file",
			MaxAliasValues, MaxAliasBytes>>20)
	case depth+value.height > MaxDepth:
		return value, tooDeep(source.Line)
	}
	return value, nil
}

// merge adds the fields of "<<" that the mapping does not have yet.
func merge(into *Node, sources []*Node) *Fault {
	if len(sources) == 0 {
		return nil
	}
	present := map[string]bool{}
	for _, field := range into.Fields {
		present[field.Text] = true
	}
	for _, source := range sources {
		if source.Kind != Map {
			return faultf(source.Line, `"<<" merges mappings, not %s`, source.Describe())
		}
		into.Tag = cmp.Or(into.Tag, source.Tag)
		for _, field := range source.Fields {
			if !present[field.Text] {
				present[field.Text], field.Merged = true, true
				into.Fields = append(into.Fields, field)
			}
		}
	}
	return nil
}

func scalarKind(tag string) Kind {
	switch tag {
	case "!!null":
		return Null
	case "!!int", "!!float":
		return Number
	case "!!bool":
		return Bool
	}
	return String
}
