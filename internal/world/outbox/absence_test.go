package outbox

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/saveload"
)

func TestAReceiverWhoseFirstCheckpointIsLateIsNotTakenForDeleted(t *testing.T) {
	assert.Equal(t, NeverExisted, AbsenceOf(&saveload.Head{}))
	assert.Equal(t, BeingCreated, AbsenceOf(&saveload.Head{Epoch: 1, Holder: "its creator"}))
	assert.Equal(t, JustCreated, AbsenceOf(&saveload.Head{Revision: 1, Kept: []saveload.Info{{Revision: 1}}}))
	assert.Equal(t, Deleted, AbsenceOf(&saveload.Head{Revision: 1}))
}
