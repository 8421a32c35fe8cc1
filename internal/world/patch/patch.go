// Package patch is the binary format in which views reach their mirrors. docs/views.md describes it.
package patch

import (
	"encoding/binary"
	"encoding/json"
)

// Version is that of the format. A reset states it in its description.
const Version = 1

// Patch takes a mirror from one instant of its world to a later one.
type Patch struct {
	Tick  uint64
	Reset bool
	// Parts are a reset's description, and the sections. Patches share them, so they never change.
	Parts [][]byte
}

// The values of a patch's first byte.
const (
	leadUpdate = 0
	leadReset  = 1
)

// AppendTo appends the patch's binary form.
func (p Patch) AppendTo(out []byte) []byte {
	lead := byte(leadUpdate)
	if p.Reset {
		lead = leadReset
	}
	out = binary.AppendUvarint(append(out, lead), p.Tick)
	for _, part := range p.Parts {
		out = append(out, part...)
	}
	return out
}

// Size returns the length of the binary form.
func (p Patch) Size() int {
	var tick [binary.MaxVarintLen64]byte
	size := 1 + binary.PutUvarint(tick[:], p.Tick)
	for _, part := range p.Parts {
		size += len(part)
	}
	return size
}

// Cut splits the patch's parts into those that take up to maxBytes, and the rest. Each part counts for a little more than its
// length, since a message needs room to frame it.
func (p Patch) Cut(maxBytes int) (first, rest Patch) {
	const framing = 16
	for i, part := range p.Parts {
		if len(part) > maxBytes {
			first, rest = p, p
			room := max(maxBytes, 0)
			first.Parts = append(p.Parts[:i:i], part[:room])
			rest.Parts = append([][]byte{part[room:]}, p.Parts[i+1:]...)
			return first, rest
		}
		maxBytes -= len(part) + framing
	}
	return p, Patch{}
}

// View describes one view.
type View struct {
	Name string `json:"name"`
	Key  *Type  `json:"key,omitempty"` // nil for a view of one value
	Row  *Type  `json:"row"`
}

type description struct {
	Version int    `json:"version"`
	Views   []View `json:"views"`
}

// Describe returns the first part of a reset.
func Describe(views []View) []byte {
	text, _ := json.Marshal(description{Version, append([]View{}, views...)}) // it holds only strings and numbers
	return appendBytes(nil, text)
}

// A section's head is its group's number and one of these.
const (
	sectionChange = iota
	sectionOpen
	sectionClose
)

// An entry's head is the gap since the last entry's place and one of these.
const (
	entrySameFields = iota
	entryFields
	entryPut
	entryRemove
)

func appendHead(out []byte, number, kind int) []byte {
	return binary.AppendUvarint(out, uint64(number)<<2|uint64(kind))
}

// Section writes what a patch says about one group. Its entries must come in the order of their places.
type Section struct {
	data   []byte
	next   int    // the place after that of the last entry
	fields uint64 // of the last entry that changed some
}

// Open begins a section that gives the mirror a group, with so many rows.
func Open(buffer []byte, group, view, rows int) Section {
	buffer = binary.AppendUvarint(appendHead(buffer, group, sectionOpen), uint64(view))
	return Section{data: binary.AppendUvarint(buffer, uint64(rows))}
}

// Change begins a section with so many entries for a group that the mirror has.
func Change(buffer []byte, group, entries int) Section {
	return Section{data: binary.AppendUvarint(appendHead(buffer, group, sectionChange), uint64(entries))}
}

// Close appends the section that takes a group and its rows out of the mirror.
func Close(out []byte, group int) []byte { return appendHead(out, group, sectionClose) }

func (s *Section) entry(place, kind int) {
	s.data = appendHead(s.data, place-s.next, kind)
	s.next = place + 1
}

// Put gives a place a whole row.
func (s *Section) Put(place int, row *Row) {
	s.entry(place, entryPut)
	s.data = append(s.data, row.data...)
}

// Remove empties a place.
func (s *Section) Remove(place int) { s.entry(place, entryRemove) }

// Update sends those fields of a row that have a bit in fields.
func (s *Section) Update(place int, row *Row, fields uint64) {
	if fields == s.fields {
		s.entry(place, entrySameFields)
	} else {
		s.entry(place, entryFields)
		for first := 0; first < row.fields(); first += 8 {
			s.data = append(s.data, byte(fields>>first))
		}
		s.fields = fields
	}
	for i := range row.fields() {
		if fields>>i&1 != 0 {
			s.data = append(s.data, row.field(i)...)
		}
	}
}

// Bytes returns the section.
func (s *Section) Bytes() []byte { return s.data }
