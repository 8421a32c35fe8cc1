// Package pgstore is a [saveload.Store] in PostgreSQL 13 or later, which many processes can share.
//
// Waiting saves share one round trip and are decided in the database, so claims and revisions hold between processes. A
// connection that is lost during a commit gives the outcome Unknown, which the runtime resolves by sending the write
// again. The store reconnects by itself, and never repeats a password in an error.
package pgstore

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/greenroom/greenroom/saveload"
)

// Options adjusts [Open]. The zero value opens or creates a store in the schema that the URL names.
type Options struct {
	// Schema is the PostgreSQL schema that holds the store's tables. The default is the URL's parameter "schema",
	// or else "greenroom".
	Schema string
	// MustExist makes Open fail with [io/fs.ErrNotExist], and create nothing, unless the schema holds a store.
	MustExist bool
	// Scratch opens an empty store in a new schema, whose name starts with "greenroom_scratch_", and makes Close
	// drop it. It cannot be combined with the other options, and overrides the URL's schema.
	Scratch bool
}

// Store is a pool of connections to a store in PostgreSQL.
type Store struct {
	pool    *pool
	schema  string // quoted for SQL
	scratch bool
	closed  atomic.Bool
	sql     struct{ commit, puts, heads, load string }
}

var _ saveload.Store = (*Store)(nil)

// Open connects to a postgres:// URL and creates the store's tables if need be, also when several processes start
// at once. A store of a newer format is refused with [saveload.ErrTooNew] and left as it is.
//
// The URL takes libpq's parameters and environment variables, and pgxpool's, such as pool_max_conns (default 16). One
// that cannot be honoured is refused by name, with [saveload.ErrInvalid]. Of the hosts that the URL lists, the store uses
// the one that takes writes, unless target_session_attrs asks for another. A host may be a pooler such as PgBouncer.
func Open(ctx context.Context, url string, opts Options) (*Store, error) {
	config, schema, err := configure(url, opts)
	if err != nil {
		return nil, fmt.Errorf("opening the PostgreSQL store: %w: %w", saveload.ErrInvalid, err)
	}
	s := &Store{schema: pgx.Identifier{schema}.Sanitize(), scratch: opts.Scratch}
	s.sql.commit, s.sql.puts = s.inSchema(commitSQL), s.inSchema(putsSQL)
	s.sql.heads, s.sql.load = s.inSchema(headsSQL), s.inSchema(loadSQL)
	s.pool, err = newPool(ctx, config)
	if err == nil {
		if err = s.install(ctx, schema, opts.MustExist); err == nil {
			return s, nil
		}
		s.pool.close()
	}
	return nil, fmt.Errorf("opening the PostgreSQL store in schema %s: %w", s.schema, err)
}

// inSchema puts the store's schema before each name that starts with @.
func (s *Store) inSchema(sql string) string { return strings.ReplaceAll(sql, "@", s.schema+".") }

// Close waits for running calls and closes the connections. It drops a scratch store. It does not wait for
// [Store.Dump], which has a connection of its own.
func (s *Store) Close() (err error) {
	if s.closed.Swap(true) {
		return nil
	}
	defer s.pool.close()
	if s.scratch {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if _, err := s.pool.write(ctx, statement{sql: "DROP SCHEMA " + s.schema + " CASCADE"}); err != nil {
			return fmt.Errorf("dropping the scratch schema %s: %w", s.schema, err)
		}
	}
	return nil
}
