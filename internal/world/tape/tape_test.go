package tape

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func randomEntry(random *rand.Rand) Entry {
	text := func() string { return strings.Repeat("é", random.IntN(2)*random.IntN(200)) }
	data := func() []byte {
		if text := text(); text != "" {
			return []byte(text)
		}
		return nil
	}
	number := func() uint64 { return random.Uint64() >> random.IntN(80) }
	return Entry{
		Kind: Kind(1 + random.IntN(int(Reply))), Flags: Flags(number()), Moment: Moment{Time(number() >> 12), number(), number()},
		Now: int64(number()), Work: number(), Version: number(),
		User: text(), Name: text(), Key: text(), Receipt: text(), Error: text(), Data: data(), Reply: data(), Refusals: data(),
	}
}

func TestBatchesComeBackAsTheyWereWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var w Writer
	var data []byte
	var want []Batch
	for number := range uint64(200) {
		batch := Batch{Number: number}
		for range 1 + random.IntN(5) {
			batch.Entries = append(batch.Entries, randomEntry(random))
			w.Add(&batch.Entries[len(batch.Entries)-1])
		}
		written, summary := w.Take(number)
		data, want = append(data, written...), append(want, batch)
		assert.Equal(t, []Moment{batch.Entries[0].Moment, batch.Entries[len(batch.Entries)-1].Moment}, []Moment{summary.From, summary.To})
		for _, e := range batch.Entries {
			assert.True(t, e.User == "" || summary.Users.MayInclude(e.User))
		}
	}
	got, err := Read(data)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestABatchThatIsCutShortIsRefused(t *testing.T) {
	var w Writer
	w.Add(new(randomEntry(rand.New(rand.NewPCG(3, 4)))))
	data, _ := w.Take(1)
	for length := 1; length < len(data); length++ {
		_, err := Read(data[:length])
		require.ErrorIs(t, err, errMalformed, "%d bytes", length)
	}
}
