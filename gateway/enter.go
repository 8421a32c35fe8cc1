package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// enter takes a new connection as far as its welcome, or returns why it cannot.
func (c *connection) enter(r *http.Request) *Error {
	if c.socket.ws.Subprotocol() != subprotocol {
		return refusal(codeVersion, "the gateway speaks the subprotocol %s", subprotocol)
	}
	login, refused := c.logIn(r)
	if refused != nil {
		return refused
	}
	u, refused := c.gateway.users.add(login.User, c)
	if refused != nil {
		return refused
	}
	hello, refused := c.awaitHello()
	if refused != nil {
		return refused
	}
	c.pace.start()
	c.spawn(c.read)
	return u.takeOver(c, login.User, hello, func(s session) *Error {
		switch err := c.join(login, s, hello.Session != ""); {
		case err == nil:
			return nil
		case errors.Is(err, runtime.ErrClosed):
			return &Error{Code: codeUnavailable} // the join has met the world as it closed, and the next will open it
		default:
			return c.explain(err)
		}
	})
}

func (c *connection) logIn(r *http.Request) (login Login, refused *Error) {
	g := c.gateway
	ctx, cancel := context.WithTimeout(r.Context(), g.cfg.Limits.Silence)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	err := c.guard("Login", func() (err error) {
		login, err = g.cfg.Login(r.WithContext(ctx))
		return err
	})
	if _, panicked := errors.AsType[*engine.PanicError](err); panicked {
		return login, &Error{Code: codeInternal}
	}
	if err != nil {
		g.log.Debug("a login was refused", "error", err)
		if refused = describe(g.game, err); !refused.temporary() {
			refused.Code = codeUnauthorized
		}
		return login, refused
	}
	if err := errors.Join(driver.CheckName("user", login.User), driver.CheckName("world", login.World)); err != nil {
		g.log.Error("Login returned neither an error nor a user and a world", "error", err)
		return login, &Error{Code: codeUnauthorized}
	}
	return login, nil
}

func (c *connection) awaitHello() (clientMessage, *Error) {
	silence := c.gateway.cfg.Limits.Silence
	timer := time.AfterFunc(silence, func() { c.end(refusal(codeSilent, "a client must say hello within %v", silence)) })
	defer timer.Stop()
	hello, refused := c.next()
	if refused == nil && hello.Type != typeHello {
		refused = refusal(codeProtocol, "the first message must be a hello")
	}
	return hello, refused
}

// join seats the player. The client sees the world's load meanwhile.
func (c *connection) join(login Login, s session, resumed bool) error {
	g := c.gateway
	w, err := c.openWorld(login, resumed)
	if err != nil {
		return err
	}
	g.experiences.follow(c, w)
	c.onGone(func() { g.experiences.forget(c) })
	player, events, err := w.JoinAndSubscribe(c.ctx, login.User, login.JoinOptions...)
	if err != nil {
		return err
	}
	seat := &seat{conn: c, player: player}
	c.onGone(seat.drop)
	c.onGone(events.Close)
	return seat.start(s, events)
}

// openWorld takes a resumed session to the world that its player has traveled to, for as long as that exists.
func (c *connection) openWorld(login Login, resumed bool) (*runtime.World, error) {
	rt := c.gateway.rt
	if resumed {
		where, err := rt.LocatePlayer(c.ctx, login.User)
		if err != nil {
			return nil, err
		}
		if name := cmp.Or(where.World, where.Last); name != "" && name != login.World {
			if w, err := rt.Open(c.ctx, name, "", runtime.ResumeOnly()); !errors.Is(err, saveload.ErrNotFound) {
				return w, err
			}
		}
	}
	return rt.OpenAsync(c.ctx, login.World, login.URL, login.WorldOptions...)
}
