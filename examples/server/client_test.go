package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/runtime"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var web = &http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// start runs the server on loopback, until stop or the end of the test.
func start(t *testing.T, config runtime.Config) (base string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	config.Logger = slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- errorAfterClosing(listener, serve(ctx, listener, config)) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})
	t.Cleanup(stop)
	return "http://" + listener.Addr().String(), stop
}

// errorAfterClosing keeps the clients of a server that failed to start from waiting for it.
func errorAfterClosing(listener net.Listener, err error) error {
	_ = listener.Close()
	return err
}

type client struct {
	t           *testing.T
	base, token string
	stream      io.Closer
	lines       *bufio.Scanner
	view        View // as of connecting
}

func connect(t *testing.T, base, town, user string) *client {
	response, err := web.Get(base + "/towns/" + town + "/events?user=" + url.QueryEscape(user))
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	c := &client{t: t, base: base, stream: response.Body, lines: bufio.NewScanner(response.Body)}
	c.token = expect[map[string]string](c, "welcome")["token"]
	c.view = expect[View](c, "view")
	return c
}

// expect reads the very next event.
func expect[T any](c *client, name string) (value T) {
	c.t.Helper()
	var lines [3]string
	for i := range lines {
		require.True(c.t, c.lines.Scan(), "the stream ended before %q: %v", name, c.lines.Err())
		lines[i] = c.lines.Text()
	}
	require.Equal(c.t, "event: "+name, lines[0], lines[1])
	require.NoError(c.t, json.Unmarshal([]byte(strings.TrimPrefix(lines[1], "data: ")), &value))
	return value
}

func (c *client) post(path, body, key string) (status int, reply string) {
	request, err := http.NewRequest(http.MethodPost, c.base+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Idempotency-Key", key)
	response, err := web.Do(request)
	require.NoError(c.t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response.StatusCode, string(data)
}

func (c *client) must(path, body string) string {
	c.t.Helper()
	status, reply := c.post(path, body, "")
	require.Equal(c.t, http.StatusOK, status, reply)
	return reply
}

func bag(gold, wool int) Bag {
	return Bag{Gold: gold, Goods: map[string]int{"wool": wool, "salt": 10}}
}
