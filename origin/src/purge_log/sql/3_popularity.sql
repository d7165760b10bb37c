-- What is read most, so that a cold cache knows what to fill first. Losing it costs only misses.
CREATE TABLE freshet_log.popularity (
    -- A path and query.
    target text COLLATE "C" PRIMARY KEY,
    -- An estimate, as of `counted_at`.
    reads double precision NOT NULL,
    counted_at timestamptz NOT NULL
);

-- What a count is worth now: half as much for every six hours. Decaying on read spares rewriting
-- the table, and the limit on the exponent avoids an underflow error.
CREATE FUNCTION freshet_log.heat(reads double precision, counted_at timestamptz)
RETURNS double precision LANGUAGE sql STABLE
RETURN reads * power(0.5::float8, least(greatest(date_part('epoch', now() - counted_at), 0) / 21600, 100));

-- Adds one node's counts, and forgets the coldest targets beyond the table's limit.
CREATE FUNCTION freshet_log.count_reads(targets text[], counts bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $$
DECLARE
    max_targets CONSTANT integer := 50000;
BEGIN
    -- Nodes count the same targets in different orders, and would deadlock.
    PERFORM pg_advisory_xact_lock(hashtextextended('freshet_log.count_reads', 0));

    INSERT INTO freshet_log.popularity AS known
    SELECT target, reads, now() FROM unnest(targets, counts) AS counted (target, reads)
    ON CONFLICT (target) DO UPDATE
    SET reads = freshet_log.heat(known.reads, known.counted_at) + excluded.reads, counted_at = now();

    DELETE FROM freshet_log.popularity WHERE target = ANY (ARRAY(
        SELECT target FROM freshet_log.popularity ORDER BY freshet_log.heat(reads, counted_at)
        LIMIT greatest((SELECT count(*) FROM freshet_log.popularity) - max_targets, 0)));
END $$;
