package gateway

import (
	"bytes"
	"io"
	"net"
	goruntime "runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFrameHasTheShortestLengthThatFits(t *testing.T) {
	for length, want := range map[int][]byte{
		125: {0x82, 125}, 126: {0x82, 126, 0, 126}, 65535: {0x82, 126, 255, 255}, 65536: {0x82, 127, 0, 0, 0, 0, 0, 1, 0, 0},
	} {
		assert.Equal(t, want, appendFrameHead(nil, binaryFrame, length))
	}
}

func connectedPair(t *testing.T) (server, client net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	client, err = net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = server.Close(), client.Close() })
	return server, client
}

func TestAWriteThatWouldWaitIsLeftToTheCallerAndKeepsItsPlace(t *testing.T) {
	server, client := connectedPair(t)
	w := newFrameWriter(server)
	small, large := []byte("small"), bytes.Repeat([]byte("0123456"), 3<<20)
	finishSmall := w.tryWrite(small)
	assert.Equal(t, goruntime.GOOS == "linux", finishSmall == nil, "it is written at once")
	if finishSmall != nil {
		require.NoError(t, finishSmall())
	}

	finishLarge, finishNext := w.tryWrite(large), w.tryWrite(small)
	require.NotNil(t, finishLarge)
	require.NotNil(t, finishNext)
	go func() { assert.NoError(t, finishLarge()) }()
	go func() {
		assert.NoError(t, finishNext())
		_ = server.Close()
	}()
	got, err := io.ReadAll(client)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(bytes.Join([][]byte{small, large, small}, nil), got))
}

func TestNothingFollowsACloseFrame(t *testing.T) {
	server, _ := connectedPair(t)
	w := newFrameWriter(server)
	_, err := w.Write([]byte{closeFrame, 0})
	require.NoError(t, err)
	_, err = w.Write(appendTextFrame(nil, ping))
	assert.ErrorIs(t, err, net.ErrClosed)
	finish := w.tryWrite(appendTextFrame(nil, ping))
	require.NotNil(t, finish)
	assert.ErrorIs(t, finish(), net.ErrClosed)
}
