package chain

import "github.com/greenroom/greenroom/saveload"

// lane is what a Writer knows of one run of keys.
type lane struct {
	pieces int    // the store may hold pieces below this index, and holds none from it on
	until  uint64 // the last revision of the root that listed the lane, or 0
	busy   bool   // a job may be writing or deleting in it
}

// lanes is indexed by a lane's number.
type lanes []lane

// at returns a lane, and adds it if it is new.
func (ls *lanes) at(number int) *lane {
	for len(*ls) <= number {
		*ls = append(*ls, lane{})
	}
	return &(*ls)[number]
}

// wrote notes that a lane may hold so many pieces.
func (ls *lanes) wrote(number, pieces int) {
	l := ls.at(number)
	l.pieces = max(l.pieces, pieces)
}

// keptBy reports whether a kept revision lists the lane.
func (l lane) keptBy(head Head) bool { return l.until != 0 && l.until >= head.Oldest }

// surplus is pieces of one lane that nothing needs: those from one index up to another.
type surplus struct{ lane, from, to int }

// sweep deletes pieces.
func sweep(world string, surpluses []surplus, commit Commit) error {
	var keys []saveload.Key
	for _, s := range surpluses {
		for index := s.from; index < s.to; index++ {
			keys = append(keys, pieceKey(world, s.lane, index))
		}
	}
	return DeletePieces(keys, commit)
}

// DeletePieces deletes pieces that no root lists, a few in each transaction.
func DeletePieces(keys []saveload.Key, commit Commit) error {
	for len(keys) > 0 {
		count := min(len(keys), deletesPerTxn)
		if _, err := commit(Txn{Delete: keys[:count]}); err != nil {
			return err
		}
		keys = keys[count:]
	}
	return nil
}
