package messages

import (
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/patch"
)

// OpenView asks GameState to keep track of a mirror of what a player sees. The answer is the number of its stream.
type OpenView struct {
	Ask[uint64]
	Sender
}

// Check implements Checked.
func (m *OpenView) Check() error { return driver.CheckName("user", m.User) }

// NextPatch asks GameState for a stream's next patch. It is answered when there is one, or when the stream ends. A stream has
// one such request at a time, which is why they need no permits.
type NextPatch struct {
	Ask[Piece]
	Sender
	Stream uint64
}

// Piece answers NextPatch. It is a whole patch, unless that is too large for one message between nodes.
type Piece struct {
	patch.Patch
	More bool // the next piece has more of its parts
}

// CloseView ends a stream of patches.
type CloseView struct {
	Ask[struct{}]
	Sender
	Stream uint64
}
