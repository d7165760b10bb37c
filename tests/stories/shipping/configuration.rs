//! docs/configuration.md names every setting that there is, and no other.

use std::collections::BTreeSet;
use std::process::Command;

use freshet_edge::policy::settings::Settings;
use serde_json::json;
use xtask::shell::{CommandExt, command};

use super::{built_freshet, page};

const XTASKS: [&str; 3] = ["dev", "edge", "dist"];

#[test]
fn flags_variables_and_defaults_are_those_of_the_help() {
    let mut real = BTreeSet::new();
    let overview = command(built_freshet()).arg("--help").read().unwrap();
    let names = overview.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let names = names.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        real.extend(options(&format!("freshet {name}"), command(built_freshet()).arg(name)));
    }
    for name in XTASKS {
        real.extend(options(
            &format!("cargo xtask {name}"),
            command("cargo").args(["xtask", name]),
        ));
    }

    let mut documented = BTreeSet::new();
    for (heading, [flag, variable, default]) in rows("Flag") {
        let commands = heading.split('`').skip(1).step_by(2);
        documented.extend(commands.map(|name| format!("{name} | {flag} | {variable} | {default}")));
    }
    assert_same(&real, &documented);
}

#[test]
fn worker_variables_and_rule_keys_are_those_that_the_worker_reads() {
    for (table, source) in [("Worker variable", "settings.rs"), ("Rule key", "routes.rs")] {
        let source: String =
            page(&format!("edge/src/policy/{source}")).split_whitespace().collect();
        let calls = source.split("table.").skip(1).filter_map(|call| call.split_once('('));
        let real = calls.filter(|(method, _)| *method != "fault").filter_map(|(_, arguments)| {
            Some(arguments.strip_prefix('"')?.split_once('"')?.0.into())
        });
        let documented = rows(table).into_iter().map(|(_, [name])| name);
        assert_same(&real.collect(), &documented.collect());
    }
}

#[test]
fn setting_a_worker_variable_to_its_documented_default_changes_nothing() {
    let settings = |name: &str, value: &str| {
        let mut variables =
            json!({ "ORIGIN_URL": "https://example.com", "FRESHET_EDGE_TOKEN": "x" });
        variables[name] = value.into();
        let set = Settings::from_json(variables).unwrap();
        let times = [set.max_lag, set.origin_lag, set.origin_timeout, set.relay_awake];
        let sizes = (set.memory_bytes, set.max_body_bytes, set.view_tags);
        let rollout =
            (set.uses_cache_api, set.rollout.percent, set.rollout.shadow, set.audit_interval);
        (times, sizes, rollout, set.relays, set.relay_shards, set.clock_margin)
    };
    for (_, [name, default]) in rows("Worker variable") {
        if !default.is_empty() {
            assert_eq!(settings(&name, &default), settings(&name, ""), "{name}");
        }
    }
}

/// A command's options, each as `command | --flag | VARIABLE | default`.
fn options(name: &str, program: &mut Command) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in program.env_remove("CLICOLOR_FORCE").arg("--help").read().unwrap().lines() {
        let text = line.trim_start();
        if text.starts_with('-') && line.len() - text.len() <= "  -h, ".len() {
            entries.push(text.to_owned());
        } else if let Some(entry) = entries.last_mut() {
            entry.extend([" ", text]);
        }
    }
    let option = |entry: &String| {
        let after = |start: &str, end: char| {
            entry.split_once(start).and_then(|(_, rest)| rest.split(end).next()).unwrap_or_default()
        };
        let (flag, variable) = (after("--", ' '), after("[env: ", ']').split('=').next()?);
        (flag != "help")
            .then(|| format!("{name} | --{flag} | {variable} | {}", after("[default: ", ']')))
    };
    entries.iter().filter_map(option).collect()
}

/// The first cells of each row in the tables that start with `column`, and the heading above it.
fn rows<const CELLS: usize>(column: &str) -> Vec<(String, [String; CELLS])> {
    let (text, mut heading, mut rows) = (page("docs/configuration.md"), "", Vec::new());
    for paragraph in text.split("\n\n") {
        if paragraph.starts_with('#') {
            heading = paragraph;
        } else if paragraph.starts_with(&format!("| {column} |")) {
            for row in paragraph.lines().skip(2) {
                let mut cells = row.split('|').skip(1).map(|cell| cell.trim().replace('`', ""));
                rows.push((heading.to_owned(), [(); CELLS].map(|()| cells.next().unwrap())));
            }
        }
    }
    assert!(!rows.is_empty(), "no table starts with {column}");
    rows
}

#[track_caller]
fn assert_same(real: &BTreeSet<String>, documented: &BTreeSet<String>) {
    let [missing, untrue] =
        [real.difference(documented), documented.difference(real)].map(Vec::from_iter);
    assert!(
        missing.is_empty() && untrue.is_empty(),
        "docs/configuration.md lacks {missing:#?}\nand wrongly has {untrue:#?}"
    );
}
