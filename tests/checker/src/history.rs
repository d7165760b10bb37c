//! What a harness records.

use std::collections::BTreeMap;
use std::time::Duration;

/// Since the start of the run.
pub type Time = Duration;
pub type Key = u64;
/// One view of the log: an origin process or an isolate. After a restart it is a new node.
pub type Node = u64;
/// A key starts at version 0. Its versions grow in commit order and are never used twice, even
/// after a failover.
pub type Version = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub max_lag: Duration,
    pub stale_while_revalidate: Duration,
    pub stale_if_error: Duration,
}

/// A change to one key. A transaction that changes an item and a list is two of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    pub key: Key,
    pub version: Version,
    pub sent: Time,
    /// `None` if it may never have committed. Such a write may be seen, but need not be.
    pub committed_by: Option<Time>,
    pub acknowledged: bool,
    pub soft: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Version(Version),
    /// An HTTP status.
    Error(u16),
}

/// A read that was answered. One whose connection broke proves nothing, and is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    pub node: Node,
    pub key: Key,
    pub started: Time,
    pub ended: Time,
    pub answer: Answer,
    pub cache_status: String,
    /// The write whose position the read presented.
    pub presented: Option<WriteId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    pub(crate) writes: Vec<Recorded>,
    pub(crate) reads: Vec<Read>,
    pub(crate) reached: Vec<(Node, WriteId, Time)>,
    pub(crate) final_versions: BTreeMap<Key, Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Recorded {
    pub write: Write,
    pub lost_at: Option<Time>,
    pub is_missing: bool,
}

impl History {
    pub fn write(&mut self, write: Write) -> WriteId {
        self.writes.push(Recorded { write, lost_at: None, is_missing: false });
        WriteId(self.writes.len() - 1)
    }

    pub fn read(&mut self, read: Read) {
        self.reads.push(read);
    }

    /// Records that the node's view had reached the write by then.
    pub fn reached(&mut self, node: Node, write: WriteId, by: Time) {
        self.reached.push((node, write, by));
    }

    /// Records that a crash or failover undid the write. `at` is when the database that had it
    /// stopped answering.
    pub fn lost(&mut self, write: WriteId, at: Time) {
        self.writes[write.0].lost_at = Some(at);
    }

    /// Records that the database has no trace of the write, even if later ones hide that.
    pub fn missing(&mut self, write: WriteId) {
        self.writes[write.0].is_missing = true;
    }

    /// Records what the database holds once all writes have ended. Later writes are missing.
    pub fn final_version(&mut self, key: Key, version: Version) {
        self.final_versions.insert(key, version);
    }

    pub fn reads(&self) -> &[Read] {
        &self.reads
    }

    pub(crate) fn recorded(&self, write: WriteId) -> &Recorded {
        &self.writes[write.0]
    }
}

impl Recorded {
    /// Whether the database still had the write when this read ended. If not, the read may have
    /// asked the database itself and been told the older value.
    pub fn binds(&self, read: &Read) -> bool {
        self.lost_at.is_none_or(|lost_at| read.ended < lost_at)
    }
}
