package buffers

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACopyIsExactItsOwnAndLittleLargerThanItsPayload(t *testing.T) {
	for size := 1 << leastReusedBits; size <= 1<<mostReusedBits; size += size / 16 &^ 31 {
		for _, size := range []int{size + 1, size, size - 1} {
			payload := bytes.Repeat([]byte{byte(size)}, size)
			first, second := Copy(payload), Copy(make([]byte, size))
			if size <= 1<<leastReusedBits || size > 1<<mostReusedBits {
				require.Nil(t, first)
				continue
			}
			require.True(t, bytes.Equal(payload, first.Bytes), size)
			require.LessOrEqual(t, cap(first.Bytes), size+size/4)
			first.Release()
			second.Release()
		}
	}
	require.Len(t, Copy(make([]byte, 1<<mostReusedBits)).Bytes, 1<<mostReusedBits)
}

func TestReleaseSpoilsTheBytes(t *testing.T) {
	payload := bytes.Repeat([]byte("a"), 1000)
	buffer := Copy(payload)
	kept := buffer.Bytes
	buffer.Release()
	require.NotEqual(t, payload, kept)
}
