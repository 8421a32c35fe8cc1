package main

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
)

// pipes is a listener in memory, so that a server can run on a test's own clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Addr() net.Addr { return &net.UnixAddr{Name: "pipes"} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p <- far
	return near, nil
}

func TestAnIdleStreamLastsAndHasHeartbeatsUnderHTTP2(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := newRegistry()
		rt, err := runtime.Start(t.Context(), runtime.Config{Content: content, Registry: registry, Store: memstore.New()})
		require.NoError(t, err)
		defer func() { assert.NoError(t, rt.Stop(t.Context())) }()
		north, err := rt.Open(t.Context(), "north", "B_Market")
		require.NoError(t, err)

		var http2 http.Protocols
		http2.SetUnencryptedHTTP2(true)
		listener := make(pipes)
		server := &http.Server{Handler: newGateway(registry, map[string]*runtime.World{"north": north}), Protocols: &http2}
		go func() { _ = server.Serve(listener) }()
		defer func() { assert.NoError(t, server.Close()) }()
		browser := &http.Client{Transport: &http.Transport{DialContext: listener.dial, Protocols: &http2}}
		response, err := browser.Get("http://localhost/towns/north/events?user=ana")
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		require.Equal(t, 2, response.ProtoMajor)

		ana := &client{t: t, lines: bufio.NewScanner(response.Body)}
		expect[map[string]string](ana, "welcome")
		expect[View](ana, "view")
		began := time.Now()
		giveUp := time.AfterFunc(time.Minute, func() { _ = response.Body.Close() })
		defer giveUp.Stop()
		for _, want := range []string{": heartbeat", "", ": heartbeat", ""} {
			require.True(t, ana.lines.Scan(), "the stream ended after %v: %v", time.Since(began), ana.lines.Err())
			assert.Equal(t, want, ana.lines.Text())
		}
		assert.Equal(t, 2*heartbeat, time.Since(began))
	})
}

// reconnect does what a browser does when its stream ends, and returns the status that it gets.
func (c *client) reconnect(base string) int {
	request, err := http.NewRequest(http.MethodGet, base+"/towns/north/events?user=ana", nil)
	require.NoError(c.t, err)
	for c.lines.Scan() {
		if id, is := strings.CutPrefix(c.lines.Text(), "id: "); is {
			request.Header.Set("Last-Event-ID", id)
		}
	}
	response, err := web.Do(request)
	require.NoError(c.t, err)
	require.NoError(c.t, response.Body.Close())
	return response.StatusCode
}

func TestABrowserRejoinsAfterARestartButNotAfterLeavingOrConnectingElsewhere(t *testing.T) {
	config := runtime.Config{Store: memstore.New()}
	base, stop := start(t, config)
	ana := connect(t, base, "north", "ana")
	ana.must("/leave", "")
	assert.Equal(t, http.StatusNoContent, ana.reconnect(base))

	for _, town := range []string{"north", "south"} {
		firstTab := connect(t, base, "north", "ana")
		ana = connect(t, base, town, "ana")
		assert.Equal(t, http.StatusNoContent, firstTab.reconnect(base))
		ana.must("/commands/Look", "")
	}

	stop()
	base, _ = start(t, config)
	assert.Equal(t, http.StatusOK, ana.reconnect(base))
}
