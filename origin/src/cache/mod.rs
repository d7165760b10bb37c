//! The origin's cache: process memory, then Redis, then Postgres. It knows nothing of products.

mod audit;
mod batch;
mod breaker;
mod connection;
mod entry;
mod flights;
mod loads;
mod lookup;
mod memory;
mod replicas;
mod store;
mod uncached;

use std::sync::Arc;
use std::time::Duration;

use freshet_shared::audit::Sampler;
use freshet_shared::key::Key;
use freshet_shared::position::Position;
use freshet_shared::read::{Read, Refusal, Served, Want};
use freshet_shared::rollout::Rollout;
use freshet_shared::view::{Stamp, View};
use sqlx::PgConnection;

pub use batch::{Batch, Batched};
pub use connection::Servers;
pub use entry::{Cached, Document, Lifetimes};
pub use loads::{Admitted, Loads, Unavailable, in_time};
pub use lookup::Fetch;
pub use replicas::Replicas;
pub use store::Store;
pub use uncached::Uncached;

use crate::clock;
use crate::purge_log::Log;
use flights::Flights;
use loads::Loaded;
use lookup::{CATCH_UP_PATIENCE, Lookup};

/// Something that can be read from Postgres and cached.
pub trait Source: Clone + Send + Sync + 'static {
    /// Equal for two sources exactly when they load the same document.
    fn key(&self) -> Key;

    fn load(
        &self,
        connection: &mut PgConnection,
    ) -> impl Future<Output = sqlx::Result<Document>> + Send;
}

pub struct Settings {
    pub memory_bytes: u64,
    /// A larger value is served but not kept.
    pub max_value_bytes: usize,
    pub lifetimes: Lifetimes,
    pub rollout: Rollout,
    pub audit_interval: Duration,
}

pub struct Cache {
    log: Arc<Log>,
    memory: memory::Memory,
    flights: Flights,
    store: Store,
    loads: Loads,
    audits: Sampler,
    settings: Settings,
}

impl Cache {
    pub fn new(log: Arc<Log>, store: Store, loads: Loads, settings: Settings) -> Arc<Self> {
        Arc::new(Self {
            log,
            memory: memory::with_capacity(settings.memory_bytes),
            flights: Flights::default(),
            store,
            loads,
            audits: Sampler::new(settings.audit_interval, clock::now()),
            settings,
        })
    }

    pub async fn read(
        self: &Arc<Self>,
        source: impl Fetch,
        read: Read,
    ) -> Result<Served<Cached>, Refusal<Unavailable>> {
        read.through(&Lookup::new(self, source)).await
    }

    /// A read that takes no stale entry, and so leaves no refresh running behind it.
    pub fn fresh_read(&self) -> Read {
        Read { started: clock::now(), presented: Some(self.log.view(View::position)) }
    }

    /// For a read that goes around the cache, and so must only know that its write was not lost.
    pub async fn reach(&self, position: Position) -> Result<(), Refusal<Unavailable>> {
        let is_reached = || self.log.view(|view| view.includes(position));
        if !is_reached() {
            self.log.sync(CATCH_UP_PATIENCE).await;
        }
        is_reached().then_some(()).ok_or(Refusal::Unreached)
    }

    /// A connection to the primary for a read that goes around the cache, under the same cap as
    /// any other load.
    pub async fn admit(&self) -> Result<Admitted<'_>, Unavailable> {
        self.loads.admit().await
    }

    pub fn has_redis(&self) -> bool {
        self.store.is_up()
    }

    pub fn is_redis_down(&self) -> bool {
        self.store.is_configured() && !self.store.is_up()
    }

    pub fn loads(&self) -> &Loads {
        &self.loads
    }

    pub fn rollout(&self) -> Rollout {
        self.settings.rollout
    }

    /// How many entries are in memory, and their bytes.
    pub fn memory_use(&self) -> (usize, u64) {
        (self.memory.len(), self.memory.weight())
    }

    /// Whether work that can wait should leave Postgres to the readers.
    pub fn is_busy(&self) -> bool {
        self.loads.is_half_full()
    }

    /// Waits until Redis has answered for the entries filled so far, and says whether it took them.
    pub async fn finish_storing(&self) -> bool {
        self.store.finish().await
    }

    async fn load(
        &self,
        source: &impl Source,
        want: Want,
        need: Stamp,
    ) -> Result<Cached, Unavailable> {
        let Loaded { rows, stamp, began } = self.loads.run(source, &self.log, want, need).await?;
        Cached::new(rows, stamp, began, self.settings.lifetimes)
    }

    pub fn keeps(&self, entry: &Cached) -> bool {
        entry.body.len() <= self.settings.max_value_bytes
    }

    fn remember(&self, key: &Key, entry: &Cached) {
        if self.keeps(entry) && self.settings.memory_bytes > 0 {
            memory::insert(&self.memory, key, entry);
        } else {
            self.memory.remove(key);
        }
    }
}
