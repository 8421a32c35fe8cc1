package testservers

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Postgres is a running PostgreSQL server with default durability.
type Postgres struct {
	*Server
	// URL connects as the superuser, with Password.
	URL      string
	Password string
}

// StartPostgres starts an empty server. Under root, it runs as the user nobody.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(findInitdb(t))
	require.NoError(t, err)
	address := FreeAddress(t)
	p := &Postgres{Server: newServer(t), Password: rand.Text()}
	p.URL = fmt.Sprintf("postgres://tester:%s@%s/postgres?sslmode=disable", p.Password, address)
	data, passwordFile := filepath.Join(p.dir, "data"), filepath.Join(p.dir, "password")
	require.NoError(t, os.WriteFile(passwordFile, []byte(p.Password), 0o600))
	attributes := unprivileged(t, p.dir, passwordFile)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(initdb), program), args...)
		cmd.Dir, cmd.SysProcAttr = p.dir, attributes
		return cmd
	}
	output, err := command("initdb", "-D", data, "-U", "tester", "--pwfile", passwordFile, "-A", "password",
		"-E", "UTF8", "--locale=C", "--no-sync").CombinedOutput()
	require.NoError(t, err, "%s", output)

	p.kill = syscall.SIGQUIT // unlike SIGKILL, it also ends the server's children
	p.command = func() *exec.Cmd {
		return command("postgres", "-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(address.Port), "-k", "")
	}
	p.ready = func() bool {
		status, _ := os.ReadFile(filepath.Join(data, "postmaster.pid"))
		return strings.HasPrefix(string(status), fmt.Sprintln(p.process.Pid)) && strings.Contains(string(status), "\nready")
	}
	p.Start()
	return p
}
