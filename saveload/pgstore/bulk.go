package pgstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// Erase implements [saveload.Store]. The rows are gone when it returns. Their bytes stay on the server's disks until
// PostgreSQL has vacuumed and overwritten them, and recycled its write-ahead log.
func (s *Store) Erase(ctx context.Context, user string) error {
	if err := headrules.ValidateErase(user); err != nil {
		return err
	}
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	_, err := s.pool.Exec(ctx, s.inSchema(`SELECT @erase_user($1, $2, $3)`), formatVersion, []byte(user), int64(headrules.Bucket(user)))
	if connectionLost(err) {
		s.pool.Reset()
	}
	return s.explain(err)
}

const (
	fillFloorSQL = `INSERT INTO @floors AS f VALUES ($1, $2) ON CONFLICT (bucket) DO UPDATE SET level = greatest(f.level, $2)`
	fillKeySQL   = `
		WITH h AS (
			INSERT INTO @heads (space, owner, name, serial, revision, epoch, history, recent, kept, places)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id
		)
		INSERT INTO @records SELECT id, place, data FROM h, unnest($10::bigint[], $11::bytea[]) AS r (place, data)`
)

// Fill implements [saveload.Store]. Commits wait while it runs.
func (s *Store) Fill(ctx context.Context, entries []saveload.Entry) error {
	if err := headrules.ValidateFill(entries); err != nil {
		return err
	}
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	batch := &pgx.Batch{} // one implicit transaction
	batch.Queue(s.inSchema(`SELECT @begin_write($1, true)`), formatVersion)
	floorSQL, keySQL := s.inSchema(fillFloorSQL), s.inSchema(fillKeySQL)
	for _, e := range entries {
		if e.Floor != nil {
			batch.Queue(floorSQL, int64(e.Floor.Bucket), int64(e.Floor.Level))
		} else if err := checkKey(e.Key); err != nil {
			return err
		} else {
			batch.Queue(keySQL, fillArguments(e)...)
		}
	}
	results := s.pool.SendBatch(ctx, batch)
	defer func() { _ = results.Close() }() // its error is returned below, if there is no earlier one
	for i := range batch.Len() {
		const uniqueViolation = "23505"
		var pgErr *pgconn.PgError
		if _, err := results.Exec(); i > 0 && errors.As(err, &pgErr) && pgErr.Code == uniqueViolation {
			return headrules.Occupied(entries[i-1].Key)
		} else if err != nil {
			return s.explain(err)
		}
	}
	return s.explain(results.Close())
}

func fillArguments(e saveload.Entry) []any {
	recent, kept, places, records := []byte{}, [][]byte{}, []int64{}, [][]byte{}
	for _, id := range e.Head.Recent {
		recent = append(recent, id[:]...)
	}
	for i, info := range e.Head.Kept {
		kept, places = append(kept, encodeInfo(info)), append(places, int64(info.Revision))
		records = append(records, notNull(e.Records[i]))
	}
	return []any{
		int16(e.Key.Space), []byte(e.Key.User), []byte(e.Key.Name),
		int64(e.Head.Serial), int64(e.Head.Revision), int64(e.Head.Epoch), e.Head.History, recent, kept, places, records,
	}
}

// One statement sees one instant, and its rows stream, so memory stays at one key.
const dumpSQL = `
	SELECT bucket, 0::smallint, NULL::bytea, NULL::bytea, NULL::bytea[], level, 0, 0, 0, NULL::bytea, NULL::bytea, NULL::bytea[]
	FROM @floors
	UNION ALL (
		SELECT NULL, space, owner, name, ARRAY(
			SELECT (SELECT data FROM @records WHERE head = id AND place = p.place)
			FROM unnest(places) WITH ORDINALITY AS p (place, n) ORDER BY n
		), ` + headColumns + ` FROM @heads ORDER BY space, owner, name
	)`

// Dump implements [saveload.Store]. It has a connection of its own, and blocks no writer.
func (s *Store) Dump(ctx context.Context, visit func(saveload.Entry) error) error {
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = conn.Close(ctx) }() // nothing was written
	if _, err := conn.Exec(ctx, `SET jit = off; SET enable_seqscan = off; SET statement_timeout = 0`); err != nil {
		return s.explain(err)
	}
	rows, _ := conn.Query(ctx, s.inSchema(dumpSQL)) // closing conn ends it, without reading the rest
	for rows.Next() {
		entry, err := scanEntry(rows)
		if err == nil {
			err = visit(entry)
		}
		if err != nil {
			return err
		}
	}
	return s.explain(rows.Err())
}

func scanEntry(rows pgx.Rows) (e saveload.Entry, err error) {
	var (
		bucket      *uint32
		space       uint8
		owner, name []byte
		row         headRow
	)
	if err := rows.Scan(row.after(&bucket, &space, &owner, &name, &e.Records)...); err != nil {
		return e, fmt.Errorf("%w: %w", saveload.ErrCorrupt, err)
	}
	if bucket != nil {
		return saveload.Entry{Floor: &saveload.Floor{Bucket: *bucket, Level: uint64(row.serial)}}, nil
	}
	e.Key = saveload.Key{Space: saveload.Space(space), Slot: saveload.Slot{User: string(owner), Name: string(name)}}
	e.Head, err = row.head()
	if err != nil {
		return e, fmt.Errorf("%s: %w", e.Key, err)
	}
	for i, info := range e.Head.Kept {
		if i >= len(e.Records) || e.Records[i] == nil {
			return e, fmt.Errorf("%s: %w", e.Key, lostRecord(info.Revision))
		}
	}
	return e, nil
}
