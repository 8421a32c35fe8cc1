// Package transcript runs the transcript tests of a world's cores. Only tests import it.
//
// A transcript is a file of named stories. Each line of a story is an event, and is repeated below it with what followed.
// The flag -rewrite renews the lower halves.
package transcript

import (
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
)

// Run tells each story of a file to a new core. start makes the core, and returns what gives it an event's words.
func Run(t *testing.T, path string, start func(t *testing.T) func(words []string) string) {
	datadriven.RunTest(t, path, func(t *testing.T, story *datadriven.TestData) string {
		give := start(t)
		var told strings.Builder
		for event := range strings.SplitSeq(story.Input, "\n") {
			told.WriteString(strings.TrimSpace(event+": "+give(strings.Fields(event))) + "\n")
		}
		return told.String()
	})
}
