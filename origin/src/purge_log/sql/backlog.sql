SELECT count(*) FROM freshet_log.pending
WHERE NOT pg_visible_in_snapshot(xid, (SELECT snapshot FROM freshet_log.log ORDER BY position DESC LIMIT 1))
