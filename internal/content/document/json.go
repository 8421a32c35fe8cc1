package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/text/names"
)

// ReadJSON returns the values of normalized text. It accepts comments, trailing commas, and True, False and Null in
// any letter case. With a fault, it returns the values that came before it.
func ReadJSON(text []byte) ([]*Node, *Fault) {
	if fault := checkText(text); fault != nil {
		return nil, fault
	}
	return readJSON(text, standardize(text, false))
}

// ReadDescriptor is ReadJSON for a file that Unreal reads too. As there, a string may hold any byte, such as a tab, a
// line break or a letter of a legacy code page, and the last of two keys that differ at most in letter case wins.
func ReadDescriptor(text []byte) ([]*Node, *Fault) {
	text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	strict := standardize(text, true)
	if fault := checkText(strict); fault != nil {
		return nil, fault
	}
	values, fault := readJSON(text, strict)
	for _, value := range values {
		keepLastKeys(value)
	}
	return values, fault
}

func keepLastKeys(n *Node) {
	slices.Reverse(n.Fields)
	n.Fields, _ = n.Named()
	slices.Reverse(n.Fields)
	for _, field := range n.Fields {
		keepLastKeys(field.Value)
	}
	for _, item := range n.Items {
		keepLastKeys(item)
	}
}

// readJSON reads text, the standardized form of written.
func readJSON(written, text []byte) ([]*Node, *Fault) {
	reader := jsonReader{text: written, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	reader.decoder.UseNumber()
	// The tokenizer's errors have no reliable offset, so a second decoder checks each value first.
	validator := json.NewDecoder(bytes.NewReader(text))
	var values []*Node
	for {
		start := int(validator.InputOffset())
		if err := validator.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return values, jsonFault(written, text, start, err)
		}
		value, fault := reader.value(0)
		if fault != nil {
			return values, fault
		}
		values = append(values, value)
	}
}

func jsonFault(written, text []byte, start int, err error) *Fault {
	var syntax *json.SyntaxError
	if errors.Is(err, io.ErrUnexpectedEOF) || !errors.As(json.Unmarshal(text[start:], new(json.RawMessage)), &syntax) {
		return faultf(lineAt(written, len(bytes.TrimRight(text, " \t\n"))), "invalid JSON: the file ends inside a value")
	}
	offset := max(start+int(syntax.Offset)-1, 0)
	line := lineAt(written, offset)
	switch rest := string(text[offset:min(offset+3, len(text))]); {
	case strings.Contains(syntax.Error(), "max depth"):
		return tooDeep(line)
	case strings.IndexAny(rest, "'“”‘’") == 0:
		return faultf(line, "invalid JSON: text must be in straight double quotes")
	case isLetter(rune(text[offset])) || strings.Contains(syntax.Error(), "in literal"):
		begin := len(bytes.TrimRightFunc(written[:offset], isLetter))
		end := len(written) - len(bytes.TrimLeftFunc(written[offset:], isLetter))
		return faultf(line, "invalid JSON: unexpected word %s; text must be in double quotes", Quote(string(written[begin:end])))
	}
	return faultf(line, "invalid JSON: %v", syntax)
}

func isLetter(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }

// standardize returns strict JSON in which every value has kept its offset. With blankControls, the control
// characters in strings become spaces.
func standardize(text []byte, blankControls bool) []byte {
	out := bytes.Clone(text)
	comma, last := -1, byte(0)
	for i := 0; i < len(out); i++ {
		if size := ignorable(out[i:]); size > 0 {
			blank(out[i : i+size])
			i += size - 1
			continue
		}
		c := out[i]
		switch {
		case c == '"':
			for i++; i < len(out) && out[i] != '"'; i++ {
				if out[i] == '\\' {
					i++
				} else if blankControls && out[i] < ' ' {
					out[i] = ' '
				}
			}
		case (c == ']' || c == '}') && comma >= 0:
			out[comma] = ' '
		case 'A' <= c && c <= 'Z' && !strings.ContainsRune("0123456789", rune(last)):
			out[i] = c - 'A' + 'a'
		}
		comma = -1
		if c == ',' && last != '[' && last != '{' {
			comma = i
		}
		last = c
	}
	return out
}

// ignorable returns the length of the space or comment at the start of text.
func ignorable(text []byte) int {
	switch {
	case text[0] == ' ', text[0] == '\t', text[0] == '\n':
		return 1
	case bytes.HasPrefix(text, []byte(noBreakSpace)):
		return len(noBreakSpace)
	case bytes.HasPrefix(text, []byte("//")):
		comment, _, _ := bytes.Cut(text, []byte("\n"))
		return len(comment)
	case bytes.HasPrefix(text, []byte("/*")):
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + len("/**/")
		}
		// An unclosed comment stays for the parser to refuse, and the rest is not searched again.
		blank(text[2:])
	}
	return 0
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}

type jsonReader struct {
	text    []byte
	decoder *json.Decoder
	// line is that of offset, the end of the last token.
	offset, line int
}

func (r *jsonReader) token() (json.Token, *Fault) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, faultf(r.line, "invalid JSON: %v", err)
	}
	end := int(r.decoder.InputOffset())
	r.line += bytes.Count(r.text[r.offset:end], []byte("\n"))
	r.offset = end
	return token, nil
}

func (r *jsonReader) value(depth int) (*Node, *Fault) {
	token, fault := r.token()
	if fault != nil {
		return nil, fault
	}
	node := &Node{Line: r.line}
	switch token := token.(type) {
	case string:
		node.Kind, node.Text = String, token
	case json.Number:
		node.Kind, node.Text = Number, token.String()
	case bool:
		node.Kind, node.Text = Bool, fmt.Sprint(token)
	case json.Delim:
		if depth >= MaxDepth {
			return nil, tooDeep(r.line)
		}
		node.Kind = Map
		if token == '[' {
			node.Kind = List
		}
		fault = r.members(node, depth+1)
	}
	return node, fault
}

func (r *jsonReader) members(node *Node, depth int) *Fault {
	for r.decoder.More() {
		value, fault := r.value(depth)
		if fault != nil {
			return fault
		}
		if node.Kind == List {
			node.Items = append(node.Items, value)
			continue
		}
		key := value
		if value, fault = r.value(depth); fault != nil {
			return fault
		}
		node.Fields = append(node.Fields, Field{Key: names.Trim(key.Text), Text: key.Text, Line: key.Line, Value: value})
	}
	_, fault := r.token()
	return fault
}
