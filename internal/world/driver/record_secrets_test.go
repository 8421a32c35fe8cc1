package driver

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/world/tape"
)

func TestAProfileThatCannotBeReadIsNotRecordedAndStillRefused(t *testing.T) {
	damaged := Entrant{Profile: []byte("\xffhunter2")}
	recorded := (&Game{hasSecrets: true}).entrantWithoutSecrets(damaged, new(tape.Entry))
	assert.NotContains(t, string(recorded.Profile), "hunter2")
	_, err := ProfileFrom(recorded.Profile)
	assert.Error(t, err)
}
