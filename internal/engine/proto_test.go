package engine_test

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"

	"github.com/greenroom/greenroom/internal/engine"
)

func TestTheSmallRegistryHasWhatProtoActorRegisters(t *testing.T) {
	small := engine.NewProto().ProcessRegistry
	var ids []string
	for _, bucket := range actor.NewActorSystem().ProcessRegistry.LocalPIDs.LocalPIDs {
		bucket.IterCb(func(id string, _ any) { ids = append(ids, id) })
	}
	assert.NotEmpty(t, ids)
	for _, id := range ids {
		_, found := small.GetLocal(id)
		assert.True(t, found, id)
	}
}
