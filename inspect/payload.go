package inspect

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

const (
	maxReadBytes   = 4 << 20
	maxShownBytes  = 64 << 10
	maxDumpedBytes = 4 << 10
	maxLineBytes   = 2 << 10
)

// payload is saved data as text, with a note if there is none or it is cut short.
type payload struct{ Text, Note string }

var hidden = payload{Note: "Data is hidden. The host can show it with inspect.Options.ShowData."}

// hiddenError stands for the text of a command's error, in which the game may have put its data.
const hiddenError = "an error, whose text is hidden"

// stateOf shows a component's state.
func (in *inspector) stateOf(component runtime.ComponentInfo) payload {
	if !in.options.ShowData {
		return hidden
	}
	return jsonPayload(component.State)
}

// argumentsOf shows a command's arguments on one line.
func (in *inspector) argumentsOf(arguments runtime.Excerpt) payload {
	if !in.options.ShowData {
		return payload{Note: "hidden"}
	}
	return excerptPayload(arguments)
}

func excerptPayload(e runtime.Excerpt) payload {
	if e.JSON == nil {
		return payload{Note: fmt.Sprintf("It takes %s, which is too much to show.", size(int64(e.Bytes)))}
	}
	return textPayload(e.JSON)
}

// payloadOf shows a typed value as JSON, text as it is, and anything else in hex.
func payloadOf(data []byte, info saveload.Info) payload {
	if len(data) == 0 {
		return payload{Note: "The payload is empty."}
	}
	if info.Schema != "" {
		if converted, err := codec.ToJSON(data); err == nil {
			return jsonPayload(converted)
		}
	}
	binary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if utf8.Valid(data) && !bytes.ContainsFunc(data, binary) {
		return textPayload(data)
	}
	p := payload{Text: hex.Dump(data[:min(len(data), maxDumpedBytes)])}
	if len(data) > maxDumpedBytes {
		p.Note = cutAt(maxDumpedBytes)
	}
	return p
}

func jsonPayload(compact []byte) payload {
	var indented bytes.Buffer
	if len(compact) > maxShownBytes || json.Indent(&indented, compact, "", "  ") != nil {
		return textPayload(compact)
	}
	return textPayload(indented.Bytes())
}

func textPayload(text []byte) payload { return startOf(text, maxShownBytes) }

// linePayload is for a cell of a long list.
func linePayload(text []byte) payload { return startOf(text, maxLineBytes) }

func startOf(text []byte, limit int) payload {
	if len(text) <= limit {
		return payload{Text: string(text)}
	}
	return payload{Text: strings.ToValidUTF8(string(text[:limit]), ""), Note: cutAt(int64(limit))}
}

func cutAt(limit int64) string { return fmt.Sprintf("Only the first %s are shown.", size(limit)) }
