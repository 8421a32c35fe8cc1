package testservers

import (
	"syscall"

	"github.com/stretchr/testify/require"
)

// Pause stops the server's process where it stands. Its connections stay open.
func (s *Server) Pause() { require.NoError(s.t, s.process.Signal(syscall.SIGSTOP)) }
