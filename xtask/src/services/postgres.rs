//! A Postgres cluster in a folder of its own.

use std::fs;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::{Process, accepts_connections};
use crate::shell::{CommandExt, command, write_private};
use crate::tools;

#[derive(Clone)]
pub struct Postgres {
    pub programs: PathBuf,
    /// Holds the cluster, in `data`. The user that runs Postgres must be able to reach it.
    pub folder: PathBuf,
    pub port: u16,
    pub password: String,
    /// As `name=value`.
    pub settings: Vec<String>,
}

impl Postgres {
    pub fn new(folder: &Path, port: u16, password: &str) -> Result<Self> {
        fs::create_dir_all(folder)?;
        give_away(folder)?;
        Ok(Self {
            programs: tools::postgres()?,
            folder: folder.to_owned(),
            port,
            password: password.to_owned(),
            settings: Vec::new(),
        })
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://freshet:{}@127.0.0.1:{}/{database}", self.password, self.port)
    }

    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    /// One of Postgres's programs, as the user that owns the cluster.
    pub fn program(&self, name: &str) -> Result<Command> {
        tools::as_postgres_user(&self.programs.join(name))
    }

    /// Creates the cluster first, if there is none.
    pub fn start(&self, log: &Path) -> Result<Process> {
        if !self.data().join("PG_VERSION").exists() {
            let password_file = self.folder.join("password");
            write_private(&password_file, &self.password)?;
            give_away(&password_file)?;
            let mut create = self.program("initdb")?;
            create.args([
                "--username=freshet",
                "--auth=password",
                "--encoding=UTF8",
                "--no-locale",
                "--no-sync",
                "--pwfile",
            ]);
            create.arg(&password_file).arg(self.data()).read()?;
        }
        let mut server = self.program("postgres")?;
        server.arg("-D").arg(self.data()).args(["-p", &self.port.to_string()]);
        let always = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "shared_preload_libraries=pg_stat_statements",
            "max_connections=200",
        ];
        for setting in always.into_iter().chain(self.settings.iter().map(String::as_str)) {
            server.args(["-c", setting]);
        }
        let is_ready = || {
            let mut probe = command(self.programs.join("pg_isready"));
            accepts_connections(self.port)
                && probe
                    .args(["-h", "127.0.0.1", "-U", "freshet", "-p", &self.port.to_string()])
                    .read()
                    .is_ok()
        };
        Process::start("Postgres", &mut server, log, is_ready)
    }

    /// Copies this running cluster into `folder`, as a standby that streams from it once started.
    pub fn standby(&self, folder: &Path, port: u16) -> Result<Self> {
        let standby =
            Self { settings: self.settings.clone(), ..Self::new(folder, port, &self.password)? };
        let mut copy = self.program("pg_basebackup")?;
        copy.args(["--dbname", &self.url("postgres")]);
        copy.args(["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--pgdata"]);
        copy.arg(standby.data()).read()?;
        Ok(standby)
    }

    pub fn psql(&self, database: &str, sql: &str) -> Result<String> {
        let mut psql = command(self.programs.join("psql"));
        psql.env("PGPASSWORD", &self.password).args([
            "-h",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "-U",
            "freshet",
            "-d",
            database,
        ]);
        psql.args([
            "--no-psqlrc",
            "--quiet",
            "--tuples-only",
            "--no-align",
            "--set=ON_ERROR_STOP=1",
            "--command",
            sql,
        ])
        .read()
    }
}

fn give_away(path: &Path) -> Result<()> {
    if let Some(user) = tools::postgres_user()? {
        chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
    }
    Ok(())
}
