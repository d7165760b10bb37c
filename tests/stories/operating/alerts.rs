//! The alert rules and the dashboard in `monitoring/`.

use std::collections::BTreeSet;

use freshet_tests::*;
use serde_json::{Value, json};
use xtask::shell::{CommandExt, command};
use xtask::{root, tools};

fn promtool() -> std::process::Command {
    command(tools::promtool().unwrap())
}

fn file(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&file("monitoring/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten();
    targets
        .map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "5m"))
        .collect()
}

fn names<'a>(text: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_:".contains(letter));
    words.filter(|word| word.starts_with(prefix) && word.len() > prefix.len()).collect()
}

#[test]
fn every_alert_passes_its_test_and_is_in_the_runbook() {
    promtool().args(["check", "rules", "monitoring/alerts.yml"]).read().unwrap();
    promtool().args(["test", "rules", "monitoring/alerts.test.yml"]).read().unwrap();

    let rules = file("monitoring/alerts.yml");
    for other in ["monitoring/alerts.test.yml", "docs/operating.md"] {
        assert_eq!(names(&file(other), "Freshet"), names(&rules, "Freshet"), "{other}");
    }
}

#[test]
fn the_dashboards_queries_are_promql() {
    let as_rule = |(number, query)| json!({ "record": format!("query_{number}"), "expr": query });
    let rules: Vec<Value> = dashboard_queries().into_iter().enumerate().map(as_rule).collect();
    let draft = tempfile::NamedTempFile::new().unwrap();
    let groups = json!({ "groups": [{ "name": "dashboard", "rules": rules }] });
    std::fs::write(&draft, groups.to_string()).unwrap();
    let checked = promtool().args(["check", "rules"]).arg(draft.path()).read().unwrap();
    assert!(checked.contains(&format!("{} rules found", rules.len())), "{checked}");
}

#[tokio::test]
async fn every_metric_and_label_that_they_name_is_one_that_a_node_reports() {
    let stack = Stack::with_products(0);
    // The primary is no standby, and so is reported as a replica that is down.
    let origin = stack.origin_with(&[("FRESHET_REPLICA_URLS", &stack.database_url())]);
    let mut reported = String::new();
    eventually("the replica has been checked", async || {
        reported = origin.get("/_freshet/metrics").bearer(TOKEN).await.text().to_owned();
        reported.contains("freshet_replica_up{")
    })
    .await;
    let series: String =
        reported.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();

    let rules = file("monitoring/alerts.yml");
    let queries = format!("{rules}\n{}", dashboard_queries().join("\n"));
    let unknown = &names(&queries, "freshet_") - &names(&series, "freshet_");
    assert!(unknown.is_empty(), "no node reports {unknown:?}");
    for recorded in names(&queries, "freshet:") {
        assert!(rules.contains(&format!("record: {recorded}\n")), "nothing records {recorded}");
    }
    let matchers = queries.split(['{', '}', ',']).filter_map(|part| part.trim().split_once('='));
    for (label, values) in
        matchers.filter(|(label, values)| *label != "job" && values.ends_with('"'))
    {
        for value in values.trim_matches(['~', '"']).split('|') {
            assert!(series.contains(&format!("{label}=\"{value}\"")), "no {label} is {value}");
        }
    }
}
