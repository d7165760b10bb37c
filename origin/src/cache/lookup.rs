//! The origin as a tier of the shared read path.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use freshet_shared::cache_status::Place;
use freshet_shared::key::Key;
use freshet_shared::read::{self, Entry, Filled, Load, Tier, Want};
use freshet_shared::time::Moment;
use freshet_shared::view::View;
use sqlx::PgConnection;
use tokio::time::timeout_at;

use super::flights::{Flight, Landing};
use super::loads::Query;
use super::store::Turn;
use super::{Cache, Cached, Document, Source, Unavailable};
use crate::clock;

pub const CATCH_UP_PATIENCE: Duration = Duration::from_millis(500);
/// How long a reader who could be given a stale entry waits on a Postgres that seems to be down.
const OUTAGE_PATIENCE: Duration = Duration::from_millis(250);

/// How a fill gets past memory.
pub trait Fetch: Clone + Send + Sync + 'static {
    const IS_KEPT: bool = true;

    fn key(&self) -> Key;

    fn recall(&self, cache: &Cache, key: &Key) -> impl Future<Output = Option<Cached>> + Send;

    fn load(
        &self,
        cache: &Cache,
        key: &Key,
        load: Load<Cached>,
    ) -> impl Future<Output = Landing> + Send;
}

impl<S: Source> Query for S {
    type Rows = Document;

    async fn run(&self, connection: &mut PgConnection) -> sqlx::Result<Document> {
        Source::load(self, connection).await
    }
}

impl<S: Source> Fetch for S {
    fn key(&self) -> Key {
        Source::key(self)
    }

    async fn recall(&self, cache: &Cache, key: &Key) -> Option<Cached> {
        let name = key.stored(cache.log.view(View::position).epoch);
        cache.store.get(&[name]).await.ok()?.pop()?
    }

    async fn load(
        &self,
        cache: &Cache,
        key: &Key,
        Load { want, stamp, .. }: Load<Cached>,
    ) -> Landing {
        let name = key.stored(stamp.position.epoch);
        let will_do = |entry: &Cached| {
            cache
                .log
                .view(|view| want.is_met_by(entry.validity(), view, stamp.position, clock::now()))
        };
        if want != Want::Source
            && let Ok(Turn::Taken(entry)) = cache.store.wait_turn(&name, will_do).await
        {
            return Ok(Filled { entry, from: Place::Store });
        }
        let loaded = cache.load(self, want, stamp).await;
        cache.store.put(&name, loaded.as_ref().ok().filter(|entry| cache.keeps(entry)));
        Ok(Filled { entry: loaded?, from: Place::Source })
    }
}

pub struct Lookup<'a, F> {
    /// Borrowed until a fill has to outlive the request, so that hits share no counter.
    pub cache: Cow<'a, Arc<Cache>>,
    key: Key,
    pub fetch: F,
}

impl<'a, F: Fetch> Lookup<'a, F> {
    pub fn new(cache: &'a Arc<Cache>, fetch: F) -> Self {
        Self { cache: Cow::Borrowed(cache), key: fetch.key(), fetch }
    }

    fn board(&self, want: Want) -> (Flight, bool) {
        self.cache.flights.board(&self.key, || {
            let cache = Cow::Owned(Arc::clone(&self.cache));
            let lookup = Lookup { cache, key: self.key.clone(), fetch: self.fetch.clone() };
            async move { read::fill(&lookup, want).await }
        })
    }
}

impl<F: Fetch> Tier for Lookup<'_, F> {
    type Entry = Cached;
    type Error = Unavailable;

    fn now(&self) -> Moment {
        clock::now()
    }

    fn random(&self) -> f64 {
        fastrand::f64()
    }

    fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        self.cache.log.view(look)
    }

    async fn catch_up(&self, insist: bool) -> bool {
        (insist || !self.cache.log.is_failing())
            && self.cache.log.sync(CATCH_UP_PATIENCE).await.is_some()
    }

    fn remembered(&self) -> Option<Cached> {
        self.cache.memory.get(&self.key)
    }

    fn remember(&self, entry: &Cached) {
        if F::IS_KEPT {
            self.cache.remember(&self.key, entry);
        }
    }

    async fn recall(&self) -> Option<Cached> {
        self.fetch.recall(&self.cache, &self.key).await
    }

    async fn load(&self, load: Load<Cached>) -> Landing {
        self.fetch.load(&self.cache, &self.key, load).await
    }

    fn start_fill(&self, want: Want) {
        self.board(want);
    }

    async fn join_fill(&self, want: Want, has_fallback: bool) -> (Landing, bool) {
        let (flight, led) = self.board(want);
        if has_fallback && want == Want::Source {
            let landing = timeout_at(flight.began + OUTAGE_PATIENCE, flight.landing()).await;
            return (landing.unwrap_or(Err(Unavailable::TimedOut)), led);
        }
        (flight.landing().await, led)
    }
}
