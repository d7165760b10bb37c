//! The edge under `wrangler dev`.

use std::path::Path;

use anyhow::Result;

use super::http_url;
use crate::process::{Process, answers, free_port};
use crate::tools;

pub fn wrangler_dev(
    port: u16,
    origin_url: &str,
    arguments: &[&str],
    log: &Path,
) -> Result<Process> {
    let mut wrangler = tools::node("wrangler")?;
    wrangler.args([
        "dev",
        "--ip",
        "127.0.0.1",
        "--port",
        &port.to_string(),
        "--inspector-port",
        &free_port().to_string(),
    ]);
    for name in ["ORIGIN_URL", "LOG_URL"] {
        wrangler.args(["--var", &format!("{name}:{origin_url}")]);
    }
    wrangler.arg("--show-interactive-dev-session=false").args(arguments);
    Process::start("wrangler dev", &mut wrangler, log, || {
        answers(&format!("{}/_freshet/ready", http_url(port)))
    })
}
