package gateway

import (
	"bytes"
	"encoding/json"
	"io"
	"unicode/utf8"
)

// subprotocol names the version of docs/protocol.md that this package speaks.
const subprotocol = "greenroom.v1"

// The types of message from a client.
const (
	typeHello = "hello"
	typePong  = "pong"
	typeAsk   = "ask"
	typePress = "press"
	typeKeys  = "keys"
	typeRemap = "remap"
	typeLeave = "leave"
)

// The types of text message from the gateway. A binary message is a patch.
const (
	typeWelcome    = "welcome"
	typePing       = "ping"
	typeReply      = "reply"
	typeEvent      = "event"
	typeGap        = "gap"
	typeExperience = "experience"
	typeTravel     = "travel"
	typeEnd        = "end"
)

// The causes of a gap in the events.
const (
	gapSlow       = "slow"
	gapRestart    = "restart"
	gapUnsendable = "unsendable"
	gapReconnect  = "reconnect" // a client finds this one itself
)

// maxNameBytes bounds a session's token, and the names of a receipt and of a key.
const maxNameBytes = 64

// clientMessage has the fields of every message from a client.
type clientMessage struct {
	Type    string          `json:"type"`
	Session string          `json:"session,omitempty"`
	Attempt uint64          `json:"attempt,omitempty"`
	ID      uint64          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
	Key     string          `json:"key,omitempty"`
	Receipt string          `json:"receipt,omitempty"`
	Durable bool            `json:"durable,omitempty"`
}

// serverMessage has the fields of every text message from the gateway. V is any to write one, and json.RawMessage to read it.
type serverMessage[V any] struct {
	Type       string        `json:"type"`
	Session    string        `json:"session,omitempty"`
	User       string        `json:"user,omitempty"`
	World      string        `json:"world,omitempty"`
	Limits     *statedLimits `json:"limits,omitempty"`
	ID         uint64        `json:"id,omitempty"`
	Name       string        `json:"name,omitempty"`
	Tick       uint64        `json:"tick,omitempty"`
	Value      V             `json:"value,omitempty"`
	Cause      string        `json:"cause,omitempty"`
	Experience *Experience   `json:"experience,omitempty"`
	Error      *Error        `json:"error,omitempty"`
	Retry      bool          `json:"retry,omitempty"`
}

type outgoing = serverMessage[any]

// statedLimits is the part of [Limits] that a client must keep to.
type statedLimits struct {
	MessageBytes int   `json:"messageBytes"`
	Depth        int   `json:"depth"`
	Rate         int   `json:"rate"`
	Pending      int   `json:"pending"`
	SilenceMS    int64 `json:"silenceMs"`
}

// Experience is the world that a player is in or is entering, and how far its experience has loaded.
type Experience struct {
	World string `json:"world"`
	// Name is empty until the world has chosen an experience.
	Name string `json:"name"`
	// State is the name of a runtime.LoadState. While Switching, it is that of the next experience.
	State     string `json:"state"`
	Switching bool   `json:"switching"`
	Asleep    bool   `json:"asleep"`
	// Done and Total count the assets and features of the state.
	Done     int      `json:"done"`
	Total    int      `json:"total"`
	Features []string `json:"features"`
}

// readMessage reads and checks one text message from a client. It reads at most one byte past the limit.
// The error is an [*Error] if the message is at fault, and otherwise the reader's.
func readMessage(r io.Reader, limitBytes int) (clientMessage, error) {
	var m clientMessage
	data, err := io.ReadAll(io.LimitReader(r, int64(limitBytes)+1))
	switch {
	case err != nil:
		return m, err
	case len(data) > limitBytes:
		return m, refusal(codeTooLarge, "a message may have %d bytes", limitBytes)
	case bytes.Equal(data, pong):
		// Decoding would grow the stack of every connection's reader, also of one whose player only watches.
		return clientMessage{Type: typePong}, nil
	case !utf8.Valid(data) || json.Unmarshal(data, &m) != nil:
		return clientMessage{}, refusal(codeProtocol, "a message must be one JSON object in UTF-8, whose fields have the protocol's types")
	}
	switch m.Type {
	case typeHello, typePong, typeLeave:
		return m, nil
	case typeAsk, typePress, typeKeys, typeRemap:
		if m.ID == 0 {
			return clientMessage{}, refusal(codeProtocol, "a request needs an id above 0")
		}
		return m, nil
	default:
		return clientMessage{}, refusal(codeProtocol, "there is no message of the type %.32q", m.Type)
	}
}

var (
	ping = []byte(`{"type":"ping"}`)
	pong = []byte(`{"type":"pong"}`)
)

// depthOf returns how deeply the arrays and objects of valid JSON nest.
func depthOf(value []byte) int {
	depth, deepest, inString := 0, 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}
