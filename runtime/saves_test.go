package runtime_test

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/saveload/pebblestore"
)

// Two runtimes make each other's heads stale, so records are sent again while the memory of others is being reused.
func TestARecordThatIsSentAgainIsStillItsOwn(t *testing.T) {
	const clients, rounds = 16, 20
	store, err := pebblestore.Open(t.TempDir(), pebblestore.Options{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, store.Close()) }()
	var runtimes [2]*runtime.Runtime
	for i := range runtimes {
		runtimes[i], err = runtime.Start(t.Context(), runtime.Config{Store: store})
		require.NoError(t, err)
		defer func() { assert.NoError(t, runtimes[i].Stop(t.Context())) }()
	}
	var running sync.WaitGroup
	for client := range byte(clients) {
		running.Go(func() {
			slot, payload := saveload.Slot{User: "ana", Name: string('a' + client)}, make([]byte, 4096)
			noise := rand.NewChaCha8([32]byte{client})
			for round := range rounds {
				saves := runtimes[round%2].Saves()
				_, _ = noise.Read(payload)
				_, err := saveload.Raw.Save(t.Context(), saves, slot, payload)
				assert.NoError(t, err)
				loaded, _, err := saveload.Raw.Load(t.Context(), saves, slot)
				if !assert.NoError(t, err) || !assert.True(t, bytes.Equal(payload, loaded)) {
					return
				}
			}
		})
	}
	running.Wait()
}
