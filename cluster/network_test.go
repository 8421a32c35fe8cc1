package cluster_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/greenroom/greenroom/cluster"
	"github.com/greenroom/greenroom/internal/cluster/testservers"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// newTLS returns a configuration whose certificate is its own authority.
func newTLS() *tls.Config {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, RootCAs: roots}
}

func (s *site) dial(n *node, security credentials.TransportCredentials) remote.RemotingClient {
	conn := must(grpc.NewClient(n.Address(), grpc.WithTransportCredentials(security), grpc.WithNoProxy()))
	s.Cleanup(func() { assert.NoError(s, conn.Close()) })
	return remote.NewRemotingClient(conn)
}

func TestNodesWithTLSTalkOnlyToHoldersOfACertificate(t *testing.T) {
	s, ours := newSite(t), newTLS()
	a, b := s.pair(func(_ *runtime.Config, c *cluster.Config) { c.TLS = ours })
	assert.Equal(t, 1, must(runtime.Ask[int](s.ctx, s.open(a, b), Append{Padding: marker})))
	assert.Zero(t, b.in.markers.Load(), "the command crossed in the clear")

	answer := func(security credentials.TransportCredentials) codes.Code {
		return status.Code(second(s.dial(b, security).ListProcesses(s.ctx, new(remote.ListProcessesRequest))))
	}
	assert.Equal(t, codes.Unimplemented, answer(credentials.NewTLS(ours)))
	assert.Equal(t, codes.Unavailable, answer(insecure.NewCredentials()))
	assert.Equal(t, codes.Unavailable, answer(credentials.NewTLS(&tls.Config{RootCAs: ours.RootCAs})))
	assert.Equal(t, codes.Unavailable, answer(credentials.NewTLS(&tls.Config{RootCAs: ours.RootCAs, Certificates: newTLS().Certificates})))
}

func TestNodesReachEtcdOverTLSAndTrustOnlyTheirOwnAuthority(t *testing.T) {
	ours := newTLS()
	s := newSiteOn(t, func() *testservers.Etcd { return testservers.StartEtcdWithTLS(t, ours) })
	endpoints := []string{s.etcd.Endpoint}
	a, b := s.pair(func(_ *runtime.Config, c *cluster.Config) { c.Etcd, c.EtcdTLS = endpoints, ours })
	assert.Equal(t, 1, must(runtime.Ask[int](s.ctx, s.open(a, b), Append{})))

	cfg := s.config()
	cfg.Cluster = cluster.New(cluster.Config{Etcd: endpoints, EtcdTLS: &tls.Config{Certificates: ours.Certificates, RootCAs: newTLS().RootCAs}})
	_, err := runtime.Start(s.ctx, cfg)
	assert.ErrorContains(t, err, "certificate")
}

func TestAnUnknownOrOversizedMessageIsAnError(t *testing.T) {
	s := newSite(t)
	a, b := s.pair()
	w, client := s.open(a, b), s.dial(b, insecure.NewCredentials())
	const packet, inbox = "google.protobuf.BytesValue", "greenroom-2"
	for _, c := range []struct {
		typeName, target string
		envelope         *remote.MessageEnvelope
		want             string
	}{
		{"newer.Message", inbox, new(remote.MessageEnvelope), "unknown type of message"},
		{packet, "greenroom-1", new(remote.MessageEnvelope), "unknown receiver"},
		{packet, inbox, &remote.MessageEnvelope{MessageData: make([]byte, 5<<20)}, "the limit is"},
		{packet, inbox, &remote.MessageEnvelope{SerializerId: 9}, "out of range"},
	} {
		stream := must(client.Receive(s.ctx))
		require.NoError(t, stream.Send(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: &remote.MessageBatch{
			TypeNames: []string{c.typeName}, Targets: []*actor.PID{actor.NewPID(b.Address(), c.target)}, Envelopes: []*remote.MessageEnvelope{c.envelope},
		}}}))
		assert.ErrorContains(t, second(stream.Recv()), c.want)
	}
	assert.Equal(t, 1, must(runtime.Ask[int](s.ctx, w, Append{})))
}

func TestClustersWithSimilarNamesShareAnEtcdAndStayApart(t *testing.T) {
	s := newSite(t)
	named := func(name string) option { return func(_ *runtime.Config, c *cluster.Config) { c.Name = name } }
	s.start(named("c2"))
	c := s.start(named("c"))
	assert.Equal(t, []string{c.Address()}, c.Members())
}

func TestAFailedJoinIsAnError(t *testing.T) {
	s := newSite(t)
	start := func(ctx context.Context, member *cluster.Cluster) error {
		cfg := s.config()
		cfg.Cluster = member
		return second(runtime.Start(ctx, cfg))
	}
	a, etcd := s.start(), []string{s.etcd.Endpoint}
	matches(t, start(s.ctx, a.Cluster), saveload.ErrInvalid)
	matches(t, start(s.ctx, cluster.New(cluster.Config{})), saveload.ErrInvalid)
	assert.ErrorContains(t, start(s.ctx, cluster.New(cluster.Config{Etcd: etcd, Listen: a.Address()})), "address already in use")

	silent := newCable(t, s.etcd.Endpoint)
	silent.shut(t)
	impatient, giveUp := context.WithCancel(s.ctx)
	defer giveUp()
	failed := make(chan error, 1)
	go func() { failed <- start(impatient, cluster.New(cluster.Config{Etcd: []string{silent.address}})) }()
	s.await("the node waits for etcd", func() (connected bool) {
		for range silent.conns.Range {
			connected = true
		}
		return connected
	})
	giveUp()
	err := <-failed
	matches(t, err, context.Canceled)
	assert.ErrorContains(t, err, "etcd at")
}
