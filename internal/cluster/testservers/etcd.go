package testservers

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Etcd is a running etcd cluster of one member.
type Etcd struct {
	*Server
	// Endpoint is the host and port for clients.
	Endpoint string
}

// StartEtcd starts an empty server.
func StartEtcd(t testing.TB) *Etcd {
	t.Helper()
	program := findEtcd(t)
	e := &Etcd{Server: newServer(t), Endpoint: freeAddress(t).String()}
	clients, peers := "http://"+e.Endpoint, "http://"+freeAddress(t).String()
	attributes := unprivileged(t, e.dir)
	e.command = func() *exec.Cmd {
		cmd := exec.Command(program, "--name", "test", "--data-dir", filepath.Join(e.dir, "data"),
			"--listen-client-urls", clients, "--advertise-client-urls", clients,
			"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "test="+peers)
		cmd.Dir, cmd.SysProcAttr = e.dir, attributes
		return cmd
	}
	client := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	e.ready = func() bool {
		response, err := client.Get(clients + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	e.Start()
	return e
}
