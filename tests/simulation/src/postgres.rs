//! The database: the catalogue, its pending purges, the sequencer and the log.

use std::collections::BTreeMap;
use std::time::Duration;

use freshet_checker::{Time, Version};
use freshet_shared::feed::Purge;
use freshet_shared::position::{Epoch, Position};
use freshet_shared::tag::Tag;

use crate::catalog::{Catalog, Change, Document, Key};
use crate::runtime::now;

const LINEAGE_LENGTH: usize = 8;

/// The sequencer's answer.
#[derive(Clone, Default)]
pub struct Head {
    pub position: Position,
    pub first_seq: u64,
    pub lineage: Vec<Position>,
}

struct Commit {
    at: Time,
    version: Version,
    tags: Vec<Tag>,
    soft: bool,
    change: Change,
}

struct LogRow {
    at: Time,
    head: Head,
    purge: Purge,
    /// How many commits have a position with this row. The rest are pending.
    commits: usize,
}

pub struct Postgres {
    catalog: Catalog,
    /// Before any commit, for a failover to replay from.
    initial: Catalog,
    commits: Vec<Commit>,
    /// Position `n` is at index `n - 1`. Trimmed rows stay, hidden, for a failover to go back to.
    log: Vec<LogRow>,
    trimmed: usize,
    has_sentinel: bool,
    down_until: Time,
    /// These two are the harness's own, and no failover rolls them back.
    last_version: Version,
    covered: BTreeMap<(u64, u64), Version>,
}

impl Postgres {
    pub fn new(catalog: Catalog) -> Self {
        Self {
            initial: catalog.clone(),
            catalog,
            commits: Vec::new(),
            log: Vec::new(),
            trimmed: 0,
            has_sentinel: false,
            down_until: Time::ZERO,
            last_version: 0,
            covered: BTreeMap::new(),
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The last commit at or below a position that was ever given out.
    pub fn covered_by(&self, position: Position) -> Version {
        self.covered.get(&(position.epoch.0, position.seq)).copied().unwrap_or(0)
    }

    pub fn query(&self, key: Key) -> Option<Document> {
        self.is_up().then(|| self.catalog.document(key))
    }

    /// Returns the new version and the keys that now have it.
    pub fn commit(
        &mut self,
        change: Change,
        soft: bool,
        unrelated: impl Iterator<Item = Tag>,
    ) -> Option<(Version, Vec<Key>)> {
        self.is_up().then(|| {
            self.last_version += 1;
            let version = self.last_version;
            let (keys, mut tags) = self.catalog.apply(change, version);
            tags.extend(unrelated);
            self.commits.push(Commit { at: now(), version, tags, soft, change });
            (version, keys)
        })
    }

    /// `freshet.sequence`: gives the next position to whatever is pending.
    pub fn sequence(&mut self) -> Option<Head> {
        if !self.is_up() {
            return None;
        }
        let (mut head, sequenced) =
            self.log.last().map(|row| (row.head.clone(), row.commits)).unwrap_or_default();
        let mut purge = Purge { seq: head.position.seq + 1, hard: Vec::new(), soft: Vec::new() };
        if !std::mem::replace(&mut self.has_sentinel, true) {
            head.lineage.insert(0, head.position);
            head.lineage.retain(|end| end.is_known());
            head.lineage.truncate(LINEAGE_LENGTH);
            (head.position.epoch, head.first_seq) = (Epoch(fastrand::u64(1..)), purge.seq);
            purge.hard.push(Tag::everything());
        } else {
            for commit in &self.commits[sequenced..] {
                let tags = if commit.soft { &mut purge.soft } else { &mut purge.hard };
                tags.extend_from_slice(&commit.tags);
            }
        }
        if purge.size() > 0 {
            head.position.seq = purge.seq;
            let covered = self.commits.last().map_or(0, |commit| commit.version);
            self.covered.insert((head.position.epoch.0, purge.seq), covered);
            let commits = self.commits.len();
            self.log.push(LogRow { at: now(), head: head.clone(), purge, commits });
        }
        Some(head)
    }

    /// What is left of the log between `after` and `head`: nothing, if that epoch has ended.
    pub fn read_log(&self, head: Position, after: u64) -> Option<Vec<Purge>> {
        let is_same_epoch =
            self.log.last().is_some_and(|row| row.head.position.epoch == head.epoch);
        let rows = self.log.iter().take(head.seq as usize).skip(self.trimmed.max(after as usize));
        self.is_up().then(|| rows.filter(|_| is_same_epoch).map(|row| row.purge.clone()).collect())
    }

    /// Keeps only the last row.
    pub fn trim(&mut self) {
        self.trimmed = self.log.len().saturating_sub(1);
    }

    pub fn restart(&mut self, downtime: Duration) {
        (self.has_sentinel, self.down_until) = (false, now() + downtime);
    }

    /// Promotes a replica that is this far behind, and returns the versions that it never got.
    pub fn fail_over(&mut self, behind: Duration, downtime: Duration) -> Vec<Version> {
        let replayed_to = now().saturating_sub(behind);
        self.restart(downtime);
        self.log.retain(|row| row.at <= replayed_to);
        self.trimmed = self.trimmed.min(self.log.len().saturating_sub(1));
        let lost: Vec<_> = self.commits.extract_if(.., |commit| commit.at > replayed_to).collect();
        self.catalog.clone_from(&self.initial);
        for commit in &self.commits {
            self.catalog.apply(commit.change, commit.version);
        }
        lost.iter().map(|commit| commit.version).collect()
    }

    fn is_up(&self) -> bool {
        self.down_until <= now()
    }
}
