package messages

import (
	"fmt"
	"reflect"

	"github.com/greenroom/greenroom/internal/engine"
)

// Route is a row of [Routes]: how one type of request reaches its world.
type Route struct {
	// Name is that of the request's type. Nodes know the request by it.
	Name      string
	To        Receiver
	Admission Admission
	// WaitsFor ends the sentence "waiting for ..." in a deadlock report.
	WaitsFor string
	// New returns an empty request.
	New func() Request
}

// Receiver is one of a world's actors.
type Receiver uint8

// The receivers.
const (
	ToGameState Receiver = iota // for all that touches the world's data
	ToGameMode                  // for its experience and its status
)

// Admission says whether a busy world refuses a request.
type Admission uint8

// The admissions.
const (
	Limited Admission = iota // it counts toward Limits.Commands until it is answered
	Urgent                   // it gets through however busy the world is
)

func route[M any, P interface {
	*M
	Request
}](to Receiver, admission Admission, waitsFor string) *Route {
	return &Route{reflect.TypeFor[M]().Name(), to, admission, waitsFor, func() Request { return P(new(M)) }}
}

var routesByType, routesByName = indexRoutes()

func indexRoutes() (map[reflect.Type]*Route, map[string]*Route) {
	byType, byName := map[reflect.Type]*Route{}, map[string]*Route{}
	for _, r := range Routes {
		byType[reflect.TypeOf(r.New())], byName[r.Name] = r, r
	}
	return byType, byName
}

// RouteOf returns a request's row, or nil if it has none.
func RouteOf(request engine.Request) *Route { return routesByType[reflect.TypeOf(request)] }

// RouteNamed returns the row with this name, or nil.
func RouteNamed(name string) *Route { return routesByName[name] }

// Tell gives a request to its receiver in a world.
func (r *Route) Tell(w *World, request Request) {
	receiver := w.State
	if r.To == ToGameMode {
		receiver = w.Mode
	}
	if r.Admission == Urgent {
		receiver.Tell(request)
	} else {
		receiver.TellRoutine(request)
	}
}

// Request is a pointer to a struct that embeds an [Ask], for code that does not know the type of the answer.
type Request interface {
	engine.Request
	// Forward is [Ask.Expect], with the answer going to a function. That runs on the world's goroutine.
	Forward(e *engine.Engine, w *World, r *Route, answered func(any, error)) error
	// AnswerType returns the type of the answer, which is what Answer takes.
	AnswerType() reflect.Type
	Answer(value any, err error)
}

// Ask is the part of a request that carries its answer.
type Ask[T any] struct {
	Reply *engine.Promise[T] `cbor:"-"`
}

// Expect sets Reply to a new promise, and returns that. It fails if the world is too busy to admit the request, or if
// user has too many waiting. user is empty for the host.
func (a *Ask[T]) Expect(e *engine.Engine, w *World, r *Route, user string) (*engine.Promise[T], error) {
	if r.Admission == Urgent {
		a.Reply = engine.NewPromise[T](e, r.WaitsFor)
		return a.Reply, nil
	}
	if user != "" && !w.Shares.Acquire(user) {
		return nil, fmt.Errorf("%w: %d requests of this player are waiting, which is a quarter of Limits.Commands", engine.ErrOverloaded, w.Shares.Limit())
	}
	a.Reply = engine.Permitted[T](e, r.WaitsFor, w.Permits)
	if a.Reply == nil {
		if user != "" {
			w.Shares.Release(user)
		}
		return nil, fmt.Errorf("%w: %d requests are waiting, which is Limits.Commands", engine.ErrOverloaded, w.Permits.Limit())
	}
	if user != "" {
		a.Reply.HoldShare(w.Shares, user)
	}
	return a.Reply, nil
}

// Forward implements Request.
func (a *Ask[T]) Forward(e *engine.Engine, w *World, r *Route, answered func(any, error)) error {
	reply, err := a.Expect(e, w, r, "") // the player's own node has held it to its share
	if err == nil {
		reply.OnResolve(func(value T, err error) { answered(value, err) })
	}
	return err
}

// AnswerType implements Request.
func (a Ask[T]) AnswerType() reflect.Type { return reflect.TypeFor[T]() }

// Answer implements Request. A nil value stands for the zero T.
func (a Ask[T]) Answer(value any, err error) {
	typed, _ := value.(T)
	a.Reply.Resolve(typed, err)
}

// Refuse implements engine.Request.
func (a Ask[T]) Refuse(err error) { a.Reply.Fail(err) }

// Checked is a request that the world's node checks before it passes it on from another node.
type Checked interface{ Check() error }

// Sender is embedded in a request that may come from a player. It names one Join of that player, or the host if it is
// zero. It crosses nodes beside the request, since a session is valid for one opening of a world only.
type Sender struct {
	User    string `cbor:"-"`
	Session uint64 `cbor:"-"`
	Escort  Escort `cbor:"-"` // nil unless the request should follow its player to another world
}

// SenderPart gives access to the Sender of any request that embeds one.
func (s *Sender) SenderPart() *Sender { return s }

// UserOf returns the player whom a request is from, or "" for the host.
func UserOf(request Request) string {
	switch m := request.(type) {
	case *Join:
		return m.User
	case interface{ SenderPart() *Sender }:
		return m.SenderPart().User
	}
	return ""
}

// Subscription is embedded in a request that starts a stream of events. Between nodes, each has a stream of its own.
type Subscription struct {
	Subscriber *engine.Stream[Event] `cbor:"-"`
}

// SubscriptionPart gives access to the Subscription of any request that embeds one.
func (s *Subscription) SubscriptionPart() *Subscription { return s }
