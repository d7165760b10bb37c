//! Turns what happens in a run into the checker's history.

use std::collections::BTreeMap;

use freshet_checker::{self as checker, History, Time, Version, Write, WriteId};

use crate::catalog::{Catalog, Key};
use crate::node::Node;
use crate::runtime::now;

#[derive(Default)]
pub struct Ledger {
    pub history: History,
    writes: BTreeMap<(Key, Version), WriteId>,
    nodes: checker::Node,
}

impl Ledger {
    pub fn next_node(&mut self) -> checker::Node {
        self.nodes += 1;
        self.nodes
    }

    /// Called at the very moment of the commit, which is stricter than any acknowledgement.
    pub fn committed(&mut self, key: Key, version: Version, sent: Time, soft: bool) -> WriteId {
        let committed_by = Some(now());
        let write =
            Write { key: key as u64, version, sent, committed_by, acknowledged: true, soft };
        let id = self.history.write(write);
        self.writes.insert((key, version), id);
        id
    }

    pub fn lost(&mut self, version: Version) {
        for (_, &write) in self.writes.iter().filter(|((_, its), _)| *its == version) {
            self.history.lost(write, now());
        }
    }

    /// Records what a node knows of a key. Only reads need it, so it is noted as each one starts.
    pub fn note_knowledge(&mut self, node: &Node, key: Key) {
        let (version, since) = node.reached();
        if let Some((_, &write)) = self.writes.range((key, 0)..=(key, version)).next_back() {
            self.history.reached(node.id, write, since);
        }
    }

    pub fn close(mut self, catalog: &Catalog) -> History {
        for (key, &version) in (0..).zip(catalog.versions()) {
            self.history.final_version(key, version);
        }
        self.history
    }
}
