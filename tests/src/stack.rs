//! One test's Postgres and Redis, and the origins and edges that it starts on them.

use std::path::PathBuf;
use std::process::Output;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use xtask::process::free_port;
use xtask::services::{Origin, Postgres, Redis, Workerd};
use xtask::shell::CommandExt;

use crate::{Node, Site};

pub const TOKEN: &str = "staff-secret-for-tests";
pub const EDGE_TOKEN: &str = "edge-secret-for-tests";

pub fn imitates_production() -> bool {
    std::env::var_os("FRESHET_TEST_PRODUCTION").is_some()
}

pub struct Stack {
    pub postgres: Node<Postgres>,
    pub redis: Node<Redis>,
    paths_given: AtomicU32,
    folder: TempDir,
}

impl Stack {
    /// Servers with nothing installed.
    pub fn empty() -> Self {
        let folder = tempfile::Builder::new().prefix("freshet-test-").tempdir().unwrap();
        let mut postgres =
            Postgres::new(&folder.path().join("postgres"), free_port(), "password-for-tests")
                .unwrap();
        // Tests kill processes, never the machine.
        postgres.settings.push("fsync=off".into());
        let redis = Redis::new(&folder.path().join("redis"), free_port()).unwrap();
        let stack = Self {
            postgres: Node::launch(
                postgres,
                Postgres::start,
                String::new(),
                folder.path().join("postgres.log"),
            ),
            redis: Node::launch(
                redis,
                Redis::start,
                String::new(),
                folder.path().join("redis.log"),
            ),
            paths_given: AtomicU32::new(0),
            folder,
        };
        stack.postgres.spec.psql("postgres", "CREATE DATABASE shop").unwrap();
        stack.postgres.spec.psql("postgres", "CREATE EXTENSION pg_stat_statements").unwrap();
        stack
    }

    /// The purge log alone.
    pub fn with_log() -> Self {
        let stack = Self::empty();
        stack.freshet(&["migrate"]);
        stack
    }

    /// The catalogue, with products 1 to `products` and twice as many reviews.
    pub fn with_products(products: u32) -> Self {
        let stack = Self::empty();
        stack.freshet(&["migrate", "--catalog"]);
        if products > 0 {
            stack.freshet(&[
                "seed",
                "--products",
                &products.to_string(),
                "--reviews",
                &(products * 2).to_string(),
            ]);
        }
        stack
    }

    /// A path that nothing uses yet.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.folder.path().join(format!("{}-{name}", self.paths_given.fetch_add(1, Relaxed)))
    }

    pub fn database_url(&self) -> String {
        self.postgres.database_url()
    }

    /// The same database by way of another port, such as a proxy's.
    pub fn database_url_via(&self, port: u16) -> String {
        Postgres { port, ..self.postgres.spec.clone() }.url("shop")
    }

    /// An origin as a user would run it.
    pub fn default_origin_spec(&self) -> Origin {
        let built_with_the_tests = || {
            std::env::current_exe()
                .unwrap()
                .ancestors()
                .map(|folder| folder.join("freshet"))
                .find(|path| path.is_file())
        };
        let program =
            std::env::var_os("FRESHET_TEST_BIN").map(PathBuf::from).or_else(built_with_the_tests);
        let program = program.expect("the freshet binary is built; `cargo xtask test` does that");
        Origin { program, port: free_port(), variables: Default::default() }
            .with("DATABASE_URL", &self.database_url())
            .with("REDIS_URL", &self.redis.spec.url())
            .with("FRESHET_TOKEN", TOKEN)
            .with("FRESHET_EDGE_TOKEN", EDGE_TOKEN)
    }

    pub fn origin_spec(&self) -> Origin {
        self.default_origin_spec()
            // A busy test machine is no reason to take Redis for down. Tests of the timeout set their own.
            .with("FRESHET_REDIS_TIMEOUT", "2s")
            // Warming and audits would add to the queries and hits that tests count.
            .with("FRESHET_WARM_ENTRIES", "0")
            .with("FRESHET_POPULARITY_SAMPLE", "0")
            .with("FRESHET_AUDIT_INTERVAL", "0s")
    }

    pub fn origin(&self) -> Node<Origin> {
        self.origin_with(&[])
    }

    pub fn origin_with(&self, variables: &[(&str, &str)]) -> Node<Origin> {
        let spec =
            variables.iter().fold(self.origin_spec(), |spec, (name, value)| spec.with(name, value));
        self.serve(spec)
    }

    pub fn serve(&self, spec: Origin) -> Node<Origin> {
        let url = spec.url();
        Node::launch(spec, Origin::start, url, self.scratch("origin.log"))
    }

    pub fn edge(&self, origin: &Site) -> Node<Workerd> {
        self.edge_with(&origin.url, &[])
    }

    /// An edge in front of someone else's API, which follows `log`.
    pub fn edge_over(&self, api: &Site, log: &Site, variables: &[(&str, &str)]) -> Node<Workerd> {
        self.edge_with(&api.url, &[&[("LOG_URL", log.url.as_str())], variables].concat())
    }

    pub fn edge_with(&self, origin_url: &str, variables: &[(&str, &str)]) -> Node<Workerd> {
        self.workerd(self.edge_spec(origin_url, variables))
    }

    /// See `tests/workers/clock.js`.
    pub fn edge_with_settable_clock(&self, origin_url: &str) -> Node<Workerd> {
        let mut spec = self.edge_spec(origin_url, &[]);
        spec.modules = self.wrapped_in("clock.js", &spec.modules);
        self.workerd(spec)
    }

    pub(crate) fn edge_spec(&self, origin_url: &str, variables: &[(&str, &str)]) -> Workerd {
        let spec = self.default_edge_spec(origin_url).with("AUDIT_INTERVAL", "0s");
        variables.iter().fold(spec, |spec, (name, value)| spec.with(name, *value))
    }

    pub fn default_edge_spec(&self, origin_url: &str) -> Workerd {
        let mut spec = Workerd::edge(&self.scratch("cache-api"), free_port()).unwrap();
        spec.variables.clear();
        if imitates_production() {
            spec.modules = self.as_in_production(&spec.modules);
        }
        spec.with("ORIGIN_URL", origin_url).with("FRESHET_EDGE_TOKEN", EDGE_TOKEN)
    }

    /// The worker inside a wrapper that makes workerd behave as Cloudflare's network does.
    pub fn as_in_production(&self, modules: &[PathBuf]) -> Vec<PathBuf> {
        self.wrapped_in("production.js", modules)
    }

    pub(crate) fn wrapped_in(&self, wrapper: &str, modules: &[PathBuf]) -> Vec<PathBuf> {
        let (folder, wrapper) =
            (self.scratch("wrapped"), xtask::root().join("tests/workers").join(wrapper));
        std::fs::create_dir(&folder).unwrap();
        let copy = |module: &PathBuf| {
            let copy = folder.join(module.file_name().unwrap());
            std::fs::copy(module, &copy).unwrap();
            copy
        };
        std::iter::once(&wrapper).chain(modules).map(copy).collect()
    }

    pub fn workerd(&self, spec: Workerd) -> Node<Workerd> {
        let url = spec.url();
        Node::launch(spec, Workerd::start, url, self.scratch("edge.log"))
    }

    /// Runs a command that should succeed, and returns what it printed.
    #[track_caller]
    pub fn freshet(&self, arguments: &[&str]) -> String {
        self.origin_spec().command(arguments).read().unwrap()
    }

    /// Runs a command that should fail cleanly, and returns its complaint.
    #[track_caller]
    pub fn freshet_fails(&self, arguments: &[&str]) -> String {
        let Output { status, stderr, .. } = self.origin_spec().command(arguments).output().unwrap();
        let complaint = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)), "{status}: {complaint}");
        complaint
    }

    /// Types SQL into psql.
    #[track_caller]
    pub fn psql(&self, sql: &str) -> String {
        self.postgres.psql(sql)
    }

    pub async fn session(&self) -> Session {
        Session(PgConnection::connect(&self.database_url()).await.unwrap())
    }

    /// How many statements like this Postgres has run, by its own count.
    pub fn statements(&self, like: &str) -> u64 {
        let count = format!(
            "SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE query LIKE '{like}'"
        );
        self.postgres.spec.psql("postgres", &count).unwrap().parse().unwrap()
    }

    /// How many times a miss has read products.
    pub fn product_queries(&self) -> u64 {
        self.statements("SELECT id, sku, %FROM products WHERE %status = %")
    }

    pub fn redis_command<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        self.redis.command(words)
    }

    /// One of the counters in Redis's INFO.
    pub fn redis_counter(&self, name: &str) -> u64 {
        self.redis.info(name).unwrap()
    }

    pub fn redis_entries(&self) -> Vec<String> {
        self.redis.entries()
    }
}

/// A connection of the test's own, for transactions that stay open.
pub struct Session(pub PgConnection);

impl Session {
    pub async fn run(&mut self, sql: &str) {
        self.try_run(sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
    }

    pub async fn try_run(&mut self, sql: &str) -> sqlx::Result<()> {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.0).await.map(drop)
    }
}
