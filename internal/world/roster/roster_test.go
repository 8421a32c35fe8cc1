package roster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/transcript"
	"github.com/greenroom/greenroom/messages"
)

// Every story is about one player. Each event is followed by that player's state, and then by the effects.
func TestTranscripts(t *testing.T) {
	const user = "ana"
	states := strings.Fields("fetching entering present leaving saving releasing")
	kinds := strings.Fields("Fetch Seat Reconnect Welcome Answer Resubmit Dismiss Release")
	transcript.Run(t, "testdata/roster", func(t *testing.T) func([]string) string {
		var r Roster
		var saving []Profile
		return func(words []string) string {
			var told []string
			var cause error
			if _, text, failed := strings.Cut(words[len(words)-1], "error="); failed {
				cause = errors.New(text)
			}
			switch words[0] {
			case "join":
				bot := slices.Contains(words, "bot")
				r.Join(&messages.Join{User: user, Bot: bot}, !bot)
			case "fetched":
				r.Fetched(user, messages.Admitted{Epoch: 7, Stored: []byte("stored")}, cause)
			case "arrived":
				r.Arrived(driver.Arrival{User: user, Bot: slices.Contains(words, "bot"), Err: cause})
			case "drop":
				r.Drop(user)
			case "leave":
				r.AwaitGone(user, new(messages.Leave))
				r.Departed(driver.Departure{User: user})
			case "evict":
				if !r.Evict(&messages.Evict{User: user}, false) {
					told = append(told, "needs the world")
				}
			case "peek":
				stored, seated := r.Peek(user, slices.Contains(words, "closing"))
				told = append(told, fmt.Sprintf("shows %q, seated %v", stored, seated))
			case "checkpoint":
				saving = r.Checkpoint(nil)
				for _, p := range saving {
					told = append(told, fmt.Sprintf("covers epoch %d, leaving %v", p.Epoch, p.Leaving))
				}
			case "saved":
				r.Saved(saving, slices.Contains(words, "last"))
			case "save-failed":
				r.SaveFailed(cause, slices.Contains(words, "retrying"))
			case "fenced":
				r.Fenced(user, cause)
			case "blame":
				r.Blame(user, cause)
			case "life-ended":
				r.LifeEnded(cause)
				for _, e := range r.Waiting() {
					told = append(told, fmt.Sprint("waits for a seat, dropped ", e.Dropped))
				}
			case "close":
				r.Close(cause)
			default:
				require.Equal(t, "released", words[0])
				r.Released(user)
			}
			state := "gone"
			if r.Has(user) {
				state = states[r.members[user].state]
			}
			for e, found := r.Next(); found; e, found = r.Next() {
				told = append(told, kinds[e.Kind]+details(e))
			}
			return strings.Join(append([]string{state}, told...), "; ")
		}
	})
}

func details(e Effect) (text string) {
	if e.Request != nil {
		text += strings.Replace(fmt.Sprintf(" %T", e.Request), "*messages.", "", 1)
	}
	if number := e.Session + e.Epoch; number != 0 {
		text += fmt.Sprint(" ", number)
	}
	if e.Err != nil {
		text += fmt.Sprintf(" (%v)", e.Err)
	}
	return text
}
