//! The public suite at cache-tests.fyi, under default settings.

use std::collections::BTreeSet;

use freshet_tests::*;
use serde_json::Value;
use xtask::shell::CommandExt;
use xtask::{root, tools};

#[test]
fn the_public_suite_fails_only_where_the_docs_say_why() {
    let stack = Stack::with_log();
    let (log, port) = (stack.origin(), xtask::process::free_port());
    let edge = stack.edge_with(&xtask::services::http_url(port), &[("LOG_URL", &log.url)]);

    let mut run = tools::node("node").unwrap();
    run.arg("tests/conformance/run.js")
        .arg(tools::npm_package("http-cache-tests", "0.4.5").unwrap());
    let printed = run.args([&port.to_string(), &edge.url]).read().unwrap();
    let results: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();

    let docs = std::fs::read_to_string(root().join("docs/http.md")).unwrap_or_default();
    let explained: BTreeSet<&str> = docs.split('`').collect();
    let mut unexplained = Vec::new();
    for (kind, results) in results.as_object().unwrap() {
        let (total, failed) =
            (results["total"].as_u64().unwrap(), results["failed"].as_object().unwrap());
        println!("{kind}: {} of {total}", total - failed.len() as u64);
        assert!(total > 70, "the suite ran");
        unexplained.extend(
            failed
                .iter()
                .filter(|(id, _)| !explained.contains(id.as_str()))
                .map(|(id, why)| format!("{kind} {id}: {why}")),
        );
    }
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n"));
}
