package runtime

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/world/patch"
	"github.com/greenroom/greenroom/saveload"
)

// Mirror is a copy of what a player sees, kept by applying the patches of one stream. Its zero value is ready. It is for one
// goroutine at a time.
//
// It is read through Go types that need not be the game's own: fields are matched by name, and a struct may leave some out.
type Mirror struct{ mirror patch.Mirror }

// Apply takes the binary form of the stream's next patch, and does not keep the bytes. After an error the mirror is empty, and
// takes nothing but a reset.
func (m *Mirror) Apply(patch []byte) error {
	if err := m.mirror.Apply(patch); err != nil {
		return fmt.Errorf("%w: a patch cannot be applied: %w", saveload.ErrInvalid, err)
	}
	return nil
}

// Tick returns the world's tick as of the last patch that was applied.
func (m *Mirror) Tick() uint64 { return m.mirror.Tick() }

// ViewRows returns a copy of the rows of a view of a table or of the players.
func ViewRows[K comparable, V any](m *Mirror, view string) (map[K]V, error) {
	rows, err := patch.Rows[K, V](&m.mirror, view)
	return rows, aboutView(view, err)
}

// ViewRow returns a copy of one row of a view, and whether the player sees such a row.
func ViewRow[V any, K comparable](m *Mirror, view string, key K) (row V, found bool, err error) {
	row, found, err = patch.Find[V](&m.mirror, view, key)
	return row, found, aboutView(view, err)
}

// ViewValue returns a copy of the value of a view of a component, and whether the world or the player has that component.
func ViewValue[V any](m *Mirror, view string) (value V, found bool, err error) {
	value, found, err = patch.Value[V](&m.mirror, view)
	return value, found, aboutView(view, err)
}

func aboutView(view string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: view %.64q: %w", saveload.ErrInvalid, view, err)
}
