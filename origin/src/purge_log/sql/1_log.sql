-- One row: the name of this history of the log, and the bound that its followers keep.
CREATE TABLE freshet_log.head (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch bigint NOT NULL DEFAULT 0,
    first_position bigint NOT NULL DEFAULT 0,
    -- Where earlier epochs ended, newest first, so that their positions stay usable.
    ended_epochs bigint[] NOT NULL DEFAULT '{}',
    ended_positions bigint[] NOT NULL DEFAULT '{}',
    max_lag_ms integer NOT NULL DEFAULT 1000 CHECK (max_lag_ms BETWEEN 100 AND 3600000)
);
INSERT INTO freshet_log.head DEFAULT VALUES;

-- Names the running server and database. Being unlogged, it is emptied by a crash or a promotion.
CREATE UNLOGGED TABLE freshet_log.sentinel (identity text NOT NULL);

-- Purges that have no position yet, written inside the writer's own transaction.
CREATE TABLE freshet_log.pending (
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    hard text[] NOT NULL,
    soft text[] NOT NULL
);
CREATE INDEX ON freshet_log.pending (xid);
-- Without this, a publication FOR ALL TABLES would forbid cleaning up.
ALTER TABLE freshet_log.pending REPLICA IDENTITY FULL;

CREATE TABLE freshet_log.log (
    position bigint PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    hard text[] NOT NULL,
    soft text[] NOT NULL,
    -- This position covers every transaction that the snapshot sees.
    snapshot pg_snapshot NOT NULL,
    -- A running total, for trimming by size.
    tags_so_far bigint NOT NULL
);

CREATE TABLE freshet_log.watches (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    schema_name name NOT NULL,
    table_name name NOT NULL,
    rules jsonb NOT NULL,
    wide_tags text[] NOT NULL DEFAULT '{}',
    fingerprint text,
    UNIQUE (schema_name, table_name)
);

CREATE VIEW freshet_log.triggers AS
SELECT w.id AS watch_id, t.tgrelid AS table_oid, t.tgenabled AS enabled, t.xmin::text AS revision
FROM freshet_log.watches w
JOIN pg_proc p ON p.proname = ('purge_' || w.id)::name AND p.pronamespace = 'freshet_log'::regnamespace
JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid AND d.classid = 'pg_trigger'::regclass
JOIN pg_trigger t ON t.oid = d.objid;

-- What can be renamed inside a type, and so change how its values read.
CREATE FUNCTION freshet_log.labels(type_oid oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT concat(
            ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
            ARRAY(SELECT attname || freshet_log.labels(atttypid) FROM pg_attribute
                  WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
            CASE WHEN typelem <> 0 OR typbasetype <> 0 THEN freshet_log.labels(greatest(typelem, typbasetype)) END)
        FROM pg_type t WHERE t.oid = type_oid);
END $$;

-- The fingerprint changes with whatever alters rows without firing a trigger: TRUNCATE, a rewrite,
-- a restore, a partition coming or going, a trigger switched off and on. A watch covers the table
-- that has its name and the one that has its trigger, which differ after a rename. This reads the
-- system catalogs only, so a migration's lock cannot stall it.
CREATE VIEW freshet_log.watch_states AS
SELECT w.id, w.schema_name, w.table_name, w.wide_tags, w.fingerprint AS last_fingerprint, state.*
FROM freshet_log.watches w, LATERAL (
    WITH RECURSIVE triggers AS (
        SELECT * FROM freshet_log.triggers WHERE watch_id = w.id
    ), tables (oid) AS (
        SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = w.table_name AND n.nspname = w.schema_name
        UNION SELECT table_oid FROM triggers
        UNION SELECT inhrelid FROM tables JOIN pg_inherits ON inhparent = tables.oid
    )
    SELECT
        md5(coalesce(string_agg(
            (SELECT concat_ws(' ', c.oid, c.relfilenode, c.relnamespace, c.relname, enabled, revision,
                ARRAY(SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = c.oid),
                ARRAY(SELECT concat_ws(' ', attname, atttypid, atttypmod,
                        -- Lower ids are Postgres's own types.
                        CASE WHEN atttypid >= 16384 THEN freshet_log.labels(atttypid) END)
                      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum))
             FROM pg_class c WHERE c.oid = tables.oid),
            ',' ORDER BY tables.oid), '')) AS fingerprint,
        count(*) > 0 AS table_exists,
        count(*) = count(*) FILTER (WHERE enabled = 'A') AS is_covered
    FROM tables LEFT JOIN triggers ON table_oid = tables.oid
) state;

-- Gives one position to everything committed since the last, and returns the head of the log.
-- It is a single autocommit call with a one-row answer, so a frozen caller cannot keep its lock.
CREATE FUNCTION freshet_log.sequence(known_epoch bigint, known_position bigint)
RETURNS TABLE (
    epoch bigint, "position" bigint, first_position bigint,
    ended_epochs bigint[], ended_positions bigint[], max_lag_ms integer
)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
-- A caller that has given up and reconnected must not leave its wait behind for good.
SET lock_timeout = '10s'
-- The pending table is tiny when this is planned and may be huge when it runs.
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
DECLARE
    -- Keeps a position small enough for one feed. More than this purges everything instead.
    max_tags CONSTANT integer := 20000;
    this_database CONSTANT text := concat_ws(' ',
        extract(epoch FROM pg_postmaster_start_time()),
        (SELECT oid FROM pg_database WHERE datname = current_database()),
        'freshet_log.log'::regclass::oid);
    current_head freshet_log.head;
    latest record;
    watch record;
    seen pg_snapshot;
    pending_rows bigint;
    hard_tags text[];
    soft_tags text[];
    size bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('freshet_log.sequence', 0));
    SELECT * INTO STRICT current_head FROM freshet_log.head;
    SELECT position, snapshot, tags_so_far INTO latest FROM freshet_log.log ORDER BY position DESC LIMIT 1;

    IF latest.position IS NULL
        OR (known_epoch = current_head.epoch AND known_position > latest.position)
        OR NOT EXISTS (SELECT FROM freshet_log.sentinel WHERE identity = this_database)
    THEN
        -- Commits may have been lost, or this is a copy: nothing stamped so far can be trusted.
        UPDATE freshet_log.head SET
            ended_epochs = (epoch || ended_epochs)[:8],
            ended_positions = (coalesce(latest.position, 0) || ended_positions)[:8],
            epoch = ('x' || left(md5(gen_random_uuid()::text), 15))::bit(60)::bigint + 1,
            first_position = coalesce(latest.position, 0) + 1
        RETURNING * INTO current_head;
        DELETE FROM freshet_log.sentinel;
        INSERT INTO freshet_log.sentinel VALUES (this_database);
        -- A dump from another server can hold transaction ids that are still to come here.
        DELETE FROM freshet_log.pending WHERE xid >= pg_snapshot_xmax(pg_current_snapshot());
        SELECT pg_current_snapshot(), '{*}', '{}' INTO seen, hard_tags, soft_tags;
    ELSE
        -- What the last snapshot could not see had either not begun or not finished. So a slow
        -- transaction is neither skipped nor waited for, and old rows are never scanned again.
        WITH committed AS (
            SELECT hard, soft FROM freshet_log.pending WHERE xid >= pg_snapshot_xmax(latest.snapshot)
            UNION ALL
            SELECT hard, soft FROM freshet_log.pending WHERE xid = ANY (ARRAY(SELECT pg_snapshot_xip(latest.snapshot)))
            LIMIT max_tags + 1
        )
        SELECT pg_current_snapshot(), (SELECT count(*) FROM committed),
            ARRAY(SELECT DISTINCT unnest(hard) COLLATE "C" FROM committed),
            ARRAY(SELECT DISTINCT unnest(soft) COLLATE "C" FROM committed)
        INTO seen, pending_rows, hard_tags, soft_tags;
    END IF;

    -- A table without its trigger is purged on every call, which keeps the bound until it is mended.
    FOR watch IN SELECT * FROM freshet_log.watch_states LOOP
        IF watch.fingerprint IS DISTINCT FROM watch.last_fingerprint THEN
            UPDATE freshet_log.watches SET fingerprint = watch.fingerprint WHERE id = (
                SELECT id FROM freshet_log.watches WHERE id = watch.id FOR UPDATE SKIP LOCKED);
        ELSIF watch.is_covered THEN
            CONTINUE;
        END IF;
        hard_tags := hard_tags || watch.wide_tags;
    END LOOP;

    -- Long tags count for more, as in `Purge::size`.
    size := cardinality(hard_tags || soft_tags) + octet_length(array_to_string(hard_tags || soft_tags, '')) / 128;
    IF pending_rows > max_tags OR size > max_tags THEN
        SELECT '{*}', '{}', 1 INTO hard_tags, soft_tags, size;
    END IF;
    IF size > 0 THEN
        -- A position that was handed out must survive a crash, and with it every commit before it.
        IF current_setting('synchronous_commit') = 'off' THEN
            PERFORM set_config('synchronous_commit', 'on', true);
        END IF;
        INSERT INTO freshet_log.log (position, hard, soft, snapshot, tags_so_far)
        VALUES (coalesce(latest.position, 0) + 1, hard_tags, soft_tags, seen,
                coalesce(latest.tags_so_far, 0) + size)
        RETURNING position, snapshot, tags_so_far INTO latest;
    END IF;

    RETURN QUERY VALUES (current_head.epoch, latest.position, current_head.first_position,
        current_head.ended_epochs, current_head.ended_positions, current_head.max_lag_ms);
END $$;

-- Purges tags when the calling transaction commits.
CREATE FUNCTION freshet_log.purge(tags text[], soft boolean DEFAULT false) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
    INSERT INTO freshet_log.pending (hard, soft)
    SELECT CASE WHEN purge.soft THEN '{}' ELSE given END, CASE WHEN purge.soft THEN given ELSE '{}' END
    FROM (SELECT ARRAY(SELECT left(tag, 1024) FROM unnest(tags) tag WHERE tag <> '') AS given) cleaned
    WHERE given <> '{}'
$$;

-- Does a bounded share of the housekeeping, and says whether more is left.
CREATE FUNCTION freshet_log.tidy() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms'
AS $$
DECLARE
    batch CONSTANT integer := 50000;
    -- Longer than the default lifetime, and as many tags as an origin node's view holds.
    keep_for CONSTANT interval := '48 hours';
    keep_tags CONSTANT integer := 500000;
    latest freshet_log.log;
    deleted bigint;
    demoted regclass;
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended('freshet_log.tidy', 0)) THEN
        RETURN false;
    END IF;
    SELECT * INTO latest FROM freshet_log.log ORDER BY position DESC LIMIT 1;

    DELETE FROM freshet_log.pending WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM freshet_log.pending WHERE pg_visible_in_snapshot(xid, latest.snapshot) LIMIT batch));
    GET DIAGNOSTICS deleted = ROW_COUNT;

    DELETE FROM freshet_log.log WHERE position < coalesce((
        SELECT position FROM freshet_log.log
        WHERE at > now() - keep_for AND tags_so_far > latest.tags_so_far - keep_tags
        ORDER BY position LIMIT 1), latest.position);

    -- ENABLE TRIGGER, as run by pg_restore, leaves a trigger that logical replication does not fire.
    FOR demoted IN SELECT table_oid FROM freshet_log.triggers WHERE enabled = 'O' LOOP
        BEGIN
            EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER freshet_purge', demoted);
        EXCEPTION WHEN lock_not_available OR insufficient_privilege THEN
            NULL;
        END;
    END LOOP;
    RETURN deleted = batch;
END $$;
