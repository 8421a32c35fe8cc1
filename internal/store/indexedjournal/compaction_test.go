package indexedjournal

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/crashfs"
	"github.com/greenroom/greenroom/saveload/memstore"
)

func TestAFailedReadDuringARewriteLosesNothing(t *testing.T) {
	ctx, mem, mirror := t.Context(), crashfs.New(), memstore.New()
	for i := range uint64(3) { // each close leaves a table and a segment
		s := open(t, mem)
		for _, user := range []string{"ana", "bo", "cy"} {
			w := put(slot(user, "a"), i, strings.Repeat(fmt.Sprint(user, i), 2000))
			require.NoError(t, commit(ctx, s, w).Err)
			require.NoError(t, commit(ctx, mirror, w).Err)
		}
		require.NoError(t, s.Close())
	}
	require.NoError(t, mirror.Erase(ctx, "bo"))
	want, err := contents(ctx, mirror)
	require.NoError(t, err)

	for n, reached := int64(1), true; reached; n += stride {
		var fault failingDisk
		disk := mem.CrashClone(vfs.CrashCloneCfg{})
		s := open(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind != errorfs.OpFileReadAt {
				return nil
			}
			return fault.inject(op)
		})))
		fault.left.Store(n)
		if err := s.Erase(ctx, "bo"); err != nil {
			require.ErrorIs(t, err, syscall.EIO)
			eventually(t, func() bool { return s.Erase(ctx, "bo") == nil })
		}
		require.NoError(t, s.Close())
		requireRecovers(t, disk, []string{want}, "fault at read %d", n)
		reached = fault.left.Load() <= 0
		require.True(t, reached || n > 30, "only %d reads", n)
	}
}
