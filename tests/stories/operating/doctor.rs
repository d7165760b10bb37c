//! `freshet doctor`: silent on a healthy deployment, and exact about a broken one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use freshet_tests::*;
use serde_json::{Value, json};

use super::{run, text};

/// Every finding but those that passed, as `level check: message => fix`.
#[track_caller]
fn doctor(stack: &Stack, variables: &[(&str, &str)]) -> Vec<String> {
    let output = run(stack, variables, &["doctor", "--json"]);
    assert!(!text(&output.stdout).contains("-for-tests"), "a secret was printed");
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let findings = report["findings"].as_array().unwrap();
    let has_failed = findings.iter().any(|finding| finding["level"] == "failure");
    assert_eq!(output.status.code(), Some(has_failed.into()), "{report:#}");
    let line = |finding: &Value| {
        let [level, check, message, fix] = ["level", "check", "message", "fix"]
            .map(|key| finding[key].as_str().unwrap_or_default());
        format!("{level} {check}: {message} => {fix}")
    };
    findings.iter().filter(|finding| finding["level"] != "ok").map(line).collect()
}

/// Asserts that the first complaint starts with the first of `words` and holds the others.
#[track_caller]
fn complains(findings: Vec<String>, words: &[&str]) {
    let first = findings.iter().find(|finding| !finding.starts_with("skipped"));
    let fits = |found: &String| {
        found.starts_with(words[0]) && words.iter().all(|word| found.contains(word))
    };
    assert!(first.is_some_and(fits), "expected {words:?} in {findings:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stack_under_writes_is_healthy_until_a_trigger_is_disabled() {
    let stack = Stack::with_products(20);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let sites = [("ORIGIN_URL", &*origin.url), ("EDGE_URL", &*edge.url)];

    let busy = Site::new(edge.url.clone());
    let traffic = tokio::spawn(async move {
        for price in 1.. {
            busy.patch(price % 20 + 1, json!({ "price": price })).await.expect(200);
            busy.get("/categories").await.expect(200);
        }
    });
    for _ in 0..3 {
        assert_eq!(doctor(&stack, &sites), [""; 0]);
    }
    assert!(!traffic.is_finished());
    traffic.abort();

    stack.psql("ALTER TABLE reviews DISABLE TRIGGER freshet_purge");
    let mend = "ALTER TABLE public.reviews ENABLE ALWAYS TRIGGER freshet_purge";
    complains(doctor(&stack, &sites), &["failure triggers", "missing or disabled", mend]);
    let printed = run(&stack, &sites, &["doctor"]).stdout;
    assert!(text(&printed).contains("\nFAIL  triggers  the purge trigger on public.reviews"));
    stack.psql(mend);
    assert_eq!(doctor(&stack, &sites), [""; 0]);

    stack.psql("DROP TRIGGER freshet_purge ON reviews");
    complains(doctor(&stack, &sites), &["failure triggers", "public.reviews", "freshet watch"]);
    stack.psql(
        "SELECT freshet_log.unwatch(id) FROM freshet_log.watches WHERE table_name = 'reviews'",
    );
    complains(doctor(&stack, &sites), &["failure triggers", "table reviews", "migrate --catalog"]);
    stack.freshet(&["migrate", "--catalog"]);
    assert_eq!(doctor(&stack, &sites), [""; 0]);
}

#[tokio::test]
async fn it_finds_a_redis_that_will_stop_storing() {
    let mut stack = Stack::with_products(0);
    for (setting, value, words) in [
        ("maxmemory-policy", "allkeys-random", ["warning redis", "hot entries", "allkeys-lru"]),
        ("maxmemory", "0", ["warning redis", "no memory limit", "set `maxmemory`"]),
        ("maxmemory-policy", "noeviction", ["failure redis", "noeviction", "allkeys-lru"]),
    ] {
        stack.redis_command::<()>(&["CONFIG", "SET", setting, value]);
        complains(doctor(&stack, &[]), &words);
    }
    stack.redis.stop();
    complains(doctor(&stack, &[]), &["failure redis", "cannot reach Redis"]);

    let cluster = stack.redis_cluster().await;
    let other = &cluster.nodes[cluster.primary(2)];
    other.command::<()>(&["CONFIG", "SET", "maxmemory-policy", "noeviction"]);
    let seed = [("FRESHET_REDIS_CLUSTER", &*cluster.nodes[0].spec.url())];
    complains(doctor(&stack, &seed), &["failure redis", &other.spec.port.to_string()]);
}

#[tokio::test]
async fn it_finds_wrong_secrets_and_wrong_addresses() {
    let stack = Stack::with_products(0);
    let mut origin = stack.origin();
    let url = origin.url.clone();
    let with = |name, value: &str| doctor(&stack, &[("ORIGIN_URL", &url), (name, value)]);

    let wrong = "wrong-secret-for-tests";
    complains(with("FRESHET_TOKEN", wrong), &["failure secrets", "FRESHET_TOKEN is refused"]);
    complains(with("FRESHET_EDGE_TOKEN", TOKEN), &["failure secrets", "which can write"]);
    let deaf = stack.edge_with(&url, &[("FRESHET_EDGE_TOKEN", wrong)]);
    complains(with("EDGE_URL", &deaf.url), &["failure canary", "secret put FRESHET_EDGE_TOKEN"]);
    let unset = stack.edge_with(&url, &[("FRESHET_EDGE_TOKEN", "")]);
    complains(with("EDGE_URL", &unset.url), &["failure edge", "FRESHET_EDGE_TOKEN is not set"]);
    complains(with("EDGE_URL", &url), &["failure edge", "without the worker"]);

    stack.psql("CREATE DATABASE staging");
    let staging = stack.postgres.spec.url("staging");
    complains(with("DATABASE_URL", &staging), &["failure postgres", "freshet migrate"]);
    stack.freshet(&["migrate", "--catalog", "--database-url", &staging]);
    complains(with("DATABASE_URL", &staging), &["failure log", "different purge logs"]);

    origin.stop();
    complains(with("EDGE_URL", ""), &["failure origin", "cannot reach", "check ORIGIN_URL"]);
    let nothing = run(&stack, &[("DATABASE_URL", ""), ("REDIS_URL", "")], &["doctor"]);
    assert!(text(&nothing.stderr).contains("nothing to check"));
}

/// A cache that keeps the first answer for each of the catalogue's paths, and adds no header.
fn cache_in_front_of(edge: &Site) -> Mock {
    let (edge, kept) = (edge.clone(), Arc::<Mutex<HashMap<String, Answer>>>::default());
    Mock::with_requests(move |seen, _| {
        let (edge, kept) = (edge.clone(), Arc::clone(&kept));
        async move {
            let mut call = edge.get(&seen.path);
            for name in seen.headers.keys() {
                call = call.header(name.as_str(), seen.header(name.as_str()));
            }
            let mut answer = call.await;
            if !seen.path.starts_with("/_freshet/") {
                answer = kept.lock().unwrap().entry(seen.path).or_insert(answer).clone();
            }
            let mut response = reply(answer.status, &[], answer.body);
            *response.headers_mut() = answer.headers;
            response
        }
    })
}

#[tokio::test]
async fn it_finds_another_cache_in_front_of_the_worker() {
    let stack = Stack::with_products(3);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    assert_eq!(doctor(&stack, &[("EDGE_URL", &edge.url)]).len(), 1, "only the origin is skipped");
    let front = cache_in_front_of(&edge);
    let findings = doctor(&stack, &[("EDGE_URL", &front.url)]);
    complains(findings, &["failure canary", "another cache", "switch off"]);
}

#[tokio::test]
async fn it_checks_a_log_in_front_of_someone_elses_api() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| match &*seen.path {
        "/articles" => reply(200, &[("cache-control", "max-age=86400")], "[]"),
        _ => reply(404, &[], ""),
    });
    let edge = stack.edge_over(&api, &log, &[]);
    let mut variables = vec![("ORIGIN_URL", &*api.url), ("EDGE_URL", &*edge.url)];
    complains(doctor(&stack, &[]), &["warning triggers", "no table is watched"]);

    stack.psql("CREATE TABLE articles (id int)");
    stack.freshet(&["watch", "articles", "--tag", "article:{id}"]);
    complains(doctor(&stack, &variables), &["failure origin", "set LOG_URL"]);
    variables.push(("LOG_URL", &log.url));
    complains(doctor(&stack, &variables), &["warning canary", "pass --canary"]);
    variables.push(("FRESHET_CANARY", "/articles"));
    assert_eq!(doctor(&stack, &variables), [""; 0]);
    assert!(api.seen().iter().all(|seen| seen.header("authorization").is_empty()));
}
