package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"
)

// appendJSON writes the value as strict JSON, with its keys in their order.
func (n *Node) appendJSON(out []byte) (_ []byte, err error) {
	switch n.Kind {
	case Null:
		return append(out, "null"...), nil
	case String:
		return appendJSONString(out, n.Text), nil
	case Bool:
		value, _ := parseBool(n.Text)
		return strconv.AppendBool(out, value), nil
	case Number:
		number, ok := jsonNumber(n.Text)
		if !ok {
			return nil, faultsError{*faultf(n.Line, "%s is read as JSON here, which has no such number", Quote(n.Text))}
		}
		return append(out, number...), nil
	case List:
		out = append(out, '[')
		for _, item := range n.Items {
			if out, err = item.appendJSON(out); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']'), nil
	case Map:
	}
	out = append(out, '{')
	for _, field := range n.Fields {
		if out, err = field.Value.appendJSON(append(appendJSONString(out, field.Text), ':')); err != nil {
			return nil, err
		}
		out = append(out, ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}'), nil
}

func appendJSONString(out []byte, text string) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // every string has a JSON form
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// yaml returns the value as a new tree of the YAML library's nodes, with aliases and merge keys resolved.
func (n *Node) yaml() *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text, Line: n.Line, Column: 1, Style: n.style}
	node.Tag = cmp.Or(n.Tag, n.resolvedTag, [...]string{Null: "!!null", String: "!!str", Number: "!!float", Bool: "!!bool", List: "!!seq", Map: "!!map"}[n.Kind])
	switch n.Kind {
	case Number:
		if _, err := strconv.ParseInt(n.Text, 10, 64); err == nil && n.resolvedTag == "" {
			node.Tag = "!!int"
		}
	case List:
		node.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			node.Content = append(node.Content, item.yaml())
		}
	case Map:
		node.Kind = yaml.MappingNode
		for _, field := range n.Fields {
			key := &yaml.Node{Kind: yaml.ScalarNode, Tag: cmp.Or(field.resolvedTag, "!!str"), Value: field.Text, Line: field.Line, Column: 1}
			node.Content = append(node.Content, key, field.Value.yaml())
		}
	case Null, String, Bool:
	}
	return node
}

// isYAMLNode reports whether a type is the Node of version 3 or 4 of the YAML library. Going by its name spares
// programs the versions that they do not use.
func isYAMLNode(t reflect.Type) bool {
	return t.Name() == "Node" && slices.Contains([]string{"gopkg.in/yaml.v3", "go.yaml.in/yaml/v3", reflect.TypeFor[yaml.Node]().PkgPath()}, t.PkgPath())
}

// convertNode returns a pointer to a copy of a tree in the Node type of any version. All number their kinds and styles alike.
func convertNode(source *yaml.Node, nodeType reflect.Type) reflect.Value {
	pointer := reflect.New(nodeType)
	node := pointer.Elem()
	node.FieldByName("Kind").SetUint(uint64(source.Kind))
	node.FieldByName("Style").SetUint(uint64(source.Style))
	node.FieldByName("Tag").SetString(source.Tag)
	node.FieldByName("Value").SetString(source.Value)
	node.FieldByName("Line").SetInt(int64(source.Line))
	node.FieldByName("Column").SetInt(int64(source.Column))
	content := node.FieldByName("Content")
	for _, child := range source.Content {
		content.Set(reflect.Append(content, convertNode(child, nodeType)))
	}
	return pointer
}
