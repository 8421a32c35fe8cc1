package pgstore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// pingAfter is how long a connection may lie unused before it must prove that it still works.
	pingAfter          = time.Second
	defaultPingTimeout = 2 * time.Second
)

// pool runs transactions on the server that takes writes.
//
// Its connections share their fate: a restart, a failover or a firewall that forgets them ends them all. So when one turns out
// to be dead, silent or read-only, the pool drops them all, and does not let each fail a call of its own.
type pool struct {
	conns       *pgxpool.Pool
	pingTimeout time.Duration
}

func newPool(ctx context.Context, config *pgxpool.Config) (*pool, error) {
	startSessions(config.ConnConfig)
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // acquire does it
	conns, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return &pool{conns: conns, pingTimeout: cmp.Or(config.PingTimeout, defaultPingTimeout)}, err
}

func (p *pool) close() { p.conns.Close() }

// connectApart returns a connection that is not the pool's. The caller closes it.
func (p *pool) connectApart(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, p.conns.Config().ConnConfig)
}

// read runs a query, and once more on a fresh connection if the first had died or become read-only. Before the second attempt it
// calls forget.
func (p *pool) read(ctx context.Context, query statement, forget func()) error {
	attempt := func(conn *pgx.Conn, s *session) error {
		return s.query(ctx, conn, query)
	}
	sent, err := p.use(ctx, attempt)
	if sent && wrongConnection(err) {
		forget()
		_, err = p.use(ctx, attempt)
	}
	return err
}

// write runs statements as one transaction, and once more on a fresh connection if the server has become read-only. If sent is
// false, it surely wrote nothing.
func (p *pool) write(ctx context.Context, statements ...statement) (sent bool, err error) {
	attempt := func(conn *pgx.Conn, s *session) error { return s.transact(ctx, conn, statements...) }
	sent, err = p.use(ctx, attempt)
	if hasCode(err, codeReadOnly) {
		return p.use(ctx, attempt)
	}
	return sent, err
}

// use lends a connection to work. called is false if there was none to be had.
func (p *pool) use(ctx context.Context, work func(*pgx.Conn, *session) error) (called bool, err error) {
	conn, err := p.acquire(ctx)
	if err != nil {
		return false, err
	}
	defer release(conn)
	err = work(conn.Conn(), sessionOf(conn.Conn().PgConn()))
	if wrongConnection(err) {
		p.conns.Reset()
	}
	return true, err
}

// wrongConnection reports whether an error shows that its connection has died, or leads to a server that takes no writes. A
// caller who gives up shows neither. If that was for silence, the other connections have lain unused, and acquire tests them.
func wrongConnection(err error) bool {
	switch {
	case err == nil, errors.Is(err, errNotReplicated), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return false
	case rolledBack(err):
		return hasCode(err, codeReadOnly)
	}
	return true
}

func (p *pool) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	conn, err := p.conns.Acquire(ctx)
	if err != nil || time.Since(sessionOf(conn.Conn().PgConn()).lastUsed) < pingAfter {
		return conn, err
	}
	pinging, cancel := context.WithTimeout(ctx, p.pingTimeout)
	defer cancel()
	if conn.Ping(pinging) == nil {
		return conn, nil
	}
	p.conns.Reset()
	release(conn)
	return p.conns.Acquire(ctx)
}

// release gives a connection back. One that was cut off in the middle of a call gives up its place at once, because pgx goes on
// for up to 15 seconds with cancelling the call and waiting for the server to hang up.
func release(conn *pgxpool.Conn) {
	if conn.Conn().IsClosed() {
		conn.Hijack()
		return
	}
	sessionOf(conn.Conn().PgConn()).lastUsed = time.Now()
	conn.Release()
}
