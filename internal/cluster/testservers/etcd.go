package testservers

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Etcd is a running member of an etcd cluster.
type Etcd struct {
	*Server
	// Endpoint is the host and port for clients.
	Endpoint string

	url    string
	client *http.Client
	flags  []string
	// The member listens for the others at peerAddress, and they dial peerURL.
	peerAddress, peerURL string
}

// StartEtcd starts an empty cluster of one member.
func StartEtcd(t testing.TB) *Etcd {
	t.Helper()
	e := newEtcd(t)
	e.flags = []string{"--name", "test", "--initial-cluster", "test=" + e.peerURL}
	e.Start()
	return e
}

// StartEtcdWithTLS is StartEtcd for a server that shows the configuration's certificate, which must be its own authority,
// and asks clients for one that it has signed.
func StartEtcdWithTLS(t testing.TB, security *tls.Config) *Etcd {
	t.Helper()
	e := newEtcd(t)
	key, err := x509.MarshalPKCS8PrivateKey(security.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(e.dir, kind+".pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		unprivileged(t, path)
		return path
	}
	certificate := write("CERTIFICATE", security.Certificates[0].Certificate[0])
	e.url, e.client.Transport = "https://"+e.Endpoint, &http.Transport{DisableKeepAlives: true, TLSClientConfig: security.Clone()}
	e.flags = []string{
		"--name", "test", "--initial-cluster", "test=" + e.peerURL,
		"--cert-file", certificate, "--key-file", write("PRIVATE KEY", key), "--client-cert-auth", "--trusted-ca-file", certificate,
	}
	e.Start()
	return e
}

// StartEtcdCluster starts an empty cluster of three members. isolate cuts one off from the other two, but not from its
// clients.
func StartEtcdCluster(t testing.TB) (members []*Etcd, isolate func(*Etcd)) {
	t.Helper()
	relay := new(peerRelay)
	var initial []string
	for i := range 3 {
		e := newEtcd(t)
		e.peerURL = relay.listen(t, e.peerAddress)
		members, initial = append(members, e), append(initial, fmt.Sprintf("member%d=%s", i, e.peerURL))
	}
	for i, e := range members {
		e.flags = []string{"--name", fmt.Sprint("member", i), "--initial-cluster", strings.Join(initial, ",")}
		e.launch() // none is ready before most are running
	}
	for _, e := range members {
		e.awaitReady()
	}
	return members, func(e *Etcd) { relay.isolated.Store(&e.peerURL) }
}

func newEtcd(t testing.TB) *Etcd {
	t.Helper()
	program := findEtcd(t)
	e := &Etcd{Server: newServer(t), Endpoint: FreeAddress(t).String(), peerAddress: FreeAddress(t).String()}
	e.url, e.peerURL = "http://"+e.Endpoint, "http://"+e.peerAddress
	e.client = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	attributes := unprivileged(t, e.dir)
	e.command = func() *exec.Cmd {
		cmd := exec.Command(program, append([]string{
			"--data-dir", e.dataDir(), "--listen-client-urls", e.url, "--advertise-client-urls", e.url,
			"--listen-peer-urls", "http://" + e.peerAddress, "--initial-advertise-peer-urls", e.peerURL,
			"--bcrypt-cost", "4", // at the default, a few logins on a busy machine outlast a call
		}, e.flags...)...)
		cmd.Dir, cmd.SysProcAttr = e.dir, attributes
		return cmd
	}
	e.ready = func() bool { return strings.Contains(e.page("/health"), `"health":"true"`) }
	return e
}

func (e *Etcd) dataDir() string { return filepath.Join(e.dir, "data") }

// page returns "" if the server does not answer.
func (e *Etcd) page(path string) string {
	response, err := e.client.Get(e.url + path)
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()
	return string(text)
}

// Leads reports whether the member takes itself for the leader.
func (e *Etcd) Leads() bool { return strings.Contains(e.page("/metrics"), "\netcd_server_is_leader 1") }

// Backup copies the data of a cluster of one member, which it stops meanwhile. restore takes it back to that copy.
func (e *Etcd) Backup() (restore func()) {
	e.t.Helper()
	backup := filepath.Join(e.dir, "backup")
	e.Kill()
	output, err := exec.Command("cp", "-a", e.dataDir(), backup).CombinedOutput()
	require.NoError(e.t, err, "%s", output)
	e.Start()
	return func() {
		e.Kill()
		require.NoError(e.t, os.RemoveAll(e.dataDir()))
		require.NoError(e.t, os.Rename(backup, e.dataDir()))
		e.Start()
	}
}
