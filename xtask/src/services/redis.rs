//! A Redis that evicts, and saves nothing unless told to.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process::{Process, accepts_connections};
use crate::shell::command;
use crate::tools;

#[derive(Clone)]
pub struct Redis {
    pub program: PathBuf,
    pub folder: PathBuf,
    pub port: u16,
    pub arguments: Vec<String>,
}

impl Redis {
    pub fn new(folder: &Path, port: u16) -> Result<Self> {
        std::fs::create_dir_all(folder)?;
        Ok(Self {
            program: tools::redis_server()?,
            folder: folder.to_owned(),
            port,
            arguments: Vec::new(),
        })
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn start(&self, log: &Path) -> Result<Process> {
        let mut server = command(&self.program);
        server
            .args(["--bind", "127.0.0.1", "--port", &self.port.to_string(), "--save", "", "--dir"])
            .arg(&self.folder);
        server
            .args(["--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru"])
            .args(&self.arguments);
        Process::start("Redis", &mut server, log, || accepts_connections(self.port))
    }
}
