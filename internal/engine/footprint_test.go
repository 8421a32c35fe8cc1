package engine

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestAFootprintCoversItsValuesAndDropsWhatDoesNotFit(t *testing.T) {
	memory := new([4096]byte)
	start := int(-uintptr(unsafe.Pointer(memory)) % cacheLine)
	line := uintptr(unsafe.Pointer(&memory[start]))
	var f Footprint
	f.Add(&memory[start+3], (*[8]byte)(memory[start+60:]), (*[2048]byte)(memory[start:]), (*[0]byte)(memory[start:]))
	assert.Equal(t, []uintptr{line + 1, line + 2, line + longestSpan, line + 1, 0}, f.spans[:5])
	for range 2 * len(f.spans) {
		f.Add(&memory[start+cacheLine])
	}
	assert.Equal(t, line+1, f.spans[0])
	assert.Equal(t, line+cacheLine+1, f.spans[len(f.spans)-1])
	prefetch(&f)
}
