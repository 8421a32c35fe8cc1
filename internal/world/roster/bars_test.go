package roster

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/transcript"
)

func TestBarTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/bars", func(t *testing.T) func([]string) string {
		var bars Bars
		now := time.Unix(0, 0)
		return func(words []string) string {
			switch words[0] {
			case "panic":
				return fmt.Sprint("barred for ", bars.Panicked(driver.Deed{User: words[1], What: words[2]}, now))
			case "try":
				if err := bars.Check(driver.Deed{User: words[1], What: words[2]}, now); err != nil {
					return err.Error()
				}
				return "allowed"
			case "forget":
				bars.Forget(words[1])
			default:
				d, err := time.ParseDuration(words[1])
				require.NoError(t, err)
				now = now.Add(d)
			}
			return fmt.Sprint(len(bars.records), " on record")
		}
	})
}
