package messages

import "github.com/greenroom/greenroom/internal/world/patch"

// Piece answers NextPatch. It is a whole patch, unless that is too large for one message between nodes.
type Piece struct {
	patch.Patch
	More bool // the next piece has more of its parts
}
