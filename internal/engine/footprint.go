package engine

import "reflect"

// Footprint lists the memory that an actor's tick is going to touch, so that the processor can fetch it during the ticks
// before. With thousands of worlds, each tick finds its memory cold, and would otherwise wait for one pointer after another.
//
// It is only a hint. Nothing reads through its addresses, so one that is stale or missing costs time and nothing else.
type Footprint struct {
	// Each is the address of a cache line, and in its low bits how many lines to fetch from there. A zero ends the list.
	spans [16]uintptr
}

const (
	cacheLine   = 64
	longestSpan = 6 // lines
)

// Add lists the values to which some pointers point, or the start of one that is large. It passes over those for which there
// is no room.
func (f *Footprint) Add(pointers ...any) {
	for i := 0; i < len(f.spans) && len(pointers) > 0; i++ {
		if f.spans[i] != 0 {
			continue
		}
		pointer := reflect.ValueOf(pointers[0])
		offset := pointer.Pointer() % cacheLine
		lines := (offset + pointer.Type().Elem().Size() + cacheLine - 1) / cacheLine
		f.spans[i], pointers = pointer.Pointer()-offset+min(max(lines, 1), longestSpan), pointers[1:]
	}
}
