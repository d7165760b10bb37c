//! Answers put together from other entries: at most one trip to Redis and one query.

use bytes::Bytes;
use freshet_shared::cache_status::Place;
use freshet_shared::key::Key;
use freshet_shared::read::{Entry, Filled, Load, Want};
use freshet_shared::tag::{Tag, TagSet};
use freshet_shared::view::Purged;
use sqlx::PgConnection;

use super::flights::Landing;
use super::loads::Query;
use super::lookup::Fetch;
use super::{Cache, Cached, Document};
use crate::clock;

pub trait Batch: Clone + Send + Sync + 'static {
    /// Where the whole is served. A purge of that path is meant for the parts too.
    const PATH: &str;

    fn key(&self) -> Key;

    /// The keys under which the parts are cached on their own.
    fn part_keys(&self) -> Vec<Key>;

    /// One document for each of these places in `part_keys`.
    fn load_parts(
        &self,
        connection: &mut PgConnection,
        places: &[usize],
    ) -> impl Future<Output = sqlx::Result<Vec<Document>>> + Send;

    /// The whole, from the bodies of the parts that were found. It must carry every part's tags.
    fn assemble(&self, found: &[Bytes]) -> Document;
}

struct Parts<'a, B> {
    batch: &'a B,
    places: &'a [usize],
}

impl<B: Batch> Query for Parts<'_, B> {
    type Rows = Vec<Document>;

    async fn run(&self, connection: &mut PgConnection) -> sqlx::Result<Vec<Document>> {
        self.batch.load_parts(connection, self.places).await
    }
}

/// The whole is kept in memory only, since Redis already has its parts.
#[derive(Clone)]
pub struct Batched<B>(pub B);

impl<B: Batch> Fetch for Batched<B> {
    fn key(&self) -> Key {
        self.0.key()
    }

    async fn recall(&self, _: &Cache, _: &Key) -> Option<Cached> {
        None
    }

    async fn load(
        &self,
        cache: &Cache,
        _: &Key,
        Load { want, stamp, .. }: Load<Cached>,
    ) -> Landing {
        let (keys, began) = (self.0.part_keys(), clock::now());
        let name = |place: usize| keys[place].stored(stamp.position.epoch);
        // The whole is being refreshed if a part is stale, so stale parts will not do.
        let want = if want == Want::Servable { Want::Fresh } else { want };
        let path: TagSet = [&Tag::of_path(B::PATH)].into_iter().collect();
        let will_do = |part: &Cached| {
            // A reader with no current view may have joined, and takes the whole for a fresh load.
            cache.log.view(|view| {
                view.is_current(began)
                    && view.purged_since(part.loaded_at, &path) == Purged::No
                    && want.is_met_by(part.validity(), view, stamp.position, began)
            })
        };
        let missing = |parts: &[Option<Cached>]| {
            (0..parts.len()).filter(|&place| parts[place].is_none()).collect::<Vec<_>>()
        };

        let mut parts: Vec<_> =
            keys.iter().map(|key| cache.memory.get(key).filter(will_do)).collect();
        let mut from = Place::Memory;

        let places = missing(&parts);
        if !places.is_empty() {
            from = Place::Store;
            let names: Vec<String> = places.iter().copied().map(name).collect();
            for (place, part) in
                places.into_iter().zip(cache.store.get(&names).await.unwrap_or_default())
            {
                parts[place] =
                    part.filter(will_do).inspect(|part| cache.remember(&keys[place], part));
            }
        }

        let places = missing(&parts);
        if !places.is_empty() || want == Want::Source {
            from = Place::Source;
            let query = Parts { batch: &self.0, places: &places };
            let loaded = cache.loads.run(&query, &cache.log, want, stamp).await?;
            for (place, document) in places.into_iter().zip(loaded.rows) {
                let part = Cached::new(document, loaded.stamp, began, cache.settings.lifetimes)?;
                cache.remember(&keys[place], &part);
                cache.store.put(&name(place), Some(&part).filter(|part| cache.keeps(part)));
                parts[place] = Some(part);
            }
        }

        let found: Vec<_> = parts.into_iter().flatten().filter(|part| part.status == 200).collect();
        let bodies: Vec<Bytes> = found.iter().map(|part| part.body.clone()).collect();
        let (whole, lifetimes) = (self.0.assemble(&bodies), cache.settings.lifetimes);
        Ok(Filled { entry: Cached::of_parts(whole, &found, stamp, began, lifetimes)?, from })
    }
}
