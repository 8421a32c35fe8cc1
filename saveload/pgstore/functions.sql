-- The functions that write to a store. This runs in one transaction, with the store's schema as the search path.
--
-- No function holds its schema's name, since the schema may be renamed and another store may take the name. Each has a last
-- parameter, home, which callers leave out. The server keeps its default as a reference to the table, which follows a
-- rename, a dump and a restore. A function first makes that table's schema its search path, until it returns.

-- begin_write fences a program that a newer one has overtaken, and takes the lock that lets erasing and filling run
-- alone. It makes the commit durable even on a server that is set not to.
CREATE FUNCTION begin_write(known_format integer, alone boolean, home regclass DEFAULT 'heads') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', relnamespace::regnamespace || ', pg_temp', true) FROM pg_class WHERE oid = home;
    IF alone THEN
        LOCK floors IN EXCLUSIVE MODE;
    ELSE
        LOCK floors IN ROW SHARE MODE;
    END IF;
    IF (SELECT version FROM format) > known_format THEN
        RAISE 'the store''s format has changed' USING ERRCODE = 'GR001';
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
END $$;

-- commit_writes takes an array for each field of a write. The writes come in waves, which end at wave_ends; no wave
-- has a key twice, so each is decided and applied as a set. For each write it returns whether its transaction was
-- applied, the head afterwards, and a claim's record. The records
-- come end to end in datas, which spares both sides a copy of each. Kinds: 0 put, 1 delete, 2 claim, 3 touch.
CREATE FUNCTION commit_writes(
    known_format integer, wave_ends integer[], txns integer[], ids bytea[],
    spaces smallint[], owners bytea[], names bytea[], buckets bigint[],
    kinds smallint[], expects bigint[], epochs bigint[], forces boolean[], releases boolean[],
    holders bytea[], histories bigint[], infos bytea[], data_starts integer[], datas bytea,
    home regclass DEFAULT 'heads'
) RETURNS TABLE (
    n integer, applied boolean, claimed bytea,
    serial bigint, revision bigint, epoch bigint, history bigint, holder bytea, recent bytea, kept bytea[]
)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off SET work_mem = '32MB'
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
#variable_conflict use_column
DECLARE
    lo integer := 1;
    hi integer;
    inserted bigint[];
BEGIN
    PERFORM set_config('search_path', relnamespace::regnamespace || ', pg_temp', true) FROM pg_class WHERE oid = home;
    PERFORM begin_write(known_format, false);

    -- Every key is locked before any is read, in one order for all callers, so there are no deadlocks.
    WITH new_rows AS (
        INSERT INTO heads (space, owner, name, serial, revision, epoch, blank)
        SELECT k.space, k.owner, k.name, coalesce(f.level, 0), coalesce(f.level, 0), coalesce(f.level, 0), true
        FROM (SELECT DISTINCT * FROM unnest(spaces, owners, names, buckets) AS u (space, owner, name, bucket)) k
        LEFT JOIN floors f USING (bucket)
        ORDER BY 1, 2, 3
        ON CONFLICT (space, owner, name) DO UPDATE SET blank = false WHERE false
        RETURNING id
    ) SELECT array_agg(id) INTO inserted FROM new_rows;

    FOREACH hi IN ARRAY wave_ends LOOP
        RETURN QUERY
        WITH judged AS MATERIALIZED (
            SELECT (lo + w.i - 1)::integer AS n, h.version, h.id, h.serial, h.revision, h.epoch, h.history, h.holder, h.recent,
                h.kept, h.places, w.write_id, w.kind, w.info, w.new_holder,
                w.claim <> 0 AND w.release AS releasing,
                w.claim = 0 AND w.kind <> 2 AND h.holder <> '' AS voiding,
                coalesce(nullif(w.new_history, 0), h.history) AS next_history,
                least(coalesce(nullif(w.new_history, 0), nullif(h.history, 0), 2), cardinality(h.kept) + 1)::integer AS keep,
                bool_and(h.serial = w.expect AND CASE
                    WHEN w.claim <> 0 THEN h.holder <> '' AND h.epoch = w.claim
                    ELSE h.holder = '' OR w.kind = 2 OR w.force
                END) OVER (PARTITION BY w.txn) AS allowed
            FROM unnest(txns[lo:hi], ids[lo:hi], spaces[lo:hi], owners[lo:hi], names[lo:hi], kinds[lo:hi],
                expects[lo:hi], epochs[lo:hi], forces[lo:hi], releases[lo:hi], holders[lo:hi], histories[lo:hi], infos[lo:hi])
                WITH ORDINALITY AS w (txn, write_id, space, owner, name, kind, expect, claim, force, release, new_holder, new_history, info, i)
            CROSS JOIN LATERAL (
                SELECT ctid AS version, * FROM heads h WHERE h.space = w.space AND h.owner = w.owner AND h.name = w.name LIMIT 1
            ) h
        ), changed AS (
            UPDATE heads h SET
                blank    = false,
                serial   = j.serial + 1,
                revision = j.revision + (j.kind <= 1)::integer,
                epoch    = j.epoch + (j.kind = 2 OR j.voiding)::integer,
                history  = CASE j.kind WHEN 0 THEN j.next_history ELSE j.history END,
                holder   = CASE WHEN j.releasing OR j.voiding THEN '' WHEN j.kind = 2 THEN j.new_holder ELSE j.holder END,
                recent   = j.write_id || substr(j.recent, 1, 48),
                kept     = CASE j.kind WHEN 0 THEN j.info || j.kept[:j.keep - 1] WHEN 1 THEN '{}' ELSE j.kept END,
                places   = CASE j.kind WHEN 0 THEN coalesce(j.places[j.keep], j.revision + 1) || j.places[:j.keep - 1]
                                       WHEN 1 THEN '{}' ELSE j.places END
            FROM judged j WHERE j.allowed AND h.ctid = j.version
            RETURNING j.n, j.kind, h.id, h.serial, h.revision, h.epoch, h.history, h.holder, h.recent, h.kept, h.places
        ), written AS (
            INSERT INTO records (head, place, data)
            SELECT id, coalesce(places[keep], revision + 1), substr(datas, data_starts[n] + 1, data_starts[n + 1] - data_starts[n])
            FROM judged WHERE allowed AND kind = 0
            ON CONFLICT (head, place) DO UPDATE SET data = excluded.data
        ), dropped AS (
            DELETE FROM records r USING judged j
            WHERE j.allowed AND (j.kind = 1 OR j.kind = 0 AND cardinality(j.places) > j.keep)
                AND r.head = j.id AND (j.kind = 1 OR r.place = ANY (j.places[j.keep + 1:]))
        )
        SELECT o.n, o.applied,
            CASE o.kind WHEN 2 THEN (SELECT data FROM records WHERE head = o.id AND place = o.places[1]) END,
            o.serial, o.revision, o.epoch, o.history, o.holder, o.recent, o.kept
        FROM (
            SELECT true AS applied, * FROM changed
            UNION ALL
            SELECT false, n, kind, id, serial, revision, epoch, history, holder, recent, kept, places FROM judged WHERE NOT allowed
        ) o;
        lo := hi + 1;
    END LOOP;

    IF inserted IS NOT NULL THEN
        DELETE FROM heads WHERE id = ANY (inserted) AND blank;
    END IF;
END $$;

-- commit_puts is the common case of commit_writes, with less work: each transaction is one put to a key that has
-- a head, and drops no more than the revision that it replaces. The keys differ, and come in the order in which
-- commit_writes locks them. It returns a row for each put that it applied, and leaves the others to commit_writes.
-- The lateral joins leave the planner no other order, however small the tables were when it planned.
CREATE FUNCTION commit_puts(
    known_format integer, ids bytea[], spaces smallint[], owners bytea[], names bytea[],
    expects bigint[], epochs bigint[], histories bigint[], infos bytea[], data_starts integer[], datas bytea,
    home regclass DEFAULT 'heads'
) RETURNS TABLE (
    n integer, applied boolean, claimed bytea,
    serial bigint, revision bigint, epoch bigint, history bigint, holder bytea, recent bytea, kept bytea[]
)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off SET work_mem = '32MB'
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
#variable_conflict use_column
BEGIN
    PERFORM set_config('search_path', relnamespace::regnamespace || ', pg_temp', true) FROM pg_class WHERE oid = home;
    PERFORM begin_write(known_format, false);
    RETURN QUERY
    WITH changed AS (
        UPDATE heads h SET
            serial   = h.serial + 1,
            revision = h.revision + 1,
            recent   = w.write_id || substr(h.recent, 1, 48),
            kept     = w.info || h.kept[:f.keep - 1],
            places   = coalesce(h.places[f.keep], h.revision + 1) || h.places[:f.keep - 1]
        FROM unnest(ids, spaces, owners, names, expects, epochs, histories, infos)
            WITH ORDINALITY AS w (write_id, space, owner, name, expect, claim, new_history, info, i)
        CROSS JOIN LATERAL (
            SELECT ctid AS version, least(coalesce(nullif(history, 0), 2), cardinality(places) + 1)::integer AS keep
            FROM heads WHERE space = w.space AND owner = w.owner AND name = w.name LIMIT 1
        ) f
        WHERE h.ctid = f.version AND h.serial = w.expect AND w.new_history IN (0, h.history) AND cardinality(h.places) <= f.keep
            AND CASE w.claim WHEN 0 THEN h.holder = '' ELSE h.holder <> '' AND h.epoch = w.claim END
        RETURNING w.i::integer AS n, h.id, h.places[1] AS place, h.serial, h.revision, h.epoch, h.history, h.holder, h.recent, h.kept
    ), replaced AS (
        UPDATE records r SET data = substr(datas, data_starts[c.n] + 1, data_starts[c.n + 1] - data_starts[c.n])
        FROM changed c CROSS JOIN LATERAL (SELECT ctid AS version FROM records WHERE head = c.id AND place = c.place LIMIT 1) f
        WHERE r.ctid = f.version
        RETURNING c.n
    ), added AS (
        INSERT INTO records (head, place, data)
        SELECT id, place, substr(datas, data_starts[n] + 1, data_starts[n + 1] - data_starts[n])
        FROM changed WHERE n NOT IN (SELECT n FROM replaced)
    )
    SELECT n, true, NULL::bytea, serial, revision, epoch, history, holder, recent, kept FROM changed;
END $$;

CREATE FUNCTION erase_user(known_format integer, erased bytea, its_bucket bigint, home regclass DEFAULT 'heads') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', relnamespace::regnamespace || ', pg_temp', true) FROM pg_class WHERE oid = home;
    PERFORM begin_write(known_format, true);
    -- A repeated erasure may find nothing to delete, although no standby has the first one yet. A row's lock goes into the
    -- server's log, and so makes this commit wait for the standbys too.
    PERFORM FROM format FOR SHARE;
    WITH gone AS (
        DELETE FROM heads WHERE space IN (0, 1, 2) AND owner = erased RETURNING id, greatest(serial, revision, epoch) AS highest
    ), gone_records AS (
        DELETE FROM records WHERE head = ANY (ARRAY(SELECT id FROM gone))
    )
    INSERT INTO floors SELECT its_bucket, max(highest) + 1 FROM gone HAVING count(*) > 0
    ON CONFLICT (bucket) DO UPDATE SET level = greatest(floors.level + 1, excluded.level);
END $$;
