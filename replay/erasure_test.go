package replay_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/history"
	"github.com/greenroom/greenroom/internal/world/driver"
	armory "github.com/greenroom/greenroom/internal/world/testarmory"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

func TestErasingAUserLeavesABystandersRecordingAlone(t *testing.T) {
	for _, stranger := range []string{"ana", "bo", "eve", "1", "7", "42", "e", "x", "User", "Tick", "Limits", "Polish"} {
		t.Run(stranger, func(t *testing.T) {
			inTown(t, armory.Rules{}, func(n *town) {
				for range 2 { // the second life begins with a profile that holds the receipt
					w := n.open("valley-7", runtime.Stepped)
					steve := n.join(w, "steve")
					n.give(steve, armory.Login{Device: "a banana, and money for boots"})
					_, err := runtime.Ask[struct{}](n.ctx, steve, armory.Polish{Times: 7}, runtime.Receipt(driver.ClientReceipts+"hq3k9.42"))
					require.NoError(n, err)
					require.NoError(n, w.Close(n.ctx))
				}
				before, keys := n.history(history.Query{}), n.recordingKeys()
				require.Contains(n, lines(before), "valley-7 command steve Polish")

				require.NoError(n, saveload.Erase(n.ctx, n.rt.Saves(), stranger))
				assert.Equal(n, before, n.history(history.Query{}))
				assert.Equal(n, keys, n.recordingKeys())
			})
		})
	}
}
