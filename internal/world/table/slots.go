package table

import (
	"math/bits"
	"slices"
)

// slot says where a row lies: its page, and its place within that.
type slot uint32

// pageRows is the most rows that a page holds, so that one word has a bit for each.
const pageRows = 64

func slotAt(page, place int) slot { return slot(page*pageRows + place) }

func (s slot) page() int   { return int(s / pageRows) }
func (s slot) bit() uint64 { return 1 << (s % pageRows) }

// slotSet is a set of slots. Walking and clearing it cost as much as the pages that it touched.
type slotSet struct {
	words   []uint64 // by page
	listed  []uint64 // a bit for each page that is in touched
	touched []int
	count   int
}

func (s *slotSet) word(page int) uint64 {
	if page >= len(s.words) {
		return 0
	}
	return s.words[page]
}

func (s *slotSet) has(at slot) bool { return s.word(at.page())&at.bit() != 0 }

func (s *slotSet) add(at slot) {
	page := at.page()
	if missing := page + 1 - len(s.words); missing > 0 {
		s.words = append(s.words, make([]uint64, missing)...)
		s.listed = append(s.listed, make([]uint64, page/64+1-len(s.listed))...)
	}
	word := s.words[page]
	if pageBit := uint64(1) << (page % 64); s.listed[page/64]&pageBit == 0 {
		s.listed[page/64] |= pageBit
		s.touched = append(s.touched, page)
	}
	if word&at.bit() == 0 {
		s.words[page] = word | at.bit()
		s.count++
	}
}

// remove takes out the slots of one page whose bits are in mask.
func (s *slotSet) remove(page int, mask uint64) {
	if present := s.word(page) & mask; present != 0 {
		s.words[page] &^= present
		s.count -= bits.OnesCount64(present)
	}
}

// sortPages makes all yield the slots in order, if that costs little for each page. Rows are then read in the order in which
// they lie in memory, which often is that of their keys too.
func (s *slotSet) sortPages() {
	if len(s.touched) < len(s.listed)/8 {
		return
	}
	s.touched = s.touched[:0]
	for i, word := range s.listed {
		for ; word != 0; word &= word - 1 {
			s.touched = append(s.touched, 64*i+bits.TrailingZeros64(word))
		}
	}
}

func (s *slotSet) all(yield func(slot) bool) {
	for _, page := range s.touched {
		for word := s.words[page]; word != 0; word &= word - 1 {
			if !yield(slotAt(page, bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

func (s *slotSet) clear() {
	for _, page := range s.touched {
		s.words[page], s.listed[page/64] = 0, 0
	}
	s.touched, s.count = s.touched[:0], 0
}

// repeated finds a slot that is in the list twice. It sorts the list.
func repeated(slots []slot) (slot, bool) {
	slices.Sort(slots)
	for i := 1; i < len(slots); i++ {
		if slots[i] == slots[i-1] {
			return slots[i], true
		}
	}
	return 0, false
}
