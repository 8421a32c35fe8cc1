package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Checking a configuration opens no socket.
func TestAConfigIsChecked(t *testing.T) {
	certificates, roots := make([]tls.Certificate, 1), x509.NewCertPool()
	for _, c := range []struct {
		cfg  Config
		want string
	}{
		{Config{}, ""},
		{Config{Listen: "[::1]:7000"}, ""},
		{Config{Listen: "localhost:7000"}, ""},
		{Config{Listen: "node.invalid:7000"}, "set TLS, or else AllowPlaintext"},
		{Config{Listen: ":7000", Advertise: "127.0.0.1:7000"}, "set TLS, or else AllowPlaintext"},
		{Config{Listen: "node.invalid:7000", AllowPlaintext: true}, ""},
		{Config{Listen: "node.invalid:7000", TLS: &tls.Config{Certificates: certificates, RootCAs: roots}}, ""},
		{Config{Listen: "0.0.0.0:7000", AllowPlaintext: true}, "set Advertise"},
		{Config{Advertise: "node.invalid"}, "one host and its port"},
		{Config{Listen: "127.0.0.1:70000"}, "Listen"},
		{Config{Name: "a/b"}, "Name"},
		{Config{Etcd: []string{""}}, "set Etcd"},
		{Config{EtcdUser: "game"}, "EtcdPassword"},
		{Config{Lease: time.Second}, "at least 2s"},
		{Config{Lease: 2500 * time.Millisecond}, "whole seconds"},
		{Config{TLS: &tls.Config{RootCAs: roots}}, "certificate"},
		{Config{TLS: &tls.Config{Certificates: certificates}}, "RootCAs"},
		{Config{TLS: &tls.Config{Certificates: certificates, RootCAs: roots, InsecureSkipVerify: true}}, "InsecureSkipVerify"},
	} {
		if c.cfg.Etcd == nil {
			c.cfg.Etcd = []string{"etcd.invalid:2379"}
		}
		if _, _, err := c.cfg.settle(); c.want == "" {
			assert.NoError(t, err, "%+v", c.cfg)
		} else {
			assert.ErrorContains(t, err, c.want, "%+v", c.cfg)
		}
	}
}

func TestOnlyThoseWhoImportThemLinkTheServersClients(t *testing.T) {
	const module = "github.com/greenroom/greenroom/"
	linked := func(packages ...string) (found []string) {
		for i := range packages {
			packages[i] = module + packages[i]
		}
		output, err := exec.Command("go", append([]string{"list", "-deps"}, packages...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		for _, client := range []string{"google.golang.org/grpc", "go.etcd.io/etcd", "github.com/jackc/pgx"} {
			if strings.Contains(string(output), client) {
				found = append(found, client)
			}
		}
		return found
	}
	assert.Empty(t, linked("cmd/demo", "runtime", "world", "simtest", "saveload/memstore", "saveload/pebblestore", "saveload/storetest"))
	assert.Equal(t, []string{"google.golang.org/grpc", "go.etcd.io/etcd"}, linked("cluster"))
	assert.Equal(t, []string{"github.com/jackc/pgx"}, linked("saveload/pgstore"))
}
