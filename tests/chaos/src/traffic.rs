//! Readers and writers.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use freshet_checker::{Key, Read, Write, WriteId};
use freshet_tests::Site;
use serde_json::json;
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, PgPool};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::Run;
use crate::catalog::{self, PRODUCTS};
use crate::ledger::Ledger;
use crate::system::{EDGES, ORIGINS, System};

const NODES: usize = ORIGINS + EDGES;
const READERS_PER_NODE: usize = 6;
const WRITERS: usize = 4;
const WRITE_INTERVAL: Duration = Duration::from_millis(80);
/// After this a client sends its next request, and the slow one is still recorded when it ends.
const PATIENCE: Duration = Duration::from_millis(250);

pub struct Traffic {
    clients: Arc<Clients>,
    loops: JoinSet<()>,
}

struct Clients {
    sites: Vec<Site>,
    database: PgPool,
    ledger: Arc<Ledger>,
    last_version: AtomicU64,
    /// For each product: one write at a time keeps its versions in commit order.
    is_writing: Vec<AtomicBool>,
    /// For each product, and at 0 for any.
    receipts: Vec<Mutex<Option<Receipt>>>,
    is_stopping: AtomicBool,
}

/// The last write that was given a position.
#[derive(Clone)]
struct Receipt {
    product: Key,
    write: WriteId,
    position: String,
}

impl Traffic {
    pub fn start(system: &System, ledger: &Arc<Ledger>, run: Run) -> Self {
        let pool = PgPoolOptions::new().acquire_timeout(Duration::from_secs(1));
        let clients = Arc::new(Clients {
            sites: system.sites().cloned().collect(),
            database: pool.connect_lazy(&system.database_url()).unwrap(),
            ledger: Arc::clone(ledger),
            last_version: AtomicU64::new(0),
            is_writing: (0..=PRODUCTS).map(|_| AtomicBool::new(false)).collect(),
            receipts: (0..=PRODUCTS).map(|_| Mutex::new(None)).collect(),
            is_stopping: AtomicBool::new(false),
        });
        let (mut loops, mut rng) = (JoinSet::new(), Rng::with_seed(run.seed));
        let readers = NODES * READERS_PER_NODE;
        let read_interval = Duration::from_secs(readers as u64) / run.reads_per_second;
        for node in (0..NODES).cycle().take(readers) {
            let read = move |clients: Arc<Clients>, rng| clients.read(node, rng);
            loops.spawn(Arc::clone(&clients).repeat(read_interval, rng.fork(), read));
        }
        for _ in 0..WRITERS {
            loops.spawn(Arc::clone(&clients).repeat(WRITE_INTERVAL, rng.fork(), Clients::write));
        }
        Self { clients, loops }
    }

    /// Waits for every request to end.
    pub async fn stop(self) {
        self.clients.is_stopping.store(true, SeqCst);
        self.loops.join_all().await;
    }
}

impl Clients {
    async fn repeat<F>(
        self: Arc<Self>,
        every: Duration,
        mut rng: Rng,
        act: impl Fn(Arc<Self>, Rng) -> F,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        let (mut pace, mut requests) = (interval(every), JoinSet::new());
        pace.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while !self.is_stopping.load(SeqCst) {
            pace.tick().await;
            requests.spawn(act(Arc::clone(&self), rng.fork()));
            if let Ok(Some(ended)) = timeout(PATIENCE, requests.join_next()).await {
                ended.unwrap();
            }
            while let Some(ended) = requests.try_join_next() {
                ended.unwrap();
            }
        }
        requests.join_all().await;
    }

    async fn read(self: Arc<Self>, node: usize, mut rng: Rng) {
        let any = if rng.bool() { catalog::popular(&mut rng) } else { rng.u64(1..=PRODUCTS) };
        // A position makes its node catch up, so too many would hide a follower that does not.
        let receipt = match rng.u8(..50) {
            0 => self.receipt(0).clone(),
            1..5 => self.receipt(any).clone(),
            _ => None,
        };
        let key = receipt.as_ref().map_or(any, |receipt| receipt.product);
        let mut call = self.sites[node].get(&catalog::any_path(key, &mut rng));
        if let Some(receipt) = &receipt {
            call = call.header("freshet-min-position", &receipt.position);
        }

        let (life, started) = (self.ledger.life_of(node), self.ledger.now());
        let Ok(answer) = call.try_send().await else {
            self.ledger.unanswered();
            return tokio::time::sleep(PATIENCE / 5).await;
        };
        let version = catalog::version_in(&answer, key).filter(|_| answer.status == 200);
        let read = Read {
            node: self.ledger.unless_ended(node, life),
            key,
            started,
            ended: self.ledger.now(),
            answer: version.map_or(
                freshet_checker::Answer::Error(answer.status),
                freshet_checker::Answer::Version,
            ),
            cache_status: answer.cache_status(),
            presented: receipt.map(|receipt| receipt.write),
        };
        let tier = if node < ORIGINS { "origin" } else { "edge" };
        let outcome = version.map_or_else(|| answer.status.to_string(), |_| answer.outcome());
        self.ledger.read(read, format!("{tier} {outcome}"));
    }

    async fn write(self: Arc<Self>, mut rng: Rng) {
        let (key, soft) = (catalog::popular(&mut rng), rng.u8(..4) == 0);
        if self.is_writing[key as usize].swap(true, SeqCst) {
            return;
        }
        let (version, sent) = (self.last_version.fetch_add(1, SeqCst) + 1, self.ledger.now());
        let write = Write { key, version, sent, committed_by: None, acknowledged: false, soft };
        if rng.bool() {
            self.write_by_sql(write).await;
        } else {
            self.write_through(rng.usize(..NODES), write).await;
        }
        self.is_writing[key as usize].store(false, SeqCst);
    }

    async fn write_by_sql(&self, write @ Write { key, version, soft, .. }: Write) {
        let sql =
            format!("UPDATE products SET {} = {version} WHERE id = {key}", catalog::column(soft));
        let result = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&self.database).await;
        self.ledger.write(write, result.is_ok());
    }

    async fn write_through(&self, node: usize, write @ Write { key, version, soft, .. }: Write) {
        let life = self.ledger.life_of(node);
        let call = self.sites[node].patch(key as i64, json!({ catalog::column(soft): version }));
        let answer = call.try_send().await.ok().filter(|answer| answer.status == 200);
        let recorded = self.ledger.write(write, answer.is_some());

        let position = answer.as_ref().map(|answer| answer.header("freshet-position"));
        if let Some((write, position)) = recorded.zip(position.filter(|it| !it.is_empty())) {
            // An origin takes the position from its own view. An edge only passes it on.
            if node < ORIGINS {
                self.ledger.reached(self.ledger.unless_ended(node, life), write);
            }
            let receipt = Receipt { product: key, write, position: position.to_owned() };
            *self.receipt(key) = Some(receipt.clone());
            *self.receipt(0) = Some(receipt);
        }
    }

    fn receipt(&self, product: Key) -> std::sync::MutexGuard<'_, Option<Receipt>> {
        self.receipts[product as usize].lock().unwrap()
    }
}
