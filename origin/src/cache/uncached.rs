//! Reads that the rollout keeps out of the cache.

use freshet_shared::cache_status::Place;
use freshet_shared::key::Key;
use freshet_shared::read::{Filled, Load};

use super::flights::Landing;
use super::{Cache, Cached, Fetch, Source};

/// Nothing is stored, but loads are still shared, capped and stamped, so that Postgres is safe and
/// an edge in front can go on caching.
#[derive(Clone)]
pub struct Uncached<S>(pub S);

impl<S: Source> Fetch for Uncached<S> {
    const IS_KEPT: bool = false;

    fn key(&self) -> Key {
        Source::key(&self.0).with("uncached")
    }

    async fn recall(&self, _: &Cache, _: &Key) -> Option<Cached> {
        None
    }

    async fn load(&self, cache: &Cache, _: &Key, load: Load<Cached>) -> Landing {
        Ok(Filled { entry: cache.load(&self.0, load.want, load.stamp).await?, from: Place::Source })
    }
}
