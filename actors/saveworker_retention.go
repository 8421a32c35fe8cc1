package actors

import (
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/retention"
	"github.com/greenroom/greenroom/saveload"
)

// limitWarningPause is the least time between two warnings about one key space.
const limitWarningPause = time.Hour

// limitWarnings says in the log that keys are saved too often to keep every revision for as long as they should. It holds
// the earliest time of the next warning, for each key space.
type limitWarnings [saveload.SpaceProfiles + 1]time.Time

func (l *limitWarnings) note(c *engine.Context, atLimit []saveload.Key) {
	for _, key := range atLimit {
		if c.Now().Before(l[key.Space]) {
			continue
		}
		l[key.Space] = c.Now().Add(limitWarningPause)
		outcome := "its oldest revisions are dropped early"
		if retention.IsProfile(key) {
			outcome = "only samples of its older revisions are kept"
		}
		c.Log().Warn("a key is saved too often for its retention, so "+outcome, "key", key.String())
	}
}
