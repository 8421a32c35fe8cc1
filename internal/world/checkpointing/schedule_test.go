package checkpointing

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/transcript"
)

func TestTranscripts(t *testing.T) {
	states := strings.Fields("Idle Due Saving SavingAndDue BackingOff")
	transcript.Run(t, "testdata/schedule", func(t *testing.T) func([]string) string {
		var s Schedule[string]
		return func(words []string) string {
			var told string
			switch words[0] {
			case "await":
				if !s.Await(words[1], slices.Contains(words, "changed")) {
					told = ", durable already"
				}
			case "overdue":
				told = fmt.Sprint(", report ", s.Overdue(), ", refuse ", s.TakeOverdue())
			case "want":
				s.Want()
			case "start":
				s.Start()
			case "saved":
				told = fmt.Sprint(", answer ", s.Saved())
			case "failed":
				waiters, delay := s.Failed()
				told = fmt.Sprint(", refuse ", waiters, ", retry in ", delay)
			default:
				require.Equal(t, "cancel", words[0])
				told = fmt.Sprint(", refuse ", s.Cancel())
			}
			return states[s.State()] + told
		}
	})
}

func TestReleaseTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/releases", func(t *testing.T) func([]string) string {
		var r Releases[string]
		return func(words []string) string {
			var told string
			switch words[0] {
			case "start":
				r.Start()
			case "gone":
				r.Gone()
			case "failed":
				told = fmt.Sprint(", retry in ", r.Failed(words[1]))
			default:
				require.Equal(t, "retry", words[0])
				told = fmt.Sprint(", release ", r.Retry())
			}
			return fmt.Sprint("left ", r.Left(), told)
		}
	})
}
