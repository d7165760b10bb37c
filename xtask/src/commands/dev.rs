//! `cargo xtask dev`: the whole stack on this machine.

mod state;

use std::env;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use xtask::process::{self, Process, ensure_free, free_port};
use xtask::services::{Origin, Postgres, Redis, http_url, wrangler_dev};
use xtask::shell::{CommandExt, once, step};
use xtask::worker;

pub use state::State;

const DATABASE: &str = "freshet";

#[derive(clap::Args)]
#[command(
    after_help = "Other FRESHET_ variables, such as FRESHET_TTL, are passed on to `freshet`."
)]
pub struct Dev {
    #[command(flatten)]
    state: State,
    /// The origin's port
    #[arg(long, env = "FRESHET_DEV_ORIGIN_PORT", default_value_t = 8080, value_parser = clap::value_parser!(u16).range(1..), value_name = "N")]
    origin_port: u16,
    /// The edge's port
    #[arg(long, env = "FRESHET_DEV_EDGE_PORT", default_value_t = 8787, value_parser = clap::value_parser!(u16).range(1..), value_name = "N")]
    edge_port: u16,
    /// Run this `freshet` instead of making a release build
    #[arg(long, env = "FRESHET_DEV_BIN", value_name = "FILE")]
    bin: Option<PathBuf>,
}

impl Dev {
    pub fn run(self) -> Result<()> {
        self.ensure_ports()?;
        let state = &self.state;
        let _lock = state.claim()?;
        let password = state.secret("postgres-password")?;
        let postgres = Postgres::new(&state.postgres_folder()?, free_port(), &password)?;
        let redis = Redis::new(&state.path("redis"), free_port())?;
        let program = Origin::given_or_built(self.bin.as_deref())?;
        worker::bundle()?;
        // The builds can take minutes.
        self.ensure_ports()?;

        let edge_token = state.secret("edge-token")?;
        let variables = [
            ("EDGE_URL", http_url(self.edge_port)),
            ("ORIGIN_URL", http_url(self.origin_port)),
            ("DATABASE_URL", postgres.url(DATABASE)),
            ("REDIS_URL", redis.url()),
            ("FRESHET_TOKEN", state.secret("token")?),
            ("FRESHET_EDGE_TOKEN", edge_token.clone()),
            ("FRESHET_BIN", program.display().to_string()),
            ("PSQL", postgres.programs.join("psql").display().to_string()),
        ];
        let origin = Origin {
            program,
            port: self.origin_port,
            variables: users_settings()
                .chain(variables.clone().map(|(name, value)| (name.into(), value)))
                .collect(),
        };

        process::catch_interrupts()?;
        let mut stack = Stack { state, servers: Vec::new() };
        step("Starting Postgres and Redis");
        stack.servers.push(postgres.start(&state.path("logs/postgres.log"))?);
        stack.servers.push(redis.start(&state.path("logs/redis.log"))?);
        prepare_database(&postgres, &origin)?;
        step("Starting the origin and `wrangler dev`");
        stack.servers.push(origin.start(&state.path("logs/origin.log"))?);
        stack.servers.push(self.start_edge(&origin, &edge_token)?);

        state.publish(&variables)?;
        step("Ready. Ctrl-C stops it.");
        eprintln!("    edge     {}/products/1", http_url(self.edge_port));
        eprintln!("    console  {}/_freshet/console", origin.url());
        eprintln!("    API docs {}/docs/", origin.url());
        eprintln!("    logs     {}", state.as_given("logs").display());
        eprintln!("    secrets  {}", state.as_given("env").display());
        stack.watch();
        Ok(())
    }

    fn ensure_ports(&self) -> Result<()> {
        ensure!(self.origin_port != self.edge_port, "--origin-port and --edge-port must differ");
        ensure_free(self.origin_port, "the origin (--origin-port)")?;
        ensure_free(self.edge_port, "the edge (--edge-port)")
    }

    fn start_edge(&self, origin: &Origin, edge_token: &str) -> Result<Process> {
        let [secrets, store] =
            [self.state.share_with_wrangler(edge_token)?, self.state.path("wrangler")]
                .map(|path| path.display().to_string());
        let arguments = ["--env-file", &secrets, "--persist-to", &store];
        wrangler_dev(self.edge_port, &origin.url(), &arguments, &self.state.path("logs/edge.log"))
    }
}

fn users_settings() -> impl Iterator<Item = (String, String)> {
    env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, _)| name.starts_with("FRESHET_"))
}

fn prepare_database(postgres: &Postgres, origin: &Origin) -> Result<()> {
    let find = format!("SELECT 1 FROM pg_database WHERE datname = '{DATABASE}'");
    if postgres.psql("postgres", &find)?.is_empty() {
        postgres.psql("postgres", &format!("CREATE DATABASE {DATABASE}"))?;
        postgres.psql(DATABASE, "CREATE EXTENSION pg_stat_statements")?;
    }
    origin.command(&["migrate", "--catalog"]).read()?;
    once(&postgres.folder.join("seeded"), "yes", || {
        step("Seeding the demo catalogue");
        origin.command(&["seed"]).run()
    })
}

/// Stops its servers in the reverse of the order that they started in.
struct Stack<'a> {
    state: &'a State,
    servers: Vec<Process>,
}

impl Stack<'_> {
    /// One server's end leaves the rest running: stopping one by hand is how outages are tried.
    fn watch(&mut self) {
        let logs = self.state.as_given("logs");
        while !process::is_interrupted() {
            let stopped = self.servers.extract_if(.., Process::has_exited);
            for server in stopped.filter(|_| !process::is_interrupted()) {
                step(format!("{} has stopped; see {}", server.name(), logs.display()));
            }
            sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Stack<'_> {
    fn drop(&mut self) {
        self.state.withdraw();
        while self.servers.pop().is_some() {}
    }
}
