package table

// guess finds most rows without the index when the keys are consecutive integers, as ids from a counter are. Such rows
// lie at a fixed distance from their keys. In a large table that spares one of a lookup's two cache misses.
type guess[K comparable] struct {
	distance slot // from key to slot, wrapping around
	lead     int  // how far the rows at that distance outnumber the others, roughly
}

// slotOf returns where the key's row may be, and whether enough of a table of so many rows follows the guess.
func (g *guess[K]) slotOf(key K, rows int) (at slot, worthTrying bool) {
	return slot(integerOf(key)) + g.distance, g.lead > rows/2
}

// noteAdded holds a running vote, which the distance of most rows wins.
func (g *guess[K]) noteAdded(key K, at slot) {
	switch distance := at - slot(integerOf(key)); {
	case distance == g.distance:
		g.lead++
	case g.lead == 0:
		g.distance, g.lead = distance, 1
	default:
		g.lead--
	}
}

func (g *guess[K]) noteDeleted(key K, at slot) {
	if at-slot(integerOf(key)) == g.distance && g.lead > 0 {
		g.lead--
	}
}
