package wire

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// closeName is the name of the one Call that has no row in messages.Routes.
const closeName = "Close"

// Call is a handle's request on its way.
type Call struct {
	Name string `cbor:"1,keyasint"`           // of its row in messages.Routes
	Body []byte `cbor:"2,keyasint,omitempty"` // the request's own struct
	// These stand for the request's messages.Sender and messages.Subscription.
	User      string `cbor:"3,keyasint,omitempty"`
	Session   uint64 `cbor:"4,keyasint,omitempty"`
	Subscribe bool   `cbor:"5,keyasint,omitempty"`
}

// Closes reports whether the call asks for its world to be closed.
func (c *Call) Closes() bool { return c.Name == closeName }

type (
	hasSender       interface{ SenderPart() *messages.Sender }
	hasSubscription interface{ SubscriptionPart() *messages.Subscription }
)

// Outgoing is a call at its handle's node, with the request that waits for the answer.
type Outgoing struct {
	Call
	messages.Request
	Subscriber *engine.Stream[messages.Event]
}

// Closing returns the request to close a world. Only the world's end answers it.
func Closing() *Outgoing {
	return &Outgoing{Call: Call{Name: closeName}, Request: new(messages.Ask[struct{}])}
}

// Pack encodes a request.
func (c Codec) Pack(request engine.Request) (*Outgoing, error) {
	route := messages.RouteOf(request)
	if route == nil {
		return nil, fmt.Errorf("%w: a %T cannot cross to another node", saveload.ErrInvalid, request)
	}
	body, err := packBody(request)
	if err != nil {
		return nil, err
	}
	out := &Outgoing{Call: Call{Name: route.Name, Body: body}, Request: request.(messages.Request)}
	if m, ok := request.(hasSender); ok {
		out.User, out.Session = m.SenderPart().User, m.SenderPart().Session
	}
	if m, ok := request.(hasSubscription); ok {
		out.Subscriber = m.SubscriptionPart().Subscriber
		out.Subscribe = out.Subscriber != nil
	}
	return out, nil
}

// Unpack makes a call into a request again. The subscriber is this node's stream for a call with Subscribe.
func (c Codec) Unpack(call *Call, subscriber *engine.Stream[messages.Event]) (messages.Request, error) {
	route := messages.RouteNamed(call.Name)
	if route == nil {
		return nil, fmt.Errorf("%w: the world's node knows no request %.64q", saveload.ErrInvalid, call.Name)
	}
	request := route.New()
	if err := c.unpackBody(call.Body, request); err != nil {
		return nil, err
	}
	if m, ok := request.(hasSender); ok {
		*m.SenderPart() = messages.Sender{User: call.User, Session: call.Session}
	}
	if m, ok := request.(hasSubscription); ok {
		m.SubscriptionPart().Subscriber = subscriber
	}
	if m, ok := request.(messages.Checked); ok {
		return request, m.Check()
	}
	return request, nil
}
