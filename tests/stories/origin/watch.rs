//! `freshet watch`: any table, however it is written to or migrated.

mod surroundings;

use freshet_tests::*;

/// Runs SQL, and checks the tags that the log then has for it. A soft one starts with `~`.
#[track_caller]
fn purges(stack: &Stack, sql: &str, expected: &[&str]) {
    let sequence = || stack.psql("SELECT position FROM freshet_log.sequence(0, 0)");
    let before = sequence();
    stack.psql(sql);
    sequence();
    let tags = format!(
        "SELECT unnest(hard) FROM freshet_log.log WHERE position > {before}
         UNION SELECT '~' || unnest(soft) FROM freshet_log.log WHERE position > {before} ORDER BY 1"
    );
    assert_eq!(stack.psql(&tags).lines().collect::<Vec<_>>(), expected, "{sql}");
}

fn articles() -> Stack {
    let stack = Stack::empty();
    stack.psql(
        "CREATE TABLE articles (id int PRIMARY KEY, author_id int, title text, views int, extra json);
         INSERT INTO articles VALUES (1, 10, 'a', 0, '{}'), (2, NULL, 'b', 0, '{}')",
    );
    stack.freshet(&["watch", "articles", "--tag", "article:{id}", "--soft-columns", "views"]);
    stack.freshet(&[
        "watch",
        "articles",
        "--tag",
        "author:{author_id}",
        "--tag",
        "articles",
        "--columns",
        "title",
    ]);
    stack
}

const WIDE: &[&str] = &["article:*", "articles", "author:*"];

#[test]
fn rules_choose_columns_softness_and_both_spellings() {
    let stack = articles();
    purges(
        &stack,
        "UPDATE articles SET title = 'c' WHERE id = 1",
        &["article:1", "articles", "author:10"],
    );
    purges(
        &stack,
        "UPDATE articles SET author_id = 11 WHERE id = 1",
        &["article:1", "author:10", "author:11"],
    );
    purges(&stack, "UPDATE articles SET extra = '[]' WHERE id = 1", &["article:1"]);
    purges(&stack, "UPDATE articles SET views = 1 WHERE id = 1", &["~article:1"]);
    purges(&stack, "UPDATE articles SET views = 2, extra = NULL WHERE id = 1", &["article:1"]);
    purges(&stack, "UPDATE articles SET title = title", &[]);
    purges(&stack, "BEGIN; DELETE FROM articles; ROLLBACK", &[]);
    purges(&stack, "DELETE FROM articles WHERE id = 2", &["article:2", "articles"]);
    let upsert = "INSERT INTO articles (id, views) VALUES (1, 9), (3, 0) ON CONFLICT (id) DO UPDATE SET views = 9";
    purges(&stack, upsert, &["article:3", "articles", "~article:1"]);
    purges(
        &stack,
        "SET session_replication_role = replica; DELETE FROM articles WHERE id = 3",
        &["article:3", "articles"],
    );
    purges(&stack, "INSERT INTO articles (id) SELECT generate_series(10, 6000)", WIDE);
    purges(&stack, "TRUNCATE articles", WIDE);
}

#[test]
fn a_migration_breaks_no_write_and_stops_no_purge() {
    let stack = articles();
    let write = "UPDATE articles SET extra = to_json(random()) WHERE id = 1";
    for migration in [
        "ALTER TABLE articles ALTER title TYPE text USING upper(title)",
        "ALTER TABLE articles ALTER id TYPE bigint",
        "ALTER TABLE articles ADD summary text DEFAULT 'new'",
        "ALTER TABLE articles DISABLE TRIGGER USER; UPDATE articles SET title = 'x'; ALTER TABLE articles ENABLE ALWAYS TRIGGER freshet_purge",
        "ALTER TABLE articles RENAME TO posts; ALTER TABLE posts RENAME TO articles; CLUSTER articles USING articles_pkey",
    ] {
        purges(&stack, migration, WIDE);
        purges(&stack, write, &["article:1"]);
    }
    for migration in
        ["ALTER TABLE articles RENAME title TO headline", "ALTER TABLE articles DROP author_id"]
    {
        purges(&stack, migration, WIDE);
        purges(&stack, write, WIDE);
    }
    // A table swapped in under the name has no trigger, so its tags are purged without end.
    purges(
        &stack,
        "CREATE TABLE copy (LIKE articles); ALTER TABLE articles RENAME TO old; ALTER TABLE copy RENAME TO articles",
        WIDE,
    );
    purges(&stack, "SELECT", WIDE);
}

#[tokio::test]
async fn a_table_without_its_trigger_is_reported_and_one_merely_enabled_is_mended() {
    let stack = articles();
    let log = stack.origin();
    stack.psql("ALTER TABLE articles DISABLE TRIGGER ALL");
    eventually("the origin reports it", async || {
        log.log().contains("trigger on public.articles is missing or disabled")
    })
    .await;
    stack.psql(
        "ALTER TABLE articles ENABLE TRIGGER ALL; ALTER TABLE articles RENAME title TO headline",
    );
    eventually("the trigger is mended", async || {
        stack.psql("SELECT enabled FROM freshet_log.triggers") == "A"
    })
    .await;
    eventually("the origin reports the column", async || {
        log.log().contains("articles has no column title")
    })
    .await;
}

#[test]
fn schemas_quoted_names_composite_keys_partitions_and_cascades() {
    let stack = Stack::empty();
    stack.psql(
        r#"CREATE SCHEMA "My Shop"; SET search_path = "My Shop";
           CREATE TABLE shops (id uuid PRIMARY KEY);
           CREATE TABLE "Stock 'Levels'" (shop uuid REFERENCES shops ON DELETE CASCADE, "Item %s" text, day date) PARTITION BY LIST ("Item %s");
           CREATE TABLE first PARTITION OF "Stock 'Levels'" FOR VALUES IN ('São ''x''');
           INSERT INTO shops VALUES ('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11')"#,
    );
    let table = r#""My Shop"."Stock 'Levels'""#;
    let printed =
        stack.freshet(&["watch", table, "--tag", r"st\ock:{shop}:{Item %s}:{day}", "--print"]);
    stack.freshet(&["migrate"]);
    stack.psql(&printed);

    let tag =
        |item: &str| format!(r"st\ock:a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11:{item}:2027-01-02");
    let insert = |into: &str, item: &str| {
        format!(
            r#"SET datestyle = german; INSERT INTO {into} SELECT id, '{item}', '2027-01-02' FROM "My Shop".shops"#
        )
    };
    purges(&stack, &insert(table, "São ''x''"), &[&tag("São 'x'")]);
    purges(&stack, &format!("CREATE TABLE second PARTITION OF {table} DEFAULT"), &[r"st\ock:*"]);
    assert!(stack.freshet_fails(&["unwatch", "second"]).contains("is a partition"));
    purges(&stack, &insert("second", "b"), &[&tag("b")]);
    purges(&stack, r#"TRUNCATE "My Shop".first"#, &[r"st\ock:*"]);
    purges(&stack, r#"DELETE FROM "My Shop".shops"#, &[&tag("b")]);
    purges(&stack, "DROP TABLE second", &[r"st\ock:*"]);
    purges(&stack, "SELECT", &[]);
}

#[test]
fn keywords_as_names_null_tags_and_enums_inside_other_types() {
    let stack = Stack::empty();
    stack.psql(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE tone AS ENUM ('low'); CREATE DOMAIN pitch AS tone;
         CREATE TYPE voice AS (pitches pitch[]);
         CREATE TABLE events (by int, begin int, moods mood[], voice voice); INSERT INTO events VALUES (1, 0)",
    );
    stack.freshet(&["watch", "events", "--tag", "event:{by}", "--soft-columns", "begin"]);
    purges(&stack, "UPDATE events SET begin = 1", &["~event:1"]);
    purges(&stack, "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", &["event:*"]);
    purges(&stack, "ALTER TYPE tone RENAME VALUE 'low' TO 'deep'", &["event:*"]);

    let pending = || stack.psql("SELECT count(*) FROM freshet_log.pending");
    let before = pending();
    stack.psql("INSERT INTO events VALUES (NULL); SELECT freshet_log.purge('{}')");
    assert_eq!(pending(), before);
}

#[test]
fn what_is_done_to_a_table_that_was_swapped_out_leaves_the_live_one_watched() {
    let swap = |to: &str| format!("ALTER TABLE notes RENAME TO {to}; CREATE TABLE notes (id int)");
    let stack = Stack::empty();
    stack.psql("CREATE TABLE notes (id int)");
    stack.freshet(&["watch", "notes", "--tag", "note:{id}"]);

    stack.psql(&swap("archive"));
    stack.freshet(&["watch", "archive", "--tag", "archived:{id}"]);
    purges(&stack, "INSERT INTO archive VALUES (1)", &["archived:1", "note:*"]);

    stack.freshet(&["watch", "notes", "--tag", "note:{id}"]);
    stack.psql(&swap("old"));
    stack.freshet(&["watch", "notes", "--tag", "note:{id}"]);
    stack.freshet(&["unwatch", "old"]);
    purges(&stack, "INSERT INTO notes VALUES (2); INSERT INTO old VALUES (3)", &["note:2"]);

    // One that was watched before it was swapped in brings its rules along.
    stack.psql("DROP TABLE notes; ALTER TABLE archive RENAME TO notes");
    stack.freshet(&["watch", "notes", "--tag", "note:{id}"]);
    purges(&stack, "INSERT INTO notes VALUES (4)", &["archived:4", "note:4"]);

    stack.psql("ALTER TABLE notes RENAME TO memos");
    stack.freshet_fails(&["doctor", "--redis-url="]);
    stack.freshet(&["watch", "memos", "--tag", "note:{id}"]);
    stack.freshet(&["doctor", "--redis-url="]);
}

#[tokio::test]
async fn no_superuser_is_needed_and_writers_need_no_rights_on_the_log() {
    let stack = Stack::empty();
    stack.psql(
        "CREATE ROLE owner LOGIN PASSWORD 'password-for-tests'; CREATE ROLE app; GRANT CREATE ON DATABASE shop TO owner;
         CREATE TABLE notes (id text); ALTER TABLE notes OWNER TO owner; GRANT INSERT ON notes TO app",
    );
    let as_owner = stack.database_url().replace("//freshet:", "//owner:");
    stack.freshet(&["watch", "notes", "--tag", "note:{id}", "--database-url", &as_owner]);
    purges(&stack, "SET ROLE app; INSERT INTO notes VALUES ('a')", &["note:a"]);

    let log = stack.origin_with(&[("DATABASE_URL", &as_owner), ("REDIS_URL", "")]);
    assert!(log.get("/_freshet/log").bearer(EDGE_TOKEN).await.text().contains("note:a"));
    assert!(
        stack
            .session()
            .await
            .try_run("SET ROLE app; SELECT freshet_log.purge('{*}')")
            .await
            .is_err()
    );
}

#[tokio::test]
async fn rows_that_arrive_by_logical_replication_purge() {
    let (mut publisher, subscriber) = (Stack::empty(), articles());
    publisher.postgres.spec.settings.push("wal_level=logical".into());
    publisher.postgres.restart();
    publisher.psql(
        "CREATE TABLE articles (id int PRIMARY KEY); CREATE PUBLICATION everything FOR ALL TABLES",
    );
    let source = publisher.database_url();
    subscriber.psql(&format!("CREATE SUBSCRIPTION copy CONNECTION '{source}' PUBLICATION everything WITH (copy_data = false)"));

    publisher.psql("INSERT INTO articles VALUES (42)");
    eventually("the row purges", async || {
        subscriber.psql("SELECT hard FROM freshet_log.pending").contains("article:42")
    })
    .await;
}

#[tokio::test]
async fn watching_refuses_what_cannot_work_and_leaves_nothing_when_removed() {
    let stack = articles();
    stack.psql("CREATE VIEW titles AS SELECT title FROM articles");
    for (table, tag, complaint) in [
        ("nothing", "a", "does not exist"),
        ("titles", "a", "is not a table"),
        ("articles", "a:{slug}", "has no column slug"),
        ("articles", "a:{extra}", "cannot be part of a tag"),
        ("articles", "a:{id", "braces must come in pairs"),
        ("articles; DROP TABLE articles", "a", "invalid name"),
    ] {
        assert!(
            stack.freshet_fails(&["watch", table, "--tag", tag]).contains(complaint),
            "{table} {tag}"
        );
    }
    let mut busy = stack.session().await;
    busy.run("BEGIN; UPDATE articles SET views = 5").await;
    assert!(
        stack
            .freshet_fails(&["watch", "articles", "--tag", "more"])
            .contains("nothing was changed")
    );
    busy.run("ROLLBACK").await;

    stack.freshet(&["unwatch", "articles"]);
    purges(&stack, "UPDATE articles SET title = 'x'", &[]);
    assert!(stack.freshet_fails(&["unwatch", "articles"]).contains("not watched"));
    stack.freshet(&["watch", "articles", "--tag", "again"]);
    stack.freshet(&["uninstall"]);
    let leftovers = "SELECT (SELECT count(*) FROM pg_trigger) + (SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'freshet%')";
    assert_eq!(
        (
            stack.psql(leftovers),
            stack.psql("UPDATE articles SET views = 1 RETURNING 1").lines().count()
        ),
        ("0".to_owned(), 2)
    );
}
