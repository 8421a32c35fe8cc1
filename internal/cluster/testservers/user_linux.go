package testservers

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// unprivileged makes a server end with the test's process, even one that times out. Under root it also gives the
// paths to the user nobody, and runs the server as that user.
func unprivileged(t testing.TB, paths ...string) *syscall.SysProcAttr {
	const nobody = 65534
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		for _, path := range paths {
			require.NoError(t, os.Chown(path, nobody, nobody))
		}
	}
	return attributes
}
