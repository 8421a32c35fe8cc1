package pgstore

import (
	"context"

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
	_, err := s.pool.write(ctx, statement{
		sql:       s.inSchema(`SELECT @erase_user($1, $2, $3)`),
		arguments: []any{formatVersion, []byte(user), int64(headrules.Bucket(user))},
	})
	return s.explain(err)
}

const (
	fillFloorSQL = `INSERT INTO @floors AS f VALUES ($1, $2) ON CONFLICT (bucket) DO UPDATE SET level = greatest(f.level, $2)`
	fillKeySQL   = `
		WITH h AS (
			INSERT INTO @heads (space, owner, name, serial, revision, epoch, history, recent, kept, places)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id
		)
		INSERT INTO @records SELECT id, place, data FROM h, unnest($10::bigint[], $11::bytea[]) AS r (place, data)
		WHERE data IS NOT NULL`
	fillRecordSQL = `INSERT INTO @records SELECT id, $4, $5 FROM @heads WHERE space = $1 AND owner = $2 AND name = $3`
)

// maxInlineBytes bounds the records that go in one statement with their head. The rest of a key's records get a statement
// each, since together they may exceed the gigabyte that an array can hold.
const maxInlineBytes = 1 << 20

// Fill implements [saveload.Store]. Commits wait while it runs.
func (s *Store) Fill(ctx context.Context, entries []saveload.Entry) error {
	if err := headrules.ValidateFill(entries); err != nil {
		return err
	}
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	statements := []statement{{sql: s.inSchema(`SELECT @begin_write($1, true)`), arguments: []any{formatVersion}}}
	floorSQL, keySQL, recordSQL := s.inSchema(fillFloorSQL), s.inSchema(fillKeySQL), s.inSchema(fillRecordSQL)
	var occupied *saveload.Key
	for i := range entries {
		e := &entries[i]
		if e.Floor != nil {
			statements = append(statements, statement{sql: floorSQL, arguments: []any{int64(e.Floor.Bucket), int64(e.Floor.Level)}})
			continue
		}
		if err := checkKey(e.Key); err != nil {
			return err
		}
		inline := inlineRecords(e.Records)
		statements = append(statements, statement{sql: keySQL, arguments: fillArguments(e, inline), failed: func(err error) {
			if hasCode(err, codeUniqueViolation) {
				occupied = &e.Key
			}
		}})
		for n := len(inline); n < len(e.Records); n++ {
			statements = append(statements, statement{sql: recordSQL, arguments: []any{
				int16(e.Key.Space), []byte(e.Key.User), []byte(e.Key.Name), int64(e.Head.Kept[n].Revision), notNull(e.Records[n]),
			}})
		}
	}
	_, err := s.pool.write(ctx, statements...)
	if occupied != nil {
		return headrules.Occupied(*occupied)
	}
	return s.explain(err)
}

// inlineRecords returns as many of the first records as fit in maxInlineBytes.
func inlineRecords(records [][]byte) [][]byte {
	inline, size := [][]byte{}, 0
	for _, record := range records {
		size += len(record)
		if size > maxInlineBytes {
			break
		}
		inline = append(inline, notNull(record))
	}
	return inline
}

func fillArguments(e *saveload.Entry, records [][]byte) []any {
	recent, kept, places := []byte{}, [][]byte{}, []int64{}
	for _, id := range e.Head.Recent {
		recent = append(recent, id[:]...)
	}
	for _, info := range e.Head.Kept {
		kept, places = append(kept, encodeInfo(info)), append(places, int64(info.Revision))
	}
	return []any{
		int16(e.Key.Space), []byte(e.Key.User), []byte(e.Key.Name),
		int64(e.Head.Serial), int64(e.Head.Revision), int64(e.Head.Epoch), e.Head.History, recent, kept, places, records,
	}
}
