package protonet

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/greenroom/greenroom/internal/cluster/network"
	"github.com/greenroom/greenroom/internal/engine"
)

const (
	maxPacketBytes  = network.MaxPacketBytes + 1<<9 // with its protobuf wrapping
	packetsPerBatch = 16
	packetType      = "google.protobuf.BytesValue"
	pingEvery       = 10 * time.Second // the least that gRPC allows
)

func (n *Network) transport(life context.Context) *remote.Config {
	security := insecure.NewCredentials()
	if n.cfg.TLS != nil {
		mutual := n.cfg.TLS.Clone()
		mutual.ClientAuth, mutual.ClientCAs = tls.RequireAndVerifyClientCert, cmp.Or(mutual.ClientCAs, mutual.RootCAs)
		security = credentials.NewTLS(mutual)
	}
	host := n.cfg.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	config := remote.Configure(host, n.cfg.Port,
		remote.WithAdvertisedHost(n.cfg.Advertise),
		remote.WithEndpointWriterBatchSize(packetsPerBatch),
		remote.WithEndpointWriterQueueSize(256), // it grows; the default is 16 MB for each peer
		remote.WithServerOptions(
			grpc.Creds(security), grpc.MaxRecvMsgSize((packetsPerBatch+1)*maxPacketBytes),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingEvery}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingEvery / 2}),
			grpc.UnaryInterceptor(refuseCall), grpc.StreamInterceptor(n.guard),
		),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(security), grpc.WithNoProxy(),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery}),
			grpc.WithStreamInterceptor(n.dialUntil(life)),
		),
	)
	config.MaxRetryCount = 1 // the next packet dials again
	return config
}

// refuseCall stands in for Proto.Actor's unary calls, all of which panic.
func refuseCall(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "a node takes no such call")
}

func (n *Network) guard(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	err := engine.Catch(func() error { return handle(server, incoming{stream}) })
	if code := status.Code(err); code != codes.OK && code != codes.Canceled && code != codes.Unavailable {
		n.log.Error("a message from another node was refused", "error", err)
	}
	return err
}

// incoming lets only packets through. Proto.Actor crashes on a type that it lacks, and lets a peer stop any actor.
type incoming struct{ grpc.ServerStream }

func (s incoming) RecvMsg(into any) error {
	if err := s.ServerStream.RecvMsg(into); err != nil {
		return err
	}
	message, _ := into.(*remote.RemoteMessage)
	batch := message.GetMessageBatch()
	for _, name := range batch.GetTypeNames() {
		if name != packetType {
			return status.Errorf(codes.InvalidArgument, "unknown type of message %.64q", name)
		}
	}
	for _, target := range batch.GetTargets() {
		if target.Id != inboxName {
			return status.Errorf(codes.InvalidArgument, "unknown receiver %.64q; this node speaks %q", target.Id, inboxName)
		}
		target.Address = "nonhost" // Proto.Actor's name for here; it would relay to any other address
	}
	for _, envelope := range batch.GetEnvelopes() {
		if size := len(envelope.MessageData); size > maxPacketBytes {
			return status.Errorf(codes.ResourceExhausted, "a message has %d bytes, and the limit is %d", size, maxPacketBytes)
		}
	}
	return nil
}

func (n *Network) dialUntil(life context.Context) grpc.StreamClientInterceptor {
	return func(_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		stream, err := open(life, desc, conn, method, options...)
		if err != nil {
			if life.Err() == nil {
				n.log.Warn("cannot connect to a node", "address", conn.Target(), "error", err)
			}
			return nil, err
		}
		return &outgoing{ClientStream: stream}, nil
	}
}

// outgoing hides the error that follows from hanging up. Proto.Actor would answer it by ending the next connection to
// that address, and so on for as long as there is traffic.
type outgoing struct {
	grpc.ClientStream
	failed, hungUp atomic.Bool
}

func (s *outgoing) SendMsg(message any) error {
	err := s.ClientStream.SendMsg(message)
	if err != nil {
		s.failed.Store(true)
	}
	return err
}

func (s *outgoing) CloseSend() error {
	s.hungUp.Store(!s.failed.Load())
	return s.ClientStream.CloseSend()
}

func (s *outgoing) RecvMsg(into any) error {
	err := s.ClientStream.RecvMsg(into)
	if err != nil && s.hungUp.Load() {
		return io.EOF
	}
	return err
}
