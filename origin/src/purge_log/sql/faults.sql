SELECT format(
    'the purge trigger on %1$I.%2$I is missing or disabled, so its tags are not cached; '
    'enable it, or run `freshet watch` on the table again', schema_name, table_name)
FROM freshet_log.watch_states WHERE NOT is_covered
UNION ALL
SELECT format(
    '%s, so writes to it purge all of %s; run `freshet unwatch`, then `freshet watch` with the new columns',
    fault, array_to_string(wide_tags, ', '))
FROM freshet_log.watches w
JOIN freshet_log.triggers t ON t.watch_id = w.id
JOIN pg_class c ON c.oid = t.table_oid AND NOT c.relispartition
CROSS JOIN freshet_log.rule_faults(c.oid::regclass, w.rules) AS fault
