package pgstore

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/greenroom/greenroom/saveload"
)

// The server's error codes that the store acts on.
const (
	codeUniqueViolation = "23505"
	codeReadOnly        = "25006"
	codeNoPrivilege     = "42501"
)

var (
	errReadOnly = errors.New("the server takes no writes, so it may lack the newest saves " +
		"(to read from such a server on purpose, add target_session_attrs=read-only to the URL)")
	errNotReplicated = errors.New("the wait for a synchronous standby was cancelled, so the write is on the primary alone, " +
		"and a failover would lose it")
)

func hasCode(err error, code string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == code
}

// rolledBack reports whether the server answered with an error and went on, so that the statement surely had no
// effect. An error about the connection, of class 08, may come from a pooler, which cannot know that.
func rolledBack(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.SeverityUnlocalized == "ERROR" && !strings.HasPrefix(pgErr.Code, "08")
}

// parameterRefused reports whether a server or PgBouncer turned a connection down for a parameter of the URL.
func parameterRefused(err error) bool {
	var pgErr *pgconn.PgError
	if !errors.As(err, new(*pgconn.ConnectError)) || !errors.As(err, &pgErr) {
		return false
	}
	const unknownSetting, badValue, fixedSetting, badSyntax = "42704", "22023", "55P02", "42601"
	return slices.Contains([]string{unknownSetting, badValue, fixedSetting, badSyntax}, pgErr.Code) ||
		strings.HasPrefix(pgErr.Message, "unsupported startup parameter")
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
	if parameterRefused(err) {
		meaning = saveload.ErrInvalid
	}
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
