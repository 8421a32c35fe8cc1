package messages

import (
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/patch"
)

// Piece answers NextPatch. It is a whole patch, unless that is too large for one message between nodes.
type Piece struct {
	patch.Patch
	More bool // the next piece has more of its parts
	// Ticket lets a reader on the world's own node leave its next request without waking GameState, until that next publishes.
	Ticket engine.Ticket[*NextPatch] `cbor:"-"`
}
