package pgstore

import (
	"context"
	_ "embed" // for the SQL files
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"github.com/greenroom/greenroom/saveload"
)

const formatVersion = 1

var (
	//go:embed schema.sql
	schemaSQL string
	//go:embed functions.sql
	functionsSQL string
)

// installation is what Open finds in a schema, or leaves there.
type installation struct {
	version int // 0 if there is no store
	// misdirected says that the store's functions write to another schema, and could not be replaced.
	misdirected bool
}

func (s *Store) install(ctx context.Context, schema string, mustExist bool) error {
	var found installation
	_, err := s.pool.use(ctx, func(conn *pgx.Conn, _ *session) error {
		return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) (err error) {
			found, err = s.installIn(ctx, tx, schema, mustExist)
			return err
		})
	})
	switch {
	case err != nil:
		return s.explain(err)
	case found.version == 0:
		return fmt.Errorf("no store is there: %w", fs.ErrNotExist)
	case found.version > formatVersion:
		return fmt.Errorf("%w: the store has format %d, and this program knows formats up to %d",
			saveload.ErrTooNew, found.version, formatVersion)
	case found.misdirected:
		return fmt.Errorf("the schema has been renamed, and its functions still write to the old name; "+
			"open it once as their owner, on the server that takes writes, to have them replaced: %w", fs.ErrPermission)
	}
	return nil
}

func (s *Store) installIn(ctx context.Context, tx pgx.Tx, schema string, mustExist bool) (found installation, err error) {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('greenroom ' || $1, 0))`, schema); err != nil {
		return found, err
	}
	if _, err := tx.Exec(ctx, "SET LOCAL search_path = "+s.schema+", pg_temp"); err != nil {
		return found, err
	}
	var hasSchema, hasStore bool
	err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'format')`, schema).Scan(&hasSchema, &hasStore)
	switch {
	case err != nil || !hasStore && mustExist:
		return found, err
	case hasStore:
		err = tx.QueryRow(ctx, s.inSchema(`SELECT version FROM @format`)).Scan(&found.version)
		if err == nil && found.version == formatVersion {
			found.misdirected, err = replaceFrozenFunctions(ctx, tx, schema)
		}
		return found, err
	}
	sql := schemaSQL + functionsSQL
	if !hasSchema { // a role may own a schema and have no right to create one
		sql = "CREATE SCHEMA " + s.schema + ";\n" + sql
	}
	_, err = tx.Exec(ctx, sql)
	return installation{version: formatVersion}, err
}
