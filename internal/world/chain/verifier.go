package chain

import (
	"context"
)

// Verifier checks the kept revisions of one world. Given them newest first, it reads the pieces that they share only once.
type Verifier struct {
	// Pieces and Bytes count what it has read.
	Pieces int
	Bytes  int64

	whole map[segment]bool // segments that are intact, and all their beginnings
}

// Verify checks that a revision's pieces are all there, and are the ones that it wrote.
func (v *Verifier) Verify(ctx context.Context, s *Snapshot) error {
	if v.whole == nil {
		v.whole = map[segment]bool{}
	}
	wellFormed := func(entries []byte) error { return eachEntry(entries, func(entry) error { return nil }) }
	for at, listed := range s.segments {
		if v.whole[listed] {
			continue
		}
		err := s.eachPieceOf(ctx, at, func(_ int, sofar segment, entries []byte) error {
			err := wellFormed(entries)
			v.Pieces, v.Bytes, v.whole[sofar] = v.Pieces+1, v.Bytes+int64(len(entries)), err == nil
			return err
		})
		if err != nil {
			return err
		}
	}
	return wellFormed(s.tail)
}
