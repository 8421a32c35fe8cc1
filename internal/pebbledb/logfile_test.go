package pebbledb

import (
	"bytes"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
)

func TestALogOfSmallWritesSeldomGrowsAndKeepsEveryByte(t *testing.T) {
	disk := aheadFS{vfs.NewMem()}
	fill := func(file vfs.File, name string, writes int) (growths int) {
		var want []byte
		var size int64
		for i := range writes {
			piece := bytes.Repeat([]byte{byte(i%255 + 1)}, 1000)
			want = append(want, piece...)
			_, err := file.Write(piece)
			require.NoError(t, err)
			info, err := file.Stat()
			require.NoError(t, err)
			if info.Size() != size {
				size, growths = info.Size(), growths+1
			}
		}
		require.NoError(t, file.Close())
		reader, err := disk.Open(name)
		require.NoError(t, err)
		got, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.NoError(t, reader.Close())
		require.True(t, bytes.Equal(want, bytes.TrimRight(got, "\x00")))
		return growths
	}
	file, err := disk.Create("000001.log", vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	require.Less(t, fill(file, "000001.log", 1000), 25)

	file, err = disk.ReuseForWrite("000001.log", "000002.log", vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	require.Less(t, fill(file, "000002.log", 2000), 8)
}
