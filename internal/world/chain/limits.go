package chain

// Limits are the sizes that a Writer keeps to. All follow from the largest payload that the store may be given, so a test gets
// pieces, deltas and rebases in a tiny world by making Saves.MaxPayloadBytes small: 8 KiB gives pieces of 512 bytes.
type Limits struct{ MaxPayloadBytes int64 }

const (
	// piecesPerTxn bounds what a checkpoint holds in memory. A base in the background sends its pieces one by one instead, since
	// checkpoints wait behind each of its transactions.
	piecesPerTxn = 4
	// deletesPerTxn bounds a transaction that deletes pieces.
	deletesPerTxn = 64
)

// piece is the size at which a piece is full. One that holds a single large row is larger.
func (l Limits) piece() int { return int(max(1, min(512<<10, l.MaxPayloadBytes/16))) }

// tail is how many bytes of deltas a root holds before they spill into a piece.
func (l Limits) tail() int { return min(4<<10, l.piece()/4) }

// pieceCost is the least that a piece counts for, since each costs a key and a read however small it is.
func (l Limits) pieceCost() int64 { return 4 * int64(l.tail()) }

// batch is the size that sources aim for, so that several batches fill a piece well.
func (l Limits) batch() int { return max(1, l.piece()/4) }
