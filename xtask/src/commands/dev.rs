//! `cargo xtask dev`: the whole stack, with its state in `.dev`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use xtask::process::{self, Process, ensure_free, free_port};
use xtask::services::{Origin, Postgres, Redis, http_url};
use xtask::shell::{CommandExt, once, step, write_private};
use xtask::{random_secret, root, tools, worker};

const ORIGIN_PORT: u16 = 8080;
const EDGE_PORT: u16 = 8787;
const DATABASE: &str = "freshet";

fn folder() -> PathBuf {
    root().join(".dev")
}

/// The variables of the stack that is running.
pub fn running_stack() -> Result<BTreeMap<String, String>> {
    let text = fs::read_to_string(folder().join("env"))
        .context("the dev stack is not running; start `cargo xtask dev` first")?;
    Ok(text
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}

pub fn run() -> Result<()> {
    let ensure_ports =
        || ensure_free(ORIGIN_PORT, "the origin").and_then(|()| ensure_free(EDGE_PORT, "the edge"));
    ensure_ports()?;
    let logs = folder().join("logs");
    let _ = fs::remove_dir_all(&logs);
    let _ = fs::remove_file(folder().join("env"));
    fs::create_dir_all(&logs)?;
    let postgres = Postgres::new(&postgres_folder()?, free_port(), &secret("postgres-password")?)?;
    let redis = Redis::new(&folder().join("redis"), free_port())?;
    let program = Origin::build_release()?;
    worker::bundle()?;
    // The builds can take minutes.
    ensure_ports()?;

    let variables = [
        ("EDGE_URL", http_url(EDGE_PORT)),
        ("ORIGIN_URL", http_url(ORIGIN_PORT)),
        ("DATABASE_URL", postgres.url(DATABASE)),
        ("REDIS_URL", redis.url()),
        ("FRESHET_TOKEN", secret("token")?),
        ("FRESHET_EDGE_TOKEN", secret("edge-token")?),
        ("FRESHET_BIN", program.display().to_string()),
        ("PSQL", postgres.programs.join("psql").display().to_string()),
    ];
    let origin = Origin {
        program,
        port: ORIGIN_PORT,
        variables: variables.clone().map(|(name, value)| (name.into(), value)).into(),
    };

    process::catch_interrupts()?;
    let mut stack = Stack(Vec::new());
    step("Starting Postgres and Redis");
    stack.0.push(postgres.start(&logs.join("postgres.log"))?);
    stack.0.push(redis.start(&logs.join("redis.log"))?);
    prepare_database(&postgres, &origin)?;
    step("Starting the origin and `wrangler dev`");
    stack.0.push(origin.start(&logs.join("origin.log"))?);
    share_with_wrangler(&secret("edge-token")?)?;
    stack.0.push(xtask::services::wrangler_dev(
        EDGE_PORT,
        &origin.url(),
        &[],
        &logs.join("edge.log"),
    )?);

    write_private(
        &folder().join("env"),
        &variables.map(|(name, value)| format!("{name}={value}\n")).concat(),
    )?;
    step("Ready. Ctrl-C stops it.");
    eprintln!("    edge    {}/products/1\n    origin  {}/docs/", http_url(EDGE_PORT), origin.url());
    eprintln!("    logs    .dev/logs\n    secrets set -a; . .dev/env; set +a");
    stack.watch();
    Ok(())
}

/// Stops its servers in the reverse of the order that they started in.
struct Stack(Vec<Process>);

impl Stack {
    /// One server's end leaves the rest running: stopping one by hand is how outages are tried.
    fn watch(&mut self) {
        while !process::is_interrupted() {
            for stopped in
                self.0.extract_if(.., Process::has_exited).filter(|_| !process::is_interrupted())
            {
                step(format!("{} has stopped; see .dev/logs", stopped.name()));
            }
            sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let _ = fs::remove_file(folder().join("env"));
        while self.0.pop().is_some() {}
    }
}

/// Made on the first run, and kept.
fn secret(name: &str) -> Result<String> {
    let path = folder().join(name);
    if !path.exists() {
        write_private(&path, &random_secret()?)?;
    }
    Ok(fs::read_to_string(path)?)
}

/// For root, `.dev/postgres` links to a place that Postgres's own user can reach.
fn postgres_folder() -> Result<PathBuf> {
    let link = folder().join("postgres");
    if tools::postgres_user()?.is_some() && !link.is_symlink() {
        symlink(tools::cache()?.join("data").join(&random_secret()?[..12]), &link)?;
    }
    Ok(fs::read_link(&link).unwrap_or(link))
}

fn prepare_database(postgres: &Postgres, origin: &Origin) -> Result<()> {
    if postgres
        .psql("postgres", &format!("SELECT 1 FROM pg_database WHERE datname = '{DATABASE}'"))?
        .is_empty()
    {
        postgres.psql("postgres", &format!("CREATE DATABASE {DATABASE}"))?;
        postgres.psql(DATABASE, "CREATE EXTENSION pg_stat_statements")?;
    }
    origin.command(&["migrate", "--catalog"]).read()?;
    once(&postgres.folder.join("seeded"), "yes", || {
        step("Seeding the demo catalogue");
        origin.command(&["seed"]).run()
    })
}

/// Puts the edge's secret in `.dev.vars`, where `npx wrangler dev` finds it by itself too.
fn share_with_wrangler(edge_token: &str) -> Result<()> {
    let path: &Path = &root().join(".dev.vars");
    let earlier = fs::read_to_string(path).unwrap_or_default();
    let others: String = earlier
        .lines()
        .filter(|line| !line.starts_with("FRESHET_EDGE_TOKEN"))
        .map(|line| format!("{line}\n"))
        .collect();
    write_private(path, &format!("{others}FRESHET_EDGE_TOKEN={edge_token}\n"))
}
