package gateway

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// These take the place of the HTTP server's buffers, which have 4 KiB each.
const (
	readBufferBytes  = 512 // holds an ordinary request
	writeBufferBytes = 128 // holds any control frame, so that each is one write
)

// socket is the gateway's end of a WebSocket. The library does the handshake, the reading and the control frames, and
// [frameWriter] does the messages. Reads and writes take no context, since the library would register a callback with it for
// every frame. A deadline on the connection below ends them instead.
type socket struct {
	ws  *websocket.Conn
	out *frameWriter
}

// hijacker keeps the connection that the library takes over.
type hijacker struct {
	http.ResponseWriter
	out *frameWriter
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.out = newFrameWriter(conn)
	reader := buffered.Reader
	if reader.Buffered() == 0 {
		reader = bufio.NewReaderSize(conn, readBufferBytes)
	}
	return conn, bufio.NewReadWriter(reader, bufio.NewWriterSize(h.out, writeBufferBytes)), nil
}

// upgrade checks the origin. After an error it has answered the request.
func upgrade(w http.ResponseWriter, r *http.Request, origins []string, onControlFrame func()) (socket, error) {
	h := &hijacker{ResponseWriter: w}
	ws, err := websocket.Accept(h, r, &websocket.AcceptOptions{
		Subprotocols:   []string{subprotocol},
		OriginPatterns: origins,
		OnPingReceived: func(context.Context, []byte) bool { onControlFrame(); return true },
		OnPongReceived: func(context.Context, []byte) { onControlFrame() },
	})
	if err != nil {
		return socket{}, err
	}
	ws.SetReadLimit(-1) // readMessage has the limit, so that the client is told in the protocol's own way
	return socket{ws, h.out}, nil
}

func (s socket) read(limitBytes int) (clientMessage, error) {
	kind, r, err := s.ws.Reader(context.Background())
	if err != nil {
		return clientMessage{}, err
	}
	if kind != websocket.MessageText {
		return clientMessage{}, refusal(codeProtocol, "a client sends text messages only")
	}
	return readMessage(r, limitBytes)
}

// writeText waits for the client.
func (s socket) writeText(data []byte) error {
	buffer := takeBuffer()
	defer returnBuffer(buffer)
	*buffer = appendTextFrame(*buffer, data)
	_, err := s.out.Write(*buffer)
	return err
}

// giveUpAfter fails every read and write that has not ended by then.
func (s socket) giveUpAfter(wait time.Duration) {
	_ = s.out.conn.SetDeadline(time.Now().Add(wait)) // it fails only on a connection that is closed already
}

func (s socket) close(why *Error) {
	status := websocket.StatusNormalClosure
	if why.temporary() {
		status = websocket.StatusTryAgainLater
	}
	_ = s.ws.Close(status, why.Code) // the socket is closed, whatever the client did
}
