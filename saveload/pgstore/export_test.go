package pgstore

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Pool lets the external tests reach the database as the store does.
func (s *Store) Pool() *pgxpool.Pool { return s.pool.conns }

// MarkUsed makes the store trust one of its connections without a ping, as under load.
func MarkUsed(conn *pgx.Conn) { sessionOf(conn.PgConn()).lastUsed = time.Now() }
