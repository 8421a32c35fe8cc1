package pgstore

import "github.com/jackc/pgx/v5/pgxpool"

// Pool lets the external tests reach the database as the store does.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }
