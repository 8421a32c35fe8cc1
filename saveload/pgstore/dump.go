package pgstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/greenroom/greenroom/saveload"
)

// A dump takes as long as its visitor does, so the limits on time are lifted.
const beginDumpSQL = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; SET LOCAL enable_seqscan = off;
	SET LOCAL statement_timeout = 0; SET LOCAL tcp_user_timeout TO DEFAULT`

// One statement sees one instant, and its rows stream, so memory stays at one key. Each record has a row, since a key's
// records together may exceed the gigabyte that a row can hold. A key with no value has one row too.
const dumpSQL = `
	SELECT bucket, 0::smallint, NULL::bytea, NULL::bytea, 1::bigint AS n, NULL::bytea,
		level, 0, 0, 0, NULL::bytea, NULL::bytea, NULL::bytea[]
	FROM @floors
	UNION ALL (
		SELECT NULL, space, owner, name, coalesce(p.n, 1), (SELECT data FROM @records WHERE head = id AND place = p.place),
			serial, revision, epoch, history, holder, recent, CASE p.n WHEN 1 THEN kept END
		FROM @heads LEFT JOIN LATERAL unnest(places) WITH ORDINALITY AS p (place, n) ON true
		ORDER BY space, owner, name, p.n
	)`

// Dump implements [saveload.Store]. It has a connection of its own, and blocks no writer.
func (s *Store) Dump(ctx context.Context, visit func(saveload.Entry) error) error {
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	conn, err := s.pool.connectApart(ctx)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = conn.Close(ctx) }() // nothing was written
	if _, err := conn.Exec(ctx, beginDumpSQL); err != nil {
		return s.explain(err)
	}
	rows, _ := conn.Query(ctx, s.inSchema(dumpSQL)) // closing conn ends it, without reading the rest
	for rows.Next() {
		entry, err := scanEntry(rows)
		if errors.Is(err, errRowsEnded) {
			break
		}
		if err == nil {
			err = visit(entry)
		}
		if err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return s.explain(err)
	}
	_, _ = conn.Exec(ctx, "COMMIT") // this only lets a pooler keep its connection to the server
	return nil
}

// dumpRow receives a row of dumpSQL.
type dumpRow struct {
	bucket      *uint32
	space       uint8
	owner, name []byte
	number      int // among its key's rows, from 1
	record      []byte
	headRow
}

func (r *dumpRow) scan(rows pgx.Rows) error {
	if err := rows.Scan(r.after(&r.bucket, &r.space, &r.owner, &r.name, &r.number, &r.record)...); err != nil {
		return fmt.Errorf("%w: %w", saveload.ErrCorrupt, err)
	}
	return nil
}

// errRowsEnded means that the query failed between two rows of a key, which says nothing about the key.
var errRowsEnded = errors.New("the rows ended early")

// scanEntry reads the present row, and the further rows of its key.
func scanEntry(rows pgx.Rows) (e saveload.Entry, err error) {
	var row dumpRow
	if err := row.scan(rows); err != nil {
		return e, err
	}
	if row.bucket != nil {
		return saveload.Entry{Floor: &saveload.Floor{Bucket: *row.bucket, Level: uint64(row.serial)}}, nil
	}
	e.Key = saveload.Key{Space: saveload.Space(row.space), Slot: saveload.Slot{User: string(row.owner), Name: string(row.name)}}
	e.Head, err = row.head()
	if row.number != 1 { // the key before this row has more places than revisions
		err = errDamagedHead
	}
	if err != nil {
		return e, fmt.Errorf("%s: %w", e.Key, err)
	}
	for i, info := range e.Head.Kept {
		if i > 0 && rows.Next() {
			if err := row.scan(rows); err != nil {
				return e, err
			}
		}
		if rows.Err() != nil {
			return e, errRowsEnded
		}
		if row.number != i+1 || row.record == nil {
			return e, fmt.Errorf("%s: %w", e.Key, lostRecord(info.Revision))
		}
		e.Records = append(e.Records, row.record)
	}
	return e, nil
}
