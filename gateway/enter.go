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
	w, err := c.openWorld(login, s, resumed)
	if err != nil {
		return err
	}
	g.experiences.follow(c, w)
	c.onGone(func() { g.experiences.forget(c) })
	player, events, err := w.JoinAndSubscribe(c.ctx, login.User, login.JoinOptions...)
	if err != nil {
		return err
	}
	seat := &seat{conn: c, player: player, session: s}
	c.onGone(seat.drop)
	c.onGone(events.Close)
	if !resumed {
		seat.session.earlierWorld = c.markLastWorld(login.User)
	}
	return seat.start(events)
}

// markLastWorld follows the join, because the world that had the player before has saved their profile by then. If the profile
// cannot be read, the player still plays, and the session has no mark.
func (c *connection) markLastWorld(user string) string {
	where, err := c.gateway.rt.LocatePlayer(c.ctx, user)
	if err != nil {
		c.gateway.log.Debug("a player's last world could not be read", "user", user, "error", err)
	}
	if where.Last == "" {
		return ""
	}
	return nameMark(where.Last)
}

// openWorld takes a resumed session to the world that its player has traveled to, for as long as that exists.
func (c *connection) openWorld(login Login, s session, resumed bool) (*runtime.World, error) {
	rt := c.gateway.rt
	if resumed {
		name, err := c.locate(login, s)
		if err != nil {
			return nil, err
		}
		if name != "" && name != login.World {
			if w, err := rt.Open(c.ctx, name, "", runtime.ResumeOnly()); !errors.Is(err, saveload.ErrNotFound) {
				return w, err
			}
		}
	}
	return rt.OpenAsync(c.ctx, login.World, login.URL, login.WorldOptions...)
}

// locate returns the world in which a resumed session left off, or nothing if it is for Login to say.
//
// A profile never names an ephemeral world as its last. After a login to one, it still names the world from before the session,
// where the session must not go. A login to a stored world replaces that name, so if the name is there again, the player has
// traveled back.
func (c *connection) locate(login Login, s session) (string, error) {
	rt := c.gateway.rt
	where, err := rt.LocatePlayer(c.ctx, login.User)
	if err != nil || where.World != "" || nameMark(where.Last) != s.earlierWorld {
		return cmp.Or(where.World, where.Last), err
	}
	_, err = rt.Revisions(c.ctx, login.World)
	if errors.Is(err, saveload.ErrNotFound) {
		return "", nil
	}
	return where.Last, err
}
