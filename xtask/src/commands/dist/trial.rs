//! Runs what a user would install, from a folder outside the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ureq::Body;
use ureq::http::Response;
use xtask::process::{Process, agent, free_port};
use xtask::services::{Origin, Postgres, Redis, http_url, wrangler_dev};
use xtask::shell::{CommandExt, step, write_private};
use xtask::{random_secret, tools};

/// Tries each named program on an empty database, behind the archive's worker.
pub fn run(programs: &[(&str, PathBuf)], worker: &Path, folder: &Path) -> Result<()> {
    step("Checking that the worker deploys with wrangler alone");
    tools::node("wrangler")?.current_dir(worker).args(["deploy", "--dry-run"]).read()?;

    let postgres = Postgres::new(&folder.join("postgres"), free_port(), &random_secret()?)?;
    let _postgres = postgres.start(&folder.join("postgres.log"))?;
    let redis = Redis::new(&folder.join("redis"), free_port())?;
    let _redis = redis.start(&folder.join("redis.log"))?;
    let (token, edge_token) = (random_secret()?, random_secret()?);
    write_private(&worker.join(".dev.vars"), &format!("FRESHET_EDGE_TOKEN={edge_token}\n"))?;

    for (place, (name, program)) in programs.iter().enumerate() {
        let database = format!("trial_{place}");
        postgres.psql("postgres", &format!("CREATE DATABASE {database}"))?;
        let origin =
            Origin { program: program.clone(), port: free_port(), variables: Default::default() }
                .with("DATABASE_URL", &postgres.url(&database))
                .with("REDIS_URL", &redis.url())
                .with("FRESHET_TOKEN", &token)
                .with("FRESHET_EDGE_TOKEN", &edge_token);
        let _origin = set_up(&origin, folder)?;
        let (port, arguments) = (free_port(), ["--cwd", &worker.to_string_lossy()]);
        let _edge = wrangler_dev(port, &origin.url(), &arguments, &folder.join("edge.log"))?;
        miss_hit_purge(&http_url(port), &token).with_context(|| format!("{name} failed"))?;
        step(format!("A miss, a hit and a purge went through the edge from {name}"));
    }
    Ok(())
}

fn set_up(origin: &Origin, folder: &Path) -> Result<Process> {
    let run = |mut freshet: Command| freshet.current_dir(folder).read();
    run(origin.command(&["migrate", "--catalog"]))?;
    run(origin.command(&["seed", "--products", "10", "--reviews", "10"]))?;
    origin.start_in(folder, &folder.join("origin.log"))
}

fn miss_hit_purge(edge: &str, token: &str) -> Result<()> {
    let client = agent();
    let read = || client.get(format!("{edge}/products/1"));
    expect(&read().call()?, "freshet-edge; fwd=uri-miss")?;
    expect(&read().call()?, "freshet-edge; hit")?;
    let purge = client
        .post(format!("{edge}/_freshet/purge"))
        .header("authorization", format!("Bearer {token}"))
        .send(r#"{"tags": ["product:1"]}"#)?;
    let refill =
        read().header("freshet-min-position", header(&purge, "freshet-position")).call()?;
    expect(&refill, "freshet-origin; fwd=")
}

fn expect(answer: &Response<Body>, wanted: &str) -> Result<()> {
    let status = header(answer, "cache-status");
    ensure!(status.contains(wanted), "expected `{wanted}` in Cache-Status: {status}");
    Ok(())
}

fn header(answer: &Response<Body>, name: &str) -> String {
    let values = answer.headers().get_all(name).iter().filter_map(|value| value.to_str().ok());
    values.collect::<Vec<_>>().join(", ")
}
