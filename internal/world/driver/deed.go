package driver

// Deed is something that a player has asked of a world, and that can be blamed for a panic.
type Deed struct {
	User string // empty if no player is behind what runs
	What string // a command's name, or Visiting
}

// Visiting is the deed of joining and leaving. The two are one, since only a join can be refused.
const Visiting = "joining or leaving"

// Deed returns what the world was doing when it failed. Background work belongs to the deed that started it.
func (w *World) Deed() Deed { return w.deed }
