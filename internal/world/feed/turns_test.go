package feed

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/transcript"
)

func TestTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/turns", func(t *testing.T) func([]string) string {
		var turns Turns
		return func(words []string) string {
			number, err := strconv.ParseUint(words[1], 10, 64)
			require.NoError(t, err)
			place := Place{Feed: 1, Number: number, First: slices.Contains(words, "first")}
			switch words[0] {
			case "succeeded", "failed":
				turns.Ended(place, words[0] == "succeeded")
				return ""
			case "other-feeds":
				for feed := range number {
					turns.Ended(Place{Feed: 2 + feed, Number: 1}, true)
				}
				return ""
			}
			turn := turns.Of(place)
			if turn == Now {
				turns.Started(place)
			}
			return []string{"Now", "Later", "Missed"}[turn]
		}
	})
}
