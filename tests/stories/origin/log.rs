//! Every commit purges, whatever happens to the database or to those who follow it.

use freshet_tests::*;
use serde_json::json;
use xtask::process::{Process, Signal, accepts_connections, free_port, send};
use xtask::shell::{CommandExt, command};

#[tokio::test]
async fn a_commit_purges_even_if_the_origin_dies_before_it_hears_of_it() {
    let stack = Stack::with_products(2);
    let link = Proxy::to(stack.postgres.spec.port);
    let mut origin = stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(link.port))]);
    origin.warm("/products/1").await;
    eventually("Redis has the old price", async || stack.redis_entries().len() == 1).await;

    let committed = link.hold("COMMIT\0");
    let write = tokio::spawn(origin.patch(1, json!({ "price": 111 })).try_send());
    let _committed = committed.await;
    origin.crash();
    assert!(write.await.unwrap().is_err());

    origin.start();
    assert_eq!(origin.product(1).await.price(), 111);
}

#[tokio::test]
async fn a_slow_transaction_is_neither_waited_for_nor_skipped() {
    let stack = Stack::with_products(3);
    let origin = stack.origin();
    concurrently(1, (1..=3).map(|id| origin.product(id))).await;
    let (mut slow, mut undone) = (stack.session().await, stack.session().await);
    slow.run("BEGIN; SAVEPOINT inner_part; UPDATE products SET price = 111 WHERE id = 1").await;
    undone.run("BEGIN; UPDATE products SET price = 333 WHERE id = 3").await;

    stack.psql("UPDATE products SET price = 222 WHERE id = 2");
    past_the_bound().await;
    assert_eq!(origin.product(2).await.price(), 222);
    assert!(origin.product(1).await.is_fresh_hit());

    slow.run("COMMIT").await;
    undone.run("ROLLBACK").await;
    past_the_bound().await;
    assert_eq!(origin.product(1).await.price(), 111);
    assert!(origin.product(3).await.is_fresh_hit());
}

#[tokio::test]
async fn a_node_that_is_cut_off_stops_claiming_freshness_and_then_converges() {
    let stack = Stack::with_products(1);
    let link = Proxy::to(stack.postgres.spec.port);
    let origin = stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(link.port))]);
    origin.warm("/products/1").await;
    let end_the_session = || {
        drop(stack.psql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'freshet'"))
    };
    let faults: [&dyn Fn(); 4] =
        [&end_the_session, &|| link.cut(), &|| link.silence_open_connections(), &|| link.silence()];

    for (price, fault) in (1..).zip(faults) {
        fault();
        stack.psql(&format!("UPDATE products SET price = {price}"));
        past_the_bound().await;
        let during = origin.product(1).await;
        assert!(during.price() == price || during.outcome() == "stale unverified", "{during:?}");
        link.restore();
        assert_eq!(origin.warm("/products/1").await.price(), price);
    }
}

#[tokio::test]
async fn staging_as_a_copy_of_production_can_share_its_redis() {
    let stack = Stack::with_products(1);
    stack.freshet(&["purge", "--all"]);
    stack.postgres.spec.psql("postgres", "CREATE DATABASE staging TEMPLATE shop").unwrap();
    stack.psql("UPDATE products SET price = 111");
    stack.postgres.spec.psql("staging", "UPDATE products SET price = 222").unwrap();
    let redis_only = ("FRESHET_MEMORY_MB", "0");
    let production = stack.origin_with(&[redis_only]);
    let staging =
        stack.origin_with(&[redis_only, ("DATABASE_URL", &stack.postgres.spec.url("staging"))]);
    for _ in 0..2 {
        assert_eq!(
            (
                production.warm("/products/1").await.price(),
                staging.warm("/products/1").await.price()
            ),
            (111, 222)
        );
    }
}

#[tokio::test]
async fn a_value_does_not_outlive_a_commit_that_a_crash_lost() {
    let stack = Stack::with_products(1);
    let old_price = stack.psql("CHECKPOINT; SELECT price FROM products");
    let mut origin = stack.origin();
    let pid_of = |kind: &str| {
        stack
            .psql(&format!("SELECT pid FROM pg_stat_activity WHERE backend_type = '{kind}'"))
            .parse()
            .unwrap()
    };
    eventually("tidying is over, since its commit would flush this one", async || {
        stack.psql("SELECT count(*) FROM freshet_log.pending") == "0"
    })
    .await;
    // With the WAL writer stopped, an asynchronous commit stays in memory.
    let wal_writer = pid_of("walwriter");
    send(wal_writer, Signal::SIGSTOP);
    stack.psql("SET synchronous_commit = off; UPDATE products SET price = 111; DELETE FROM freshet_log.pending WHERE xid = pg_current_xact_id()");
    assert_eq!(origin.warm("/products/1").await.price(), 111);
    eventually("Redis has it too", async || stack.redis_entries().len() == 1).await;

    send(wal_writer, Signal::SIGKILL);
    let recovered = || {
        stack
            .postgres
            .spec
            .psql("shop", "SELECT price FROM products")
            .is_ok_and(|price| price == old_price)
    };
    eventually("Postgres has recovered without the commit", async || recovered()).await;
    past_the_bound().await;
    assert_eq!(origin.warm("/products/1").await.price().to_string(), old_price);
    origin.restart();
    assert_eq!(origin.product(1).await.price().to_string(), old_price);
}

#[tokio::test]
async fn after_an_older_dump_is_restored_reads_match_it_and_new_writes_purge() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    origin.patch(1, json!({ "price": 111 })).await.expect(200);
    let (dump, tool) =
        (stack.scratch("dump"), |name: &str| command(stack.postgres.spec.programs.join(name)));
    tool("pg_dump")
        .args(["--format=custom", "--file"])
        .arg(&dump)
        .arg(stack.database_url())
        .read()
        .unwrap();
    let lost = origin.patch(1, json!({ "price": 222 })).await;
    eventually("the edge has the later price", async || {
        edge.warm("/products/1").await.price() == 222
    })
    .await;

    stack.postgres.spec.psql("postgres", "DROP DATABASE shop (FORCE)").unwrap();
    stack.postgres.spec.psql("postgres", "CREATE DATABASE shop").unwrap();
    tool("pg_restore")
        .args(["--single-transaction", "--dbname", &stack.database_url()])
        .arg(&dump)
        .read()
        .unwrap();
    past_the_bound().await;
    assert_eq!(edge.warm("/products/1").await.price(), 111);
    edge.product(1).after(&lost).await.expect(503);

    stack.psql("UPDATE products SET price = 333");
    past_the_bound().await;
    assert_eq!(edge.product(1).await.price(), 333);
}

#[tokio::test]
async fn a_days_backlog_blocks_nobody_and_is_cleared_afterwards() {
    let stack = Stack::with_products(2);
    let mut origin = stack.origin();
    origin.warm("/products/1").await;
    origin.stop();

    stack.psql("INSERT INTO freshet_log.pending (hard, soft) SELECT ARRAY['once:' || n], '{}' FROM generate_series(1, 300000) n");
    stack.psql("SET statement_timeout = '5s'; UPDATE products SET price = 111 WHERE id = 1");
    origin.start();
    assert_eq!(origin.product(1).await.price(), 111);
    assert_eq!(
        stack.psql("SELECT hard FROM freshet_log.log ORDER BY position DESC LIMIT 1"),
        "{*}"
    );
    eventually("the backlog is gone", async || {
        stack.psql("SELECT count(*) FROM freshet_log.pending") == "0"
    })
    .await;
}

#[tokio::test]
async fn a_million_one_off_tags_leave_the_log_and_the_view_bounded() {
    let stack = Stack::with_products(1);
    let mut origin = stack.origin();
    let mut session = stack.session().await;
    let mut peaks = Vec::new();
    for half in 0..2 {
        for batch in half * 30..(half + 1) * 30 {
            session.run(&format!("SELECT freshet_log.purge(ARRAY(SELECT 'once:{batch}:' || generate_series(1, 17000)))")).await;
            let write = origin.patch(1, json!({ "price": batch })).await;
            assert_eq!(origin.product(1).after(&write).await.price(), batch);
        }
        peaks.push(origin.peak_megabytes());
    }
    assert!(peaks[1] < peaks[0] + 15, "{peaks:?} MB");
    let logged =
        || stack.psql("SELECT sum(cardinality(hard)) FROM freshet_log.log").parse::<u32>().unwrap();
    eventually("the log is trimmed", async || logged() <= 520_000).await;
}

#[tokio::test]
async fn the_bound_holds_behind_pgbouncer_in_transaction_mode() {
    let stack = Stack::with_products(1);
    let (port, folder) = (free_port(), &stack.postgres.spec.folder);
    let (users, config) = (folder.join("users"), folder.join("pgbouncer.ini"));
    std::fs::write(&users, r#""freshet" "password-for-tests""#).unwrap();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
         auth_type = plain\nauth_file = {}\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n",
        stack.postgres.spec.port,
        users.display(),
    );
    std::fs::write(&config, settings).unwrap();
    let mut pgbouncer = xtask::tools::debian_server("pgbouncer", "pgbouncer").unwrap();
    let _pgbouncer = Process::start(
        "PgBouncer",
        pgbouncer.arg(&config),
        &stack.scratch("pgbouncer.log"),
        || accepts_connections(port),
    )
    .unwrap();
    let origin = stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(port))]);

    let writes =
        concurrently(8, (0..40).map(|stock| origin.patch(1, json!({ "stock": stock })))).await;
    assert!(writes.iter().all(|write| write.status == 200), "{writes:?}");
    let searches =
        concurrently(8, (0..40).map(|word| origin.get(&format!("/products?q={word}")))).await;
    assert!(searches.iter().all(|search| search.status == 200), "{searches:?}");
    origin.warm("/products/1").await;
    stack.psql("UPDATE products SET price = 111");
    past_the_bound().await;
    assert_eq!(origin.product(1).await.price(), 111);
    origin.purge(json!({ "all": true })).await.expect(200);
    assert!(!origin.log().contains("WARN"), "{}", origin.log());
    let refusal =
        stack.freshet_fails(&["migrate", "--database-url", &stack.database_url_via(port)]);
    assert!(refusal.contains("transaction pooler"), "{refusal}");
}

#[tokio::test]
async fn long_tags_make_no_long_feed() {
    let stack = Stack::with_log();
    let origin = stack.origin();
    let before = origin.purge(json!({ "tags": ["first"] })).await;
    for batch in 0..6 {
        let tags: Vec<_> = (0..990).map(|tag| format!("{batch}-{tag:01000}")).collect();
        origin.purge(json!({ "tags": tags })).await.expect(200);
    }
    stack.psql("SELECT freshet_log.purge(ARRAY(SELECT lpad(n::text, 1000) FROM generate_series(1, 5000) n))");
    origin.purge(json!({ "tags": ["last"] })).await.expect(200);
    let feed =
        origin.get(&format!("/_freshet/log?after={}", before.position())).bearer(TOKEN).await;
    assert!(feed.body.len() < 3 << 20 && feed.text().contains(r#""*""#), "{}", feed.body.len());
}
