package runtime_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/world"
)

func TestARollbackDoesNotSendADeliveredLetterAgain(t *testing.T) {
	inRealm(t, func(r *realm) {
		rt := r.start(func(c *runtime.Config) { c.Saves.History = 10 })
		town, port := r.open(rt, "town"), r.open(rt, "port")
		r.do(town, func(_ *Hall, w *world.World) { assert.NoError(t, world.Send(w, "port", Deposit{7})) }, runtime.Durable())
		withLetter := r.status(town).Revision
		synctest.Wait()
		require.Equal(t, 7, r.hall(port).Gold)
		r.close(town)
		r.close(port)
		require.NoError(t, rt.Delete(r.ctx, "port"))
		port = r.open(rt, "port")

		_, err := rt.Rollback(r.ctx, "town", withLetter, runtime.RollbackOptions{})
		require.NoError(t, err)
		r.close(r.open(rt, "town"))
		assert.Zero(t, r.hall(port).Gold)
	})
}
