package pgstore

import (
	"context"
	_ "embed" // for schema.sql
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"github.com/greenroom/greenroom/saveload"
)

const formatVersion = 1

//go:embed schema.sql
var schemaSQL string

func (s *Store) install(ctx context.Context, schema string, mustExist bool) error {
	var version int
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('greenroom ' || $1, 0))`, schema); err != nil {
			return err
		}
		var hasSchema, hasStore bool
		err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
			EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'format')`, schema).Scan(&hasSchema, &hasStore)
		switch {
		case err != nil || !hasStore && mustExist:
			return err
		case hasStore:
			return tx.QueryRow(ctx, s.inSchema(`SELECT version FROM @format`)).Scan(&version)
		}
		sql := "SET LOCAL search_path = " + s.schema + ", pg_temp;\n" + schemaSQL
		if !hasSchema { // a role may own a schema and have no right to create one
			sql = "CREATE SCHEMA " + s.schema + ";\n" + sql
		}
		version = formatVersion
		_, err = tx.Exec(ctx, sql)
		return err
	})
	switch {
	case err != nil:
		return s.explain(err)
	case version == 0:
		return fmt.Errorf("no store is there: %w", fs.ErrNotExist)
	case version > formatVersion:
		return fmt.Errorf("%w: the store has format %d, and this program knows formats up to %d",
			saveload.ErrTooNew, version, formatVersion)
	}
	return nil
}
