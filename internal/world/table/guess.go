package table

// guess finds most rows without the index when the keys are consecutive integers, as ids from a counter are. Such rows
// lie at a fixed distance from their keys. In a large table that spares one of a lookup's two cache misses.
type guess struct {
	distance slot // from key to slot, wrapping around
	lead     int  // how far the rows at that distance outnumber the others, roughly
}

// slotOf returns where the key's row may be, and whether enough of a table of so many rows follows the guess.
func (g *guess) slotOf(key uint64, rows int) (at slot, worthTrying bool) {
	return slot(key) + g.distance, g.lead > rows/2
}

// noteAdded holds a running vote, which the distance of most rows wins.
func (g *guess) noteAdded(key uint64, at slot) {
	switch distance := at - slot(key); {
	case distance == g.distance:
		g.lead++
	case g.lead == 0:
		g.distance, g.lead = distance, 1
	default:
		g.lead--
	}
}

func (g *guess) noteDeleted(key uint64, at slot) {
	if at-slot(key) == g.distance && g.lead > 0 {
		g.lead--
	}
}
