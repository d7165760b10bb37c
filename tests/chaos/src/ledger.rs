//! Turns what the clients saw into the checker's history.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use freshet_checker::{Answer, History, Limits, Node, Read, Rule, Time, Version, Write, WriteId};
use freshet_tests::MAX_LAG;

use crate::fault::Fault;
use crate::report::Report;
use crate::system::{EDGES, ORIGINS};

const HOUR: Duration = Duration::from_secs(3600);
/// The product's defaults.
const LIMITS: Limits =
    Limits { max_lag: MAX_LAG, stale_while_revalidate: HOUR, stale_if_error: HOUR };

/// What Postgres says was committed.
pub struct Commits<'a> {
    pub kept: BTreeSet<Version>,
    pub deposed: &'a [Deposed],
}

/// A primary that a promotion replaced.
pub struct Deposed {
    pub at: Time,
    pub had: BTreeSet<Version>,
}

pub struct Ledger {
    began: Instant,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    history: History,
    acknowledged: Vec<(Version, WriteId)>,
    /// Writes that failed or got no answer, and may have committed all the same.
    doubtful: Vec<Write>,
    first_seen: HashMap<Version, Time>,
    /// The checker's name for each node. A new process has a new view, and so a new name.
    lives: [Node; ORIGINS + EDGES],
    last_life: Node,
    faults_now: BTreeSet<Fault>,
    report: Report,
}

impl Ledger {
    pub fn new() -> Self {
        let mut book = Book::default();
        book.lives = book.lives.map(|_| book.new_life());
        Self { began: Instant::now(), book: Mutex::new(book) }
    }

    pub fn now(&self) -> Time {
        self.began.elapsed()
    }

    pub fn life_of(&self, node: usize) -> Node {
        self.book().lives[node]
    }

    /// A request that spans a restart may have met either process, so it is put down to neither.
    pub fn unless_ended(&self, node: usize, life: Node) -> Node {
        let mut book = self.book();
        if book.lives[node] == life { life } else { book.new_life() }
    }

    pub fn node_died(&self, node: usize) {
        let mut book = self.book();
        book.lives[node] = book.new_life();
    }

    pub fn struck(&self, fault: Fault) {
        eprintln!("{:7.2} s  {fault}", self.now().as_secs_f64());
        let mut book = self.book();
        book.faults_now.insert(fault);
        book.report.faults.entry(fault).or_default().times += 1;
    }

    pub fn mended(&self, fault: Fault) {
        self.book().faults_now.remove(&fault);
    }

    pub fn read(&self, read: Read, outcome: String) {
        let book = &mut *self.book();
        if let Answer::Version(version) = read.answer {
            book.first_seen.entry(version).or_insert(read.ended);
        }
        book.report.count(&read, outcome, &book.faults_now);
        book.history.read(read);
    }

    pub fn unanswered(&self) {
        self.book().report.unanswered += 1;
    }

    /// Called as the write ends. Names it, if it was acknowledged.
    pub fn write(&self, write: Write, acknowledged: bool) -> Option<WriteId> {
        let mut book = self.book();
        if !acknowledged {
            book.doubtful.push(write);
            return None;
        }
        let id =
            book.history.write(Write { committed_by: Some(self.now()), acknowledged, ..write });
        book.acknowledged.push((write.version, id));
        Some(id)
    }

    pub fn acknowledged(&self) -> usize {
        self.book().acknowledged.len()
    }

    pub fn reached(&self, node: Node, write: WriteId) {
        self.book().history.reached(node, write, self.now());
    }

    /// Settles each write's fate by what Postgres has, and checks the history.
    pub fn close(&self, commits: &Commits) -> Report {
        let Book { mut history, acknowledged, doubtful, first_seen, mut report, .. } =
            std::mem::take(&mut *self.book());
        report.duration = self.now();
        (report.acknowledged, report.doubtful) = (acknowledged.len(), doubtful.len());

        for (version, write) in acknowledged {
            if let Some(at) = commits.lost_at(version) {
                history.lost(write, at);
                report.lost_in_promotions += 1;
            } else if !commits.kept.contains(&version) {
                history.missing(write);
            }
        }
        // One that never committed is left out, so that a read which saw it is reported.
        for write in doubtful {
            let lost_at = commits.lost_at(write.version);
            if lost_at.is_some() || commits.kept.contains(&write.version) {
                let seen = first_seen.get(&write.version).copied();
                let committed_by = seen.or(lost_at).or(Some(report.duration));
                let write = history.write(Write { committed_by, ..write });
                lost_at.inspect(|&at| history.lost(write, at));
                report.doubtful_but_committed += 1;
            }
        }

        report.violations = history.check(LIMITS);
        let with_no_lag = history.check(Limits { max_lag: Duration::ZERO, ..LIMITS });
        report.lagging = with_no_lag.iter().filter(|it| it.rule == Rule::BoundedLag).count();
        report
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap()
    }
}

impl Book {
    fn new_life(&mut self) -> Node {
        self.last_life += 1;
        self.last_life
    }
}

impl Commits<'_> {
    fn lost_at(&self, version: Version) -> Option<Time> {
        let last_holder = self.deposed.iter().rfind(|primary| primary.had.contains(&version));
        last_holder.filter(|_| !self.kept.contains(&version)).map(|primary| primary.at)
    }
}
