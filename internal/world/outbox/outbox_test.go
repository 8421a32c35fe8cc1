package outbox

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/transcript"
)

// Each event is followed by a Send, as in GameState.
func TestTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/outbox", func(t *testing.T) func([]string) string {
		var o Outbox
		var letters []driver.Letter
		var posted uint64
		sent := map[string]uint64{}
		return func(words []string) string {
			var told []string
			switch words[0] {
			case "post":
				for _, to := range words[1:] {
					posted++
					letters = append(letters, driver.Letter{To: to, Number: posted})
				}
			case "restart":
				o = Outbox{Durable: posted, Inherited: posted}
			case "doubt":
				o.Doubt(words[1], sent[words[1]])
			case "park":
				for i, l := range letters {
					if l.To == words[1] && l.Number > o.Doubted(l.To) {
						letters[i].Parked, told = 1, append(told, fmt.Sprint("park ", l.Number))
					}
				}
			case "durable":
				o.Durable = posted
			case "confirmed":
				o.Confirmed(words[1])
				letters = slices.DeleteFunc(letters, func(l driver.Letter) bool { return l.To == words[1] && l.Number <= sent[l.To] })
			case "refused":
				o.Confirmed(words[1])
				letters = slices.DeleteFunc(letters, func(l driver.Letter) bool { return l.To == words[1] && l.Number <= sent[l.To] })
				posted++
				letters = append(letters, driver.Letter{To: "self", Number: posted})
				o.TakenBack(words[1], posted)
			case "repost": // the oldest letter, as parking does
				posted++
				letters = append(letters[1:], driver.Letter{To: letters[0].To, Number: posted, Parked: 1})
				o.TakenBack(words[1], posted)
			case "failed":
				if delay := o.Failed(words[1]); delay > 0 {
					told = append(told, fmt.Sprint("retry in ", delay))
				}
			default:
				require.Equal(t, "retry", words[0])
				o.Retry()
			}
			for _, batch := range o.Send(letters) {
				var numbers []uint64
				for _, letter := range batch.Letters {
					numbers, sent[letter.To] = append(numbers, letter.Number), letter.Number
				}
				told = append(told, fmt.Sprint("send ", numbers, " to ", batch.To))
			}
			return strings.Join(told, ", ")
		}
	})
}

func TestABatchIsBounded(t *testing.T) {
	o := Outbox{Durable: 1}
	batches := o.Send(slices.Repeat([]driver.Letter{{To: "a", Number: 1}}, maxBatch+1))
	require.Len(t, batches, 1)
	require.Len(t, batches[0].Letters, maxBatch)
}
