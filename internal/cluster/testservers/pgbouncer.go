package testservers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// PgBouncer is a running pooler in transaction mode.
type PgBouncer struct {
	*Server
	// URL connects through it, as the superuser.
	URL     string
	Address *net.TCPAddr
}

// StartPgBouncer starts a pooler that lends its clients up to so many connections to a server, in turns.
func StartPgBouncer(t testing.TB, server *Postgres, connections int) *PgBouncer {
	t.Helper()
	program := find(t, "pgbouncer", "pgbouncer", "/usr/sbin/pgbouncer")
	b := &PgBouncer{Server: newServer(t), Address: FreeAddress(t)}
	b.URL = server.URLAt(b.Address)
	users, config := filepath.Join(b.dir, "users"), filepath.Join(b.dir, "pgbouncer.ini")
	require.NoError(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", superuser, server.Password), 0o600))
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
postgres = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = plain
auth_file = %s
pool_mode = transaction
default_pool_size = %d
max_client_conn = 500
server_round_robin = 1
server_login_retry = 0.1
`, server.Address.Port, b.Address.Port, users, connections), 0o600))
	attributes := unprivileged(t, b.dir, users, config)
	b.stop = syscall.SIGTERM
	b.command = func() *exec.Cmd {
		cmd := exec.Command(program, config)
		cmd.Dir, cmd.SysProcAttr = b.dir, attributes
		return cmd
	}
	b.ready = func() bool {
		conn, err := net.Dial("tcp", b.Address.String())
		return err == nil && conn.Close() == nil
	}
	b.Start()
	return b
}
