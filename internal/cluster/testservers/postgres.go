package testservers

import (
	"crypto/rand"
	"fmt"
	"net"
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
	Address  *net.TCPAddr

	programs   string // the folder of initdb and its kin
	attributes *syscall.SysProcAttr
}

const superuser = "tester"

// StartPostgres starts an empty server. Under root, it runs as the user nobody.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := newPostgres(t, rand.Text())
	passwordFile := filepath.Join(p.dir, "password")
	require.NoError(t, os.WriteFile(passwordFile, []byte(p.Password), 0o600))
	unprivileged(t, passwordFile)
	p.run("initdb", "-D", p.data(), "-U", superuser, "--pwfile", passwordFile, "-A", "password", "-E", "UTF8", "--locale=C", "--no-sync")
	p.Start()
	return p
}

// StartStandby starts a copy of the server, which follows it. As a synchronous standby, its name is "walreceiver".
func (p *Postgres) StartStandby() *Postgres {
	p.t.Helper()
	standby := newPostgres(p.t, p.Password)
	standby.run("pg_basebackup", "-d", p.URL, "-D", standby.data(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	standby.Start()
	return standby
}

// Promote makes a standby take writes.
func (p *Postgres) Promote() {
	p.t.Helper()
	p.run("pg_ctl", "promote", "-D", p.data())
}

// Demote restarts a primary as a standby that follows nobody, and so falls behind.
func (p *Postgres) Demote() {
	p.t.Helper()
	p.Stop()
	signal := filepath.Join(p.data(), "standby.signal")
	require.NoError(p.t, os.WriteFile(signal, nil, 0o600))
	unprivileged(p.t, signal)
	p.Start()
}

// URLAt returns URL with other hosts, which are tried in their order.
func (p *Postgres) URLAt(addresses ...net.Addr) string {
	var hosts []string
	for _, address := range addresses {
		hosts = append(hosts, address.String())
	}
	return fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", superuser, p.Password, strings.Join(hosts, ","))
}

// newPostgres returns a server that has no data yet.
func newPostgres(t testing.TB, password string) *Postgres {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(findInitdb(t))
	require.NoError(t, err)
	p := &Postgres{Server: newServer(t), Password: password, Address: FreeAddress(t), programs: filepath.Dir(initdb)}
	p.URL, p.attributes = p.URLAt(p.Address), unprivileged(t, p.dir)
	p.kill = syscall.SIGQUIT // unlike SIGKILL, it also ends the server's children
	p.command = func() *exec.Cmd {
		return p.program("postgres", "-D", p.data(), "-h", "127.0.0.1", "-p", strconv.Itoa(p.Address.Port), "-k", "")
	}
	p.ready = func() bool {
		status, _ := os.ReadFile(filepath.Join(p.data(), "postmaster.pid"))
		return strings.HasPrefix(string(status), fmt.Sprintln(p.process.Pid)) && strings.Contains(string(status), "\nready")
	}
	return p
}

func (p *Postgres) data() string { return filepath.Join(p.dir, "data") }

func (p *Postgres) program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.programs, name), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, p.attributes
	return cmd
}

func (p *Postgres) run(name string, args ...string) {
	p.t.Helper()
	output, err := p.program(name, args...).CombinedOutput()
	require.NoError(p.t, err, "%s", output)
}
