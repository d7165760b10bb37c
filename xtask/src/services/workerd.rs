//! A worker on bare workerd, with one isolate and a Cache API store of its own.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::http_url;
use crate::process::{Process, accepts_connections, stops};
use crate::{root, tools, worker};

#[derive(Clone)]
pub struct Workerd {
    /// The entry module comes first.
    pub modules: Vec<PathBuf>,
    pub port: u16,
    pub variables: Map<String, Value>,
    /// Binding names and the classes of their Durable Objects.
    pub objects: Vec<(String, String)>,
    /// Holds the Cache API's entries, which outlast a restart as a data centre's do.
    pub folder: PathBuf,
    /// For the process, not the worker.
    pub environment: Vec<(String, String)>,
    pub inspector_port: Option<u16>,
}

impl Workerd {
    pub fn new(modules: Vec<PathBuf>, folder: &Path, port: u16) -> Self {
        Self {
            modules,
            port,
            variables: Map::new(),
            objects: Vec::new(),
            folder: folder.to_owned(),
            environment: Vec::new(),
            inspector_port: None,
        }
    }

    /// Freshet's edge, as `wrangler.toml` configures it.
    pub fn edge(folder: &Path, port: u16) -> Result<Self> {
        let config = serde_json::to_value(worker::config()?)?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let bindings = config["durable_objects"]["bindings"].as_array().into_iter().flatten();
        Ok(Self {
            variables: config["vars"].as_object().cloned().unwrap_or_default(),
            objects: bindings
                .map(|binding| (text(&binding["name"]), text(&binding["class_name"])))
                .collect(),
            ..Self::new(worker::modules(&worker::bundle()?)?, folder, port)
        })
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.variables.insert(name.to_owned(), value.into());
        self
    }

    pub fn url(&self) -> String {
        http_url(self.port)
    }

    pub fn start(&self, log: &Path) -> Result<Process> {
        let module = |path: &PathBuf| {
            let is_wasm = path.extension().is_some_and(|extension| extension == "wasm");
            json!({ "type": if is_wasm { "CompiledWasm" } else { "ESModule" }, "path": path })
        };
        let object = |(name, class): &(String, String)| {
            (name.clone(), json!({ "className": class, "useSQLite": true }))
        };
        let mut options = json!({
            "name": "freshet",
            "modules": self.modules.iter().map(module).collect::<Vec<_>>(),
            "modulesRoot": self.modules.first().and_then(|entry| entry.parent()),
            "compatibilityDate": worker::config()?.get("compatibility_date"),
            "bindings": self.variables,
            "durableObjects": self.objects.iter().map(object).collect::<Map<_, _>>(),
            "unsafeDirectSockets": [{ "host": "127.0.0.1", "port": self.port }],
            "resourcePersistencePath": self.folder,
            "stripCfConnectingIp": false,
            "host": "127.0.0.1",
            "port": 0,
            "cf": false,
        });
        if let Some(port) = self.inspector_port {
            options["inspectorPort"] = port.into();
        }
        // Miniflare exits without waiting for its workerd, which could be taken for the new one.
        ensure!(stops(|| !accepts_connections(self.port)), "port {} is in use", self.port);
        let mut node = tools::node("node")?;
        node.arg(root().join("xtask/workerd.js"))
            .env("WORKERD_OPTIONS", options.to_string())
            .envs(self.environment.iter().cloned());
        Process::start("workerd", &mut node, log, || accepts_connections(self.port))
    }
}
