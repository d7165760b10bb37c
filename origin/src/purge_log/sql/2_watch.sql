-- Turns declared rules into triggers. A watch's rules are a JSON object keyed by tag template:
--   {"article:{id}": {"parts": [{"text": "article:"}, {"field": "id"}], "wide": "article:*",
--                     "columns": ["title"], "soft_columns": ["views"]}}
-- An empty "columns" means every column but the soft ones. A rule marked "reserved" is Freshet's own.

CREATE FUNCTION freshet_log.names(list jsonb) RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT jsonb_array_elements_text(list));

CREATE FUNCTION freshet_log.tag_columns(rule jsonb) RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN freshet_log.names(jsonb_path_query_array(rule, '$.parts[*].field'));

-- A column of OLD, NEW or another record. `%I` would leave PL/pgSQL's own keywords unquoted.
CREATE FUNCTION freshet_log.field_sql(side text, name text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('%s."%s"', side, replace(name, '"', '""'));

-- The expression for a rule's tag on OLD or NEW, which is NULL if a column is. Values are spelled
-- as in JSON, which no session setting changes.
CREATE FUNCTION freshet_log.tag_sql(rule jsonb, side text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (
    SELECT format('left(%s, 1024)', string_agg(
        CASE WHEN part ? 'text' THEN quote_literal(part ->> 'text')
             ELSE format('(to_jsonb(%s) #>> ''{}'')', freshet_log.field_sql(side, part ->> 'field')) END,
        ' || ' ORDER BY place))
    FROM jsonb_array_elements(rule -> 'parts') WITH ORDINALITY AS parts (part, place));

-- The condition that one of these columns changed. It compares bytes, so it works on types that
-- have no equality, and sees 1.0 become 1.00.
CREATE FUNCTION freshet_log.changed_sql(columns text[]) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (
    SELECT format('record_image_ne(ROW(%s), ROW(%s))',
        string_agg(freshet_log.field_sql('OLD', name), ', '), string_agg(freshet_log.field_sql('NEW', name), ', '))
    FROM (SELECT DISTINCT unnest(columns) AS name) names);

-- The statements that add one rule's tags to the trigger's `hard` or `soft`.
CREATE FUNCTION freshet_log.rule_sql(rule jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    hard_columns text[] := freshet_log.names(rule -> 'columns');
    soft_columns text[] := freshet_log.names(rule -> 'soft_columns');
    setup text := '';
    changed text;
BEGIN
    IF hard_columns <> '{}' THEN
        changed := freshet_log.changed_sql(hard_columns || freshet_log.tag_columns(rule));
    ELSIF soft_columns <> '{}' THEN
        SELECT 'masked := NEW; ' || coalesce(string_agg(
            format('%s := %s; ', freshet_log.field_sql('masked', name), freshet_log.field_sql('OLD', name)), ''), '') INTO setup
        FROM unnest(soft_columns) name WHERE name <> ALL (freshet_log.tag_columns(rule));
        setup := format('IF TG_OP = ''UPDATE'' THEN %s ELSE masked := coalesce(NEW, OLD); END IF; ', setup);
        changed := 'record_image_ne(OLD, masked)';
    ELSE
        changed := 'record_image_ne(OLD, NEW)';
    END IF;
    RETURN format('%sIF TG_OP <> ''UPDATE'' OR %s THEN hard := hard || ARRAY[%s, %s]; %sEND IF;',
        setup, changed, freshet_log.tag_sql(rule, 'OLD'), freshet_log.tag_sql(rule, 'NEW'),
        CASE WHEN soft_columns <> '{}' THEN
            format('ELSIF %s THEN soft := soft || %s; ', freshet_log.changed_sql(soft_columns), freshet_log.tag_sql(rule, 'NEW'))
        END);
END $$;

-- The statements for all of a watch's rules. Rules with a column filter share one outer test, so
-- that a change to none of their columns costs a single comparison.
CREATE FUNCTION freshet_log.rules_sql(rules jsonb) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (
    WITH each_rule AS (
        SELECT freshet_log.rule_sql(rule) AS statements, rule -> 'columns' <> '[]' AS is_filtered,
            freshet_log.names(rule -> 'columns') || freshet_log.names(rule -> 'soft_columns') || freshet_log.tag_columns(rule) AS columns
        FROM jsonb_each(rules) AS declared (template, rule)
    )
    SELECT concat_ws(E'\n',
        string_agg(statements, E'\n') FILTER (WHERE NOT is_filtered),
        'IF TG_OP <> ''UPDATE'' OR '
            || freshet_log.changed_sql(ARRAY(SELECT unnest(columns) FROM each_rule WHERE is_filtered))
            || E' THEN\n' || string_agg(statements, E'\n') FILTER (WHERE is_filtered) || E'\nEND IF;')
    FROM each_rule);

-- What keeps these rules from working on this table as it is now.
CREATE FUNCTION freshet_log.rule_faults(target regclass, rules jsonb) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT DISTINCT fault FROM jsonb_each(rules) AS declared (template, rule)
    CROSS JOIN unnest(
        freshet_log.tag_columns(rule) || freshet_log.names(rule -> 'columns') || freshet_log.names(rule -> 'soft_columns')) AS name
    LEFT JOIN pg_attribute a ON attrelid = target AND attname = name AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_type t ON t.oid = atttypid
    CROSS JOIN LATERAL (SELECT CASE
        WHEN attname IS NULL THEN format('%s has no column %I', target, name)
        WHEN attgenerated = 'v' THEN format('column %I is virtual, so a trigger cannot see it', name)
        WHEN name = ANY (freshet_log.tag_columns(rule)) AND typcategory NOT IN ('S', 'E', 'B', 'I')
            AND coalesce(nullif(typbasetype, 0), t.oid)::regtype <> ALL ('{int2,int4,int8,numeric,uuid,date}'::regtype[])
        THEN format('column %I cannot be part of a tag: %s has more than one spelling', name, atttypid::regtype)
    END AS fault) faults
    WHERE fault IS NOT NULL
$$;

-- The table that now has a watch's name, if any.
CREATE FUNCTION freshet_log.named_table(watch freshet_log.watches) RETURNS oid LANGUAGE sql STABLE
RETURN (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE (nspname, relname) = (watch.schema_name, watch.table_name));

-- The watches that a table brought with it through a rename, from names that nothing has taken.
CREATE FUNCTION freshet_log.former_watches(target regclass) RETURNS SETOF freshet_log.watches LANGUAGE sql STABLE AS $$
    SELECT * FROM freshet_log.watches w
    WHERE freshet_log.named_table(w) IS NULL AND id IN (SELECT watch_id FROM freshet_log.triggers WHERE table_oid = target)
$$;

-- A watch belongs to the table that has its name, and follows a rename only while none does.
CREATE FUNCTION freshet_log.watch_id(target regclass) RETURNS integer LANGUAGE sql STABLE
RETURN coalesce(
    (SELECT id FROM freshet_log.watches w WHERE freshet_log.named_table(w) = target),
    (SELECT id FROM freshet_log.former_watches(target)));

-- Adds rules to a table's watch, replacing those with the same template, and installs its trigger.
-- The lock timeout keeps the table's writers from queueing behind this.
CREATE FUNCTION freshet_log.watch(target regclass, new_rules jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s'
AS $$
DECLARE
    -- A transaction that changes more rows than this purges the wide tags instead.
    max_rows CONSTANT integer := 5000;
    relation record;
    watch freshet_log.watches;
    former freshet_log.watches;
    fault text;
    counter text;
BEGIN
    SELECT nspname, relname, relkind, relispartition,
        relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = target) AS has_heirs
    INTO relation FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = target;
    SELECT * INTO watch FROM freshet_log.watches WHERE id = freshet_log.watch_id(target);
    FOR former IN SELECT * FROM freshet_log.former_watches(target) WHERE id <> watch.id LOOP
        watch.rules := former.rules || watch.rules;
        PERFORM freshet_log.unwatch(former.id);
    END LOOP;
    fault := CASE
        WHEN relation.relkind NOT IN ('r', 'p') THEN format('%s is not a table; watch the tables behind it', target)
        WHEN relation.nspname = 'freshet_log' THEN 'Freshet cannot watch its own tables'
        WHEN relation.relispartition THEN format('%s is a partition; watch %s', target, pg_partition_root(target))
        WHEN relation.has_heirs THEN format('other tables inherit from %s, and would not fire its trigger', target)
        WHEN EXISTS (SELECT FROM jsonb_each(new_rules) WHERE watch.rules -> key @> '{"reserved": true}' AND NOT value @> '{"reserved": true}')
            THEN 'that would replace one of the catalogue''s own rules; choose another tag'
        ELSE (SELECT string_agg(one, '; ') FROM freshet_log.rule_faults(target, coalesce(watch.rules, '{}') || new_rules) one)
    END;
    IF fault IS NOT NULL THEN
        RAISE EXCEPTION '%', fault USING ERRCODE = 'invalid_parameter_value';
    END IF;

    IF watch.id IS NULL THEN
        INSERT INTO freshet_log.watches (schema_name, table_name, rules)
        VALUES (relation.nspname, relation.relname, '{}') RETURNING * INTO watch;
    END IF;
    watch.rules := watch.rules || new_rules;
    watch.wide_tags := ARRAY(SELECT DISTINCT rule ->> 'wide' FROM jsonb_each(watch.rules) AS declared (template, rule));
    UPDATE freshet_log.watches
    SET schema_name = relation.nspname, table_name = relation.relname, rules = watch.rules, wide_tags = watch.wide_tags
    WHERE id = watch.id;
    counter := 'freshet.rows_' || watch.id;

    -- Columns are named only inside the body, so the trigger never blocks a migration, and one
    -- that breaks a rule falls to the handler instead of failing the write.
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION freshet_log.%I() RETURNS trigger
         LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS %L',
        'purge_' || watch.id, format($body$
DECLARE
    hard text[] := '{}';
    soft text[] := '{}';
    masked record;
BEGIN
    IF current_setting(%1$L)::integer > %2$s THEN
        hard := %3$L;
    ELSE
        BEGIN
%4$s
        EXCEPTION WHEN OTHERS THEN
            hard := %3$L;
        END;
    END IF;
    hard := array_remove(hard, NULL);
    soft := array_remove(soft, NULL);
    IF hard <> '{}' OR soft <> '{}' THEN
        INSERT INTO freshet_log.pending (hard, soft) VALUES (hard, soft);
    END IF;
    RETURN NULL;
END $body$, counter, max_rows, watch.wide_tags, freshet_log.rules_sql(watch.rules)));

    -- A row trigger also fires for logical replication and on every partition. Its condition counts
    -- the transaction's rows, and lets the rest of a huge one through without queueing a call.
    EXECUTE format(
        'CREATE OR REPLACE TRIGGER freshet_purge AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW
         WHEN (set_config(%2$L, (coalesce(nullif(current_setting(%2$L, true), ''''), ''0'')::integer + 1)::text, true)::integer <= %3$s)
         EXECUTE FUNCTION freshet_log.%4$I()',
        target, counter, max_rows + 1, 'purge_' || watch.id);
    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER freshet_purge', target);
END $$;

-- Removes a watch and its trigger, and purges its tags one last time.
CREATE FUNCTION freshet_log.unwatch(watch_id integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' SET client_min_messages = warning
AS $$
DECLARE
    last_tags text[];
BEGIN
    DELETE FROM freshet_log.watches WHERE id = watch_id RETURNING wide_tags INTO last_tags;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'that table is not watched' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    EXECUTE format('DROP FUNCTION IF EXISTS freshet_log.%I() CASCADE', 'purge_' || watch_id);
    PERFORM freshet_log.purge(last_tags);
END $$;

-- The same for a table as SQL spells it, which may have been dropped, renamed or swapped out.
CREATE FUNCTION freshet_log.unwatch_table(name text) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '1s'
AS $$
DECLARE
    target regclass := to_regclass(name);
    found_id integer := coalesce(freshet_log.watch_id(target), (
        SELECT id FROM freshet_log.watches
        WHERE ARRAY[schema_name, table_name]::text[] IN (parse_ident(name), current_schema()::text || parse_ident(name))
            AND target IS NULL));
BEGIN
    IF pg_partition_root(target) <> target THEN
        RAISE EXCEPTION '% is a partition; unwatch %', target, pg_partition_root(target)
            USING ERRCODE = 'invalid_parameter_value';
    ELSIF found_id IS NULL AND target IN (SELECT table_oid FROM freshet_log.triggers) THEN
        -- The watch stays with the table that took this one's name.
        EXECUTE format('DROP TRIGGER freshet_purge ON %s', target);
    ELSE
        PERFORM freshet_log.unwatch(found_id);
    END IF;
END $$;
