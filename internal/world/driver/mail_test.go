package driver

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The receiver may have been created, and have sent a letter that is being returned, since the store said that it does not exist.
func TestAVanishedReceiverLosesOnlyTheLettersReturnedBeforeItWasLookedUp(t *testing.T) {
	earlier := Letter{Number: 1, To: "dungeon", Returned: &Failure{}}
	outgoing := Letter{Number: 2, To: "dungeon"}
	elsewhere := Letter{Number: 3, To: "town", Returned: &Failure{}}
	later := Letter{Number: 4, To: "dungeon", Returned: &Failure{}}
	w := &World{host: &Host{Log: slog.New(slog.DiscardHandler)}, stored: new(Checkpoint)}
	w.stored.Mail.Outbox = []Letter{earlier, outgoing, elsewhere, later}
	w.vanished(Vanished{To: "dungeon", UpTo: 3})
	assert.Equal(t, []Letter{outgoing, elsewhere, later}, w.Outbox())
}
