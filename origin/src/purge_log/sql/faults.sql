SELECT
    format('the purge trigger on %I.%I is missing or disabled, so its tags are not cached', schema_name, table_name) AS problem,
    format('run `ALTER TABLE %I.%I ENABLE ALWAYS TRIGGER freshet_purge`, or `freshet watch` on the table again',
        schema_name, table_name) AS fix
FROM freshet_log.watch_states WHERE NOT is_covered
UNION ALL
SELECT
    format('%s, so writes to it purge all of %s', fault, array_to_string(wide_tags, ', ')),
    'run `freshet unwatch`, then `freshet watch` with the new columns'
FROM freshet_log.watches w
JOIN freshet_log.triggers t ON t.watch_id = w.id
JOIN pg_class c ON c.oid = t.table_oid AND NOT c.relispartition
CROSS JOIN freshet_log.rule_faults(c.oid::regclass, w.rules) AS fault
UNION ALL
SELECT
    format('%I.%I has been renamed to %s, so a table swapped in under that name would go unwatched',
        schema_name, table_name, c.oid::regclass),
    format('run `freshet watch` on %s again', c.oid::regclass)
FROM freshet_log.watches w
JOIN freshet_log.triggers t ON t.watch_id = w.id
JOIN pg_class c ON c.oid = t.table_oid AND NOT c.relispartition
WHERE freshet_log.named_table(w) IS NULL
