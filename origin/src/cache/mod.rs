//! The origin's cache: process memory, then Redis, then Postgres. It knows nothing of products.

mod batch;
mod breaker;
mod connection;
mod entry;
mod flights;
mod loads;
mod lookup;
mod replicas;
mod store;

use std::sync::Arc;

use freshet_shared::key::Key;
use freshet_shared::read::{Read, Refusal, Served};
use freshet_shared::view::View;
use quick_cache::Weighter;
use sqlx::PgConnection;

pub use batch::{Batch, Batched};
pub use connection::Servers;
pub use entry::{Cached, Document, Lifetimes, header_map};
pub use loads::{Admitted, Loads, Unavailable, in_time};
pub use lookup::Fetch;
pub use replicas::Replicas;
pub use store::Store;

use crate::clock;
use crate::purge_log::Log;
use flights::Flights;
use lookup::Lookup;

const TYPICAL_ENTRY_BYTES: u64 = 4096;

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
}

pub struct Cache {
    log: Arc<Log>,
    memory: quick_cache::sync::Cache<Key, Cached, ByBytes>,
    flights: Flights,
    store: Store,
    loads: Loads,
    settings: Settings,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Cached> for ByBytes {
    fn weight(&self, key: &Key, entry: &Cached) -> u64 {
        key.as_str().len() as u64 + entry.weight()
    }
}

impl Cache {
    pub fn new(log: Arc<Log>, store: Store, loads: Loads, settings: Settings) -> Arc<Self> {
        let expected_entries = (settings.memory_bytes / TYPICAL_ENTRY_BYTES) as usize;
        let memory = quick_cache::sync::Cache::with_weighter(
            expected_entries,
            settings.memory_bytes,
            ByBytes,
        );
        Arc::new(Self { log, memory, flights: Flights::default(), store, loads, settings })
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

    /// A connection to the primary for a read that goes around the cache, under the same cap as
    /// any other load.
    pub async fn admit(&self) -> Result<Admitted<'_>, Unavailable> {
        self.loads.admit().await
    }

    pub fn has_redis(&self) -> bool {
        self.store.is_up()
    }

    /// Whether work that can wait should leave Postgres to the readers.
    pub fn is_busy(&self) -> bool {
        self.loads.is_half_full()
    }

    /// Waits until Redis has answered for the entries filled so far.
    pub async fn finish_storing(&self) {
        self.store.finish().await;
    }

    fn keeps(&self, entry: &Cached) -> bool {
        entry.body.len() <= self.settings.max_value_bytes
    }

    fn remember(&self, key: &Key, entry: &Cached) {
        if self.keeps(entry) {
            self.memory.insert(key.clone(), entry.clone());
        } else {
            self.memory.remove(key);
        }
    }
}
