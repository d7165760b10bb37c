//! What Freshet is measured beside, each as a process of its own.

pub mod proxies;
pub mod services;

use anyhow::Result;
use freshet_tests::{Node, Stack};
use xtask::process::{Process, free_port};
use xtask::services::Workerd;

use crate::contest::Side;

/// What the peers' configurations add to an answer.
pub const HIT: &str = "peer; hit";
pub const MISS: &str = "peer; fwd";
/// For a server that has only one way to answer.
pub const ANY: &str = "HTTP";

pub struct Server {
    port: u16,
    process: Process,
}

impl Server {
    pub fn side(&self, name: &'static str, marker: &'static str) -> Side {
        Side::new(name, self.port, &self.process, marker)
    }
}

/// One of the JavaScript workers in `peers/`, on the same workerd as Freshet's.
pub fn worker(stack: &Stack, origin: &Node<xtask::services::Origin>, file: &str) -> Result<Server> {
    let folder = xtask::root().join("tests/bench/peers");
    let mut modules = vec![folder.join(file)];
    let mut objects = Vec::new();
    if file == "map.js" {
        modules.push(folder.join("constant.js"));
    } else if file == "tag-check.js" {
        modules.push(folder.join("cache-api.js"));
        objects.push(("TAGS".to_owned(), "Tags".to_owned()));
    }
    let spec = Workerd { objects, ..Workerd::new(modules, &stack.scratch("peer"), free_port()) }
        .with("ORIGIN_URL", origin.url.as_str());
    Ok(Server { port: spec.port, process: spec.start(&stack.scratch("peer.log"))? })
}
