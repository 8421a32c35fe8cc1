package benchbank_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/measure/benchbank"
)

func TestTheDigestFindsEveryChangeThatIsLost(t *testing.T) {
	const rows, moves = 10, 13
	accounts := map[uint32]benchbank.Account{}
	for id := range uint32(rows) {
		accounts[id] = benchbank.NewAccount(id)
	}
	before := maps.Clone(accounts)
	for n := range uint64(moves) {
		id := benchbank.Moved(n, rows)
		account := accounts[id]
		account.Move(id)
		accounts[id] = account
	}
	untouched, err := benchbank.Digest(maps.All(accounts), rows, moves)
	require.NoError(t, err)

	var books benchbank.Books
	books.Note(benchbank.Transfer{From: 1, To: 2, Amount: 5})
	from, to := accounts[1], accounts[2]
	from.Balance, to.Balance = -5, 5
	accounts[1] = from
	_, err = benchbank.Digest(maps.All(accounts), rows, moves)
	require.ErrorContains(t, err, "half of a transfer")
	accounts[2] = to
	digest, err := benchbank.Digest(maps.All(accounts), rows, moves)
	require.NoError(t, err)
	assert.Equal(t, books.Digest, digest)
	assert.NotEqual(t, books.Digest, untouched)

	accounts[7] = before[7]
	_, err = benchbank.Digest(maps.All(accounts), rows, moves)
	require.ErrorContains(t, err, "account 7 is")
	delete(accounts, 7)
	_, err = benchbank.Digest(maps.All(accounts), rows, moves)
	require.ErrorContains(t, err, "there are 9 accounts")
}
