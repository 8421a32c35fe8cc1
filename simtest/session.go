package simtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// Session is one client's connection to a world, which it makes again after a crash, a kick or a timeout. [Retry] sends commands
// through it. Only one client may use it at a time.
type Session struct {
	// Timeout bounds one attempt, from connecting to the reply. Default: 10 s.
	Timeout time.Duration
	// Attempts bounds how often a command is sent. The pause between two doubles from 10 ms to 5 s. Default: 50.
	Attempts int

	sim         *Sim
	user, world string
	servers     []*Server // the first is the one to try next
	sender      runtime.Sender
}

// Session returns a session of a user in a world, or with an empty user one of the host. It connects when it is first used. After
// each failure it tries the next of the servers, of which there must be at least one.
func (s *Sim) Session(user, world string, servers ...*Server) *Session {
	if len(servers) == 0 {
		panic("simtest: a Session needs at least one server")
	}
	return &Session{Timeout: 10 * time.Second, Attempts: 50, sim: s, user: user, world: world, servers: slices.Clone(servers)}
}

// MoveTo makes the session join another world before its next command. That is the client's own choice, unlike world.Travel.
func (c *Session) MoveTo(world string) { c.world, c.sender = world, nil }

// NewKey returns a key that no other command of the run has, so that a command which is sent again runs once. For a user it is a
// runtime.Receipt, which follows them from world to world. For the host it is a runtime.IdempotencyKey.
func (c *Session) NewKey() runtime.AskOption {
	key := fmt.Sprint("key ", c.sim.keys.Add(1))
	if c.user == "" {
		return runtime.IdempotencyKey(key)
	}
	return runtime.Receipt(key)
}

// Retry is runtime.Ask for a client that does not give up. It connects if need be, and sends the command until the handler has
// answered, or until the runtime refuses it for a reason that will not pass. So the command may run more than once, unless it has
// a key such as [Session.NewKey].
//
// If an attempt may have run and the last one has not, the error matches runtime.ErrOutcomeUnknown and not runtime.ErrNotRun.
func Retry[R, C any](c *Session, command C, options ...runtime.AskOption) (reply R, err error) {
	mayHaveRun := false
	for attempt, pause := 1, 10*time.Millisecond; ; attempt, pause = attempt+1, min(2*pause, 5*time.Second) {
		ctx, cancel := c.sim.WithTimeout(c.sim.ctx, c.Timeout)
		if err = c.connect(ctx); err == nil {
			reply, err = runtime.Ask[R](ctx, c.sender, command, options...)
		}
		cancel()
		mayHaveRun = mayHaveRun || errors.Is(err, runtime.ErrOutcomeUnknown)
		if !mayPass(err) || attempt >= c.Attempts {
			break
		}
		c.sim.Logf("will try again: %v", err)
		c.sender, c.servers = nil, append(c.servers[1:], c.servers[0])
		c.sim.Sleep(pause)
	}
	if mayHaveRun && errors.Is(err, runtime.ErrNotRun) {
		err = fmt.Errorf("%w: an attempt may have run, and the last was %s", runtime.ErrOutcomeUnknown, err.Error())
	}
	return reply, err
}

// connect returns an error that matches runtime.ErrNotRun, since no command has been sent.
func (c *Session) connect(ctx context.Context) error {
	if c.sender != nil {
		return nil
	}
	w, err := c.servers[0].Runtime().OpenAsync(ctx, c.world, "")
	if err != nil {
		return worlderr.NotRun(err)
	}
	var sender runtime.Sender = w
	if err = w.Wait(ctx); err == nil && c.user != "" {
		sender, err = w.Join(ctx, c.user)
	}
	if err == nil {
		c.sender = sender
		return nil
	}
	if status, _ := w.Status(ctx); status.State == runtime.Failed {
		_ = w.Close(ctx) // a world that has given up runs again only if it is opened anew; the next attempt shows whether it does
	}
	return worlderr.NotRun(err)
}

// mayPass reports whether an error is the runtime's, and one that another attempt may not meet.
func mayPass(err error) bool {
	lasting := []error{runtime.ErrUnknownCommand, runtime.ErrNotGranted, runtime.ErrRefused, runtime.ErrReplyLost, saveload.ErrInvalid}
	return (errors.Is(err, runtime.ErrNotRun) || errors.Is(err, runtime.ErrOutcomeUnknown)) &&
		!slices.ContainsFunc(lasting, func(reason error) bool { return errors.Is(err, reason) })
}
