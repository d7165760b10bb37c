//! `cargo xtask test`.

use anyhow::Result;
use xtask::shell::{CommandExt, command, step};
use xtask::{tools, worker};

#[derive(clap::Args)]
pub struct Test {
    /// Run only the tests whose names contain this, and no lints
    filter: Option<String>,
}

impl Test {
    pub fn run(self) -> Result<()> {
        tools::postgres()?;
        tools::redis_server()?;
        tools::valkey_server()?;
        worker::bundle()?;
        if self.filter.is_none() {
            lint()?;
        }
        step("Building and running the tests");
        // The system tests run the binary, which `cargo test` alone would not build.
        command("cargo").args(["build", "--workspace", "--all-targets", "--locked"]).run()?;
        command("cargo")
            .args(["test", "--workspace", "--locked", "--no-fail-fast"])
            .args(&self.filter)
            .run()?;
        if self.filter.is_none() {
            step("Running the edge's stories again, imitating Cloudflare's network");
            let mut again = command("cargo");
            again.args(["test", "--workspace", "--locked", "--test", "stories", "edge::"]);
            // The public suite compares ETags exactly, and the imitation weakens them.
            again.args(["--", "--skip", "conformance"]);
            again.env("FRESHET_TEST_PRODUCTION", "1").run()?;
        }
        Ok(())
    }
}

fn lint() -> Result<()> {
    step("Checking the formatting");
    command("cargo").args(["fmt", "--all", "--check"]).run()?;
    step("Running clippy, native and wasm32");
    let strictly = ["--locked", "--", "-D", "warnings"];
    command("cargo").args(["clippy", "--workspace", "--all-targets"]).args(strictly).run()?;
    tools::wasm_toolchain("cargo")?
        .args(["clippy", "--package", "freshet-edge", "--target", worker::TARGET])
        .args(strictly)
        .run()?;
    step("Checking the JavaScript");
    tools::node("oxlint")?.arg("--deny-warnings").run()?;
    for project in ["edge", "xtask", "origin/src/http/console/page", "tests/stories/operating"] {
        tools::node("tsc")?.args(["--project", project]).run()?;
    }
    step("Checking docker-compose.yml");
    tools::docker_compose()?.args(["config", "--quiet"]).run()
}
