//! The README's commands, typed as they stand, on the real `cargo xtask dev`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use freshet_tests::*;
use tempfile::TempDir;
use xtask::process::{Process, Signal, accepts_connections, free_port};
use xtask::services::http_url;
use xtask::shell::{CommandExt, command};

use super::{built_freshet, page};

const DEV: &str = "cargo xtask dev";
/// The first runs this test. The second needs a Docker engine, so the GitHub workflow runs it.
const NOT_RUN_HERE: [&str; 2] = ["cargo xtask test", "docker compose up --build --wait"];

#[tokio::test]
async fn every_command_in_the_readme_prints_what_it_says() {
    let readme = page("README.md");
    let mut steps = steps(&readme);
    steps.retain(|(line, _)| !NOT_RUN_HERE.contains(line));
    let (first, ready) = steps.remove(0);
    assert_eq!(first, DEV);

    let dev = Dev::new();
    let ready = ready
        .replace(":8080", &format!(":{}", dev.origin_port))
        .replace(":8787", &format!(":{}", dev.edge_port));
    let mut stack = dev.start(DEV, &ready);
    assert_eq!(dev.path(".dev/env").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let script: String = steps.iter().map(|(line, _)| format!("{line}\nprintf '\\0'\n")).collect();
    let printed = dev.shell(&script).read().unwrap();
    for ((line, shown), printed) in steps.iter().zip(printed.split('\0')) {
        assert!(fits(shown, printed), "`{line}` printed:\n{printed}\nand not:\n{shown}");
    }

    // The README's last write was this price.
    let (port, origin) = (free_port(), http_url(dev.origin_port));
    let another =
        dev.start(&format!("cargo xtask edge --origin {origin} --port {port}"), "…Ready…");
    assert_eq!(Site::new(http_url(port)).warm("/products/1").await.price(), 777);
    drop(another);
    eventually("its port is closed", async || !accepts_connections(port)).await;

    assert!(dev.refusal(&[]).contains(&format!("port {}, which the origin", dev.origin_port)));
    let elsewhere = [format!("--origin-port={}", free_port()), format!("--edge-port={port}")];
    assert!(dev.refusal(&elsewhere).contains("another dev stack is using"));

    let ports = ports_in(&fs::read_to_string(dev.path(".dev/env")).unwrap());
    assert_eq!(ports.len(), 4);
    stack.signal(Signal::SIGINT);
    eventually("the stack has stopped", async || stack.has_exited()).await;
    eventually("its ports are closed", async || !ports.iter().copied().any(accepts_connections))
        .await;
    assert!(!dev.path(".dev/env").exists());

    let _restarted = dev.start(DEV, &ready);
    assert_eq!(Site::new(http_url(dev.edge_port)).product(1).await.price(), 777);
}

/// Each command, with the output that is shown under it.
fn steps(readme: &str) -> Vec<(&str, String)> {
    let blocks = readme.split("```").skip(1).step_by(2);
    let mut steps = Vec::new();
    for block in blocks.filter(|block| !block.starts_with("text\n")) {
        let session = block.strip_prefix("console\n$ ").expect("commands are in console blocks");
        for step in session.split("\n$ ") {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            steps.push((line, shown.to_owned()));
        }
    }
    steps
}

/// Whether `printed` is `shown`, in which `…` stands for anything.
fn fits(shown: &str, printed: &str) -> bool {
    let printed = printed.replace('\r', "");
    let (mut parts, mut rest) = (shown.trim().split('…'), printed.trim());
    let (first, last) = (parts.next().unwrap(), parts.next_back());
    let Some(last) = last else { return rest == first };
    rest.starts_with(first)
        && std::iter::once(first)
            .chain(parts)
            .all(|part| rest.split_once(part).inspect(|(_, after)| rest = after).is_some())
        && rest.ends_with(last)
}

fn ports_in(env: &str) -> Vec<u16> {
    let after_hosts = env.split("127.0.0.1:").skip(1);
    after_hosts.map(|rest| rest.split(['/', '\n']).next().unwrap().parse().unwrap()).collect()
}

/// A dev stack that leaves the checkout's own alone, by its documented variables.
struct Dev {
    folder: TempDir,
    origin_port: u16,
    edge_port: u16,
}

impl Dev {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("freshet-test-").tempdir().unwrap();
        Self { folder, origin_port: free_port(), edge_port: free_port() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = command(words.next().unwrap());
        command
            .args(words)
            .env("FRESHET_DEV_STATE", self.path(".dev"))
            .env("FRESHET_DEV_BIN", built_freshet())
            .env("FRESHET_DEV_ORIGIN_PORT", self.origin_port.to_string())
            .env("FRESHET_DEV_EDGE_PORT", self.edge_port.to_string())
            .envs([("FRESHET_SEED_PRODUCTS", "10"), ("FRESHET_SEED_REVIEWS", "20")]);
        command
    }

    /// Runs a command until what it has printed fits `ready`.
    fn start(&self, line: &str, ready: &str) -> Process {
        let log = self.path(&format!("{}.log", fastrand::u64(..)));
        let is_ready = || fits(ready, &fs::read_to_string(&log).unwrap_or_default());
        Process::start(line, &mut self.command(line), &log, is_ready).unwrap()
    }

    fn refusal(&self, flags: &[String]) -> String {
        self.command(DEV).args(flags).read().unwrap_err().to_string()
    }

    /// The second terminal. It starts beside the state folder, as it would in the checkout.
    fn shell(&self, script: &str) -> Command {
        let mut bash = command("bash");
        bash.current_dir(self.folder.path()).env("no_proxy", "*");
        bash.args(["-e", "-o", "pipefail", "-c", script]);
        bash
    }
}
