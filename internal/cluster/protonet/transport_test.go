package protonet

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
)

// Package cluster tests whole networks. This is the mend that it cannot provoke at will.

type stubStream struct {
	grpc.ClientStream
	err error
}

func (s stubStream) SendMsg(any) error { return s.err }
func (s stubStream) RecvMsg(any) error { return s.err }
func (s stubStream) CloseSend() error  { return nil }

func TestOnlyAConnectionThatFailedIsReportedAsLost(t *testing.T) {
	broken := errors.New("broken")
	hungUp, failed := &outgoing{ClientStream: stubStream{err: broken}}, &outgoing{ClientStream: stubStream{err: broken}}
	require.Equal(t, broken, failed.SendMsg(nil))
	require.NoError(t, errors.Join(hungUp.CloseSend(), failed.CloseSend()))
	assert.Equal(t, io.EOF, hungUp.RecvMsg(nil))
	assert.Equal(t, broken, failed.RecvMsg(nil))
}
