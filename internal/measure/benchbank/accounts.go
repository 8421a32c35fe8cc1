// Package benchbank is the game of the benchmarks of durable commands: a world of accounts, between which commands move
// money, and of which each tick changes a share. What the accounts must hold follows from the transfers and the ticks.
package benchbank

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
)

// Account is a row of six fields. All but the counts are random, so that they do not compress.
type Account struct {
	Balance int64
	Moves   uint32 // how many ticks have changed it
	X, Y    float32
	Owner   uint32
	Kind    uint8
}

// NewAccount returns an account as it is opened.
func NewAccount(id uint32) Account {
	a := Account{Owner: uint32(scramble(uint64(id)) >> 40), Kind: uint8(id % 7)}
	a.X, a.Y = position(id, 0)
	return a
}

// Move is what a tick does to an account.
func (a *Account) Move(id uint32) {
	a.Moves++
	a.X, a.Y = position(id, a.Moves)
}

func position(id, moves uint32) (x, y float32) {
	bits := scramble(uint64(moves)<<32 | uint64(id))
	return float32(uint32(bits)) / 1e6, float32(bits>>32) / 1e6
}

// Moved returns the account that has the nth move of all. The step is a prime above any number of rows, so the moves are
// scattered, and reach every account before any gets its next.
func Moved(n uint64, rows int) uint32 {
	const step = 2654435761
	return uint32(n % uint64(rows) * step % uint64(rows))
}

// scramble is the finalizer of SplitMix64.
func scramble(n uint64) uint64 {
	n += 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// Transfer is the command that moves money. An account may be overdrawn.
type Transfer struct {
	From, To uint32
	Amount   int64
}

// RandomTransfer returns a transfer between any two of so many accounts.
func RandomTransfer(random *rand.Rand, rows int) Transfer {
	return Transfer{From: random.Uint32N(uint32(rows)), To: random.Uint32N(uint32(rows)), Amount: 1 + random.Int64N(1000)}
}

// Books sums up a set of transfers, in whatever order they ran.
type Books struct {
	Transfers uint64
	// Digest is the sum of the balances, each times a number that is drawn from its account's id.
	Digest uint64
}

// Note adds a transfer.
func (b *Books) Note(t Transfer) {
	b.Transfers++
	b.Digest += uint64(t.Amount) * (scramble(uint64(t.To)) - scramble(uint64(t.From)))
}

// Add adds the transfers of other books.
func (b *Books) Add(other Books) {
	b.Transfers, b.Digest = b.Transfers+other.Transfers, b.Digest+other.Digest
}

// Digest returns the Books.Digest of the accounts. It fails unless they are so many, hold no money in sum, and have had
// exactly so many moves.
func Digest(accounts iter.Seq2[uint32, Account], rows int, moves uint64) (digest uint64, _ error) {
	hasExtraMove := make([]bool, rows)
	for n := range moves % uint64(rows) {
		hasExtraMove[Moved(n, rows)] = true
	}
	var count, money int64
	for id, account := range accounts {
		due := NewAccount(id)
		due.Balance, due.Moves = account.Balance, uint32(moves/uint64(rows))
		if int(id) < rows && hasExtraMove[id] {
			due.Moves++
		}
		due.X, due.Y = position(id, due.Moves)
		if account != due {
			return 0, fmt.Errorf("account %d is %+v, and should be %+v", id, account, due)
		}
		count, money = count+1, money+account.Balance
		digest += uint64(account.Balance) * scramble(uint64(id))
	}
	if count != int64(rows) {
		return 0, fmt.Errorf("there are %d accounts, and there should be %d", count, rows)
	}
	if money != 0 {
		return 0, errors.New("the accounts hold half of a transfer")
	}
	return digest, nil
}
