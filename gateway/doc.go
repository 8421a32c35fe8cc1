// Package gateway connects players to a runtime over WebSockets. It carries their commands and key presses in, and their
// views, events and experience out.
//
//	gw, err := gateway.New(rt, gateway.Config{
//		Registry: reg,
//		Login: func(r *http.Request) (gateway.Login, error) {
//			user, err := accounts.UserOf(r)
//			return gateway.Login{User: user, World: "valley-7"}, err
//		},
//	})
//	mux.Handle("/play/", gw)
//
// A browser imports its client from /play/greenroom.js. [Dial] is the client for Go. See docs/gateway.md for both, and
// docs/protocol.md to write another.
package gateway
