package pgstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/greenroom/greenroom/saveload"
)

// rolledBack reports whether the server answered with an error and went on, so that the statement surely had no
// effect.
func rolledBack(err error) bool {
	var pgErr *pgconn.PgError
	return errors.As(err, &pgErr) && pgErr.SeverityUnlocalized == "ERROR"
}

// connectionLost is false when the caller gave up, which says nothing about the other connections.
func connectionLost(err error) bool {
	return err != nil && !rolledBack(err) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded)
}

// explain says what a failure of the server or of the connection means to a caller.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	meaning := saveload.ErrUnavailable
	var pgErr *pgconn.PgError
	if errors.As(err, &pgErr) {
		switch pgErr.Code {
		case "53100":
			meaning = saveload.ErrFull
		case "54000":
			meaning = saveload.ErrTooLarge
		case "XX001", "XX002":
			meaning = saveload.ErrCorrupt
		case "GR001":
			meaning = saveload.ErrTooNew
		}
	}
	return fmt.Errorf("%w: %w", meaning, err)
}

// read runs a query, and once more on fresh connections if the first had died, as they all do in a restart.
func (s *Store) read(query func() error) error {
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	err := query()
	var unreachable *pgconn.ConnectError
	if connectionLost(err) && !errors.As(err, &unreachable) {
		s.pool.Reset()
		err = query()
	}
	return s.explain(err)
}
