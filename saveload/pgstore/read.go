package pgstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// read runs a query. If that must be done again, it first calls forget, to drop the rows that came.
func (s *Store) read(ctx context.Context, query statement, forget func()) error {
	if s.closed.Load() {
		return saveload.ErrStoreClosed
	}
	return s.explain(s.pool.read(ctx, query, forget))
}

const headsSQL = `
	SELECT coalesce(serial, level, 0), coalesce(revision, level, 0), coalesce(epoch, level, 0),
		coalesce(history, 0), holder, recent, kept
	FROM unnest($1::smallint[], $2::bytea[], $3::bytea[], $4::bigint[]) WITH ORDINALITY AS k (space, owner, name, bucket, n)
	LEFT JOIN LATERAL (SELECT * FROM @heads WHERE space = k.space AND owner = k.owner AND name = k.name LIMIT 1) h ON true
	LEFT JOIN LATERAL (SELECT level FROM @floors WHERE h.id IS NULL AND bucket = k.bucket LIMIT 1) f ON true
	ORDER BY n`

// Heads implements [saveload.Store], in one round trip.
func (s *Store) Heads(ctx context.Context, keys []saveload.Key) (heads []saveload.Head, _ error) {
	var c keyColumns
	for _, key := range keys {
		c.add(key)
	}
	var (
		row    headRow
		damage error
	)
	heads = make([]saveload.Head, 0, len(keys))
	query := statement{sql: s.sql.heads, arguments: []any{c.spaces, c.owners, c.names, c.buckets}, into: row.after()}
	query.eachRow = func() error {
		head, err := row.head()
		if err != nil {
			damage = fmt.Errorf("%s: %w", keys[len(heads)], err)
		}
		heads = append(heads, head)
		return nil
	}
	err := s.read(ctx, query, func() { heads, damage = heads[:0], nil })
	if err = errors.Join(err, damage); err != nil {
		return nil, err
	}
	return heads, nil
}

const loadSQL = `
	SELECT revision - age, kept[age + 1], (SELECT data FROM @records WHERE head = id AND place = places[age + 1])
	FROM @heads, LATERAL (SELECT revision - coalesce(nullif($4::bigint, 0), revision) AS age) a
	WHERE space = $1 AND owner = $2 AND name = $3 AND $4 >= 0 AND age >= 0 AND age < cardinality(kept)`

// Load implements [saveload.Store].
func (s *Store) Load(ctx context.Context, key saveload.Key, revision uint64) (saveload.Record, error) {
	var (
		found      int64
		info, data []byte
	)
	err := s.read(ctx, statement{
		sql:       s.sql.load,
		arguments: []any{int16(key.Space), []byte(key.User), []byte(key.Name), int64(revision)},
		into:      []any{&found, &info, &data},
	}, func() { found = 0 })
	switch {
	case err != nil:
		return saveload.Record{}, err
	case found == 0:
		return saveload.Record{}, saveload.ErrNotFound
	case data == nil:
		return saveload.Record{}, lostRecord(uint64(found))
	}
	record := saveload.Record{Data: data}
	record.Info, err = decodeInfo(info, uint64(found))
	return record, err
}

const (
	listSQL = `SELECT owner, name, ` + headColumns + ` FROM @heads
		WHERE space = $1 AND cardinality(kept) > 0 AND substr(name, 1, length($4::bytea)) = $4 AND %s
		ORDER BY space, owner, name LIMIT $5`
	ofAllUsers = `(owner, name) >= ($2, $3)`
	ofOneUser  = `owner = $2 AND name >= $3 AND name < $6`
)

// List implements [saveload.Store].
func (s *Store) List(ctx context.Context, space saveload.Space, q saveload.Query) (list []saveload.Listing, _ error) {
	if err := headrules.ValidateQuery(space, q); err != nil {
		return nil, err
	}
	start := headrules.Start(space, q)
	scope, args := ofAllUsers, []any{int16(space), []byte(start.User), []byte(start.Name), []byte(q.Prefix), q.Limit}
	if !q.AllUsers {
		if start.User != q.User {
			return nil, nil
		}
		scope, args = ofOneUser, append(args, pastPrefix(q.Prefix))
	}
	var (
		owner, name []byte
		row         headRow
	)
	query := statement{sql: s.inSchema(fmt.Sprintf(listSQL, scope)), arguments: args, into: row.after(&owner, &name)}
	query.eachRow = func() error {
		listing := saveload.Listing{Slot: saveload.Slot{User: string(owner), Name: string(name)}}
		var head saveload.Head
		head, listing.Err = row.head()
		if listing.Err == nil {
			listing.Info, listing.Holder = head.Kept[0], head.Holder
		}
		list = append(list, listing)
		return nil
	}
	if err := s.read(ctx, query, func() { list = nil }); err != nil {
		return nil, err
	}
	return list, nil
}

// pastPrefix returns bytes that sort after every name that has the prefix and fits in a key.
func pastPrefix(prefix string) []byte {
	past := []byte(prefix)
	for len(past) <= maxKeyBytes {
		past = append(past, 0xff)
	}
	return past
}
