package engine

import (
	"reflect"
	"slices"
)

// Footprint lists the memory that an actor's tick is going to touch, so that the processor can fetch it during the ticks
// before. With thousands of worlds, each tick finds its memory cold, and would otherwise wait for one pointer after another.
//
// A processor can wait for only some dozens of lines at once, so a footprint should list little.
//
// It is only a hint. Nothing reads through its addresses, so one that is stale or missing costs time and nothing else.
type Footprint struct {
	// Each is the address of a cache line, and in its low bits how many lines to fetch from there. A zero ends the list.
	spans [16]uintptr
}

const (
	cacheLine   = 64
	longestSpan = 4 // lines
)

// Add lists the values to which some pointers point, or the start of one that is large. It passes over those for which there
// is no room.
func (f *Footprint) Add(pointers ...any) {
	for _, pointer := range pointers {
		value := reflect.ValueOf(pointer)
		f.add(value.Pointer(), value.Type().Elem().Size())
	}
}

// AddStarts is Add for only the first cache line of each value.
func (f *Footprint) AddStarts(pointers ...any) {
	for _, pointer := range pointers {
		f.add(reflect.ValueOf(pointer).Pointer(), 1)
	}
}

func (f *Footprint) add(address, bytes uintptr) {
	if free := slices.Index(f.spans[:], 0); free >= 0 {
		offset := address % cacheLine
		lines := (offset + bytes + cacheLine - 1) / cacheLine
		f.spans[free] = address - offset + min(max(lines, 1), longestSpan)
	}
}
