//! One fill per key at a time, shared by all who want it.

use std::collections::HashMap;
use std::sync::Arc;

use freshet_shared::key::Key;
use freshet_shared::read::Filled;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::{Cached, Unavailable};

pub type Landing = Result<Filled<Cached>, Unavailable>;

#[derive(Clone)]
pub struct Flight {
    pub began: Instant,
    landing: watch::Receiver<Option<Landing>>,
}

impl Flight {
    pub async fn landing(mut self) -> Landing {
        let landed =
            self.landing.wait_for(Option::is_some).await.ok().and_then(|landing| landing.clone());
        landed.unwrap_or(Err(Unavailable::Failed))
    }
}

#[derive(Default)]
pub struct Flights(Arc<Mutex<HashMap<Key, Flight>>>);

impl Flights {
    /// The key's running fill or else, with `true`, a new one. A fill is a task of its own, so it
    /// outlives a reader who hangs up.
    pub fn board<F>(&self, key: &Key, fill: impl FnOnce() -> F) -> (Flight, bool)
    where
        F: Future<Output = Landing> + Send + 'static,
    {
        let mut running = self.0.lock();
        if let Some(flight) = running.get(key) {
            return (flight.clone(), false);
        }
        let (announce, landing) = watch::channel(None);
        let flight = Flight { began: Instant::now(), landing };
        running.insert(key.clone(), flight.clone());
        drop(running);

        let (place, fill) =
            (Place { flights: Self(Arc::clone(&self.0)), key: key.clone() }, fill());
        tokio::spawn(async move {
            let landing = fill.await;
            // In this order, a reader who is not satisfied cannot board the same flight again.
            drop(place);
            announce.send_replace(Some(landing));
        });
        (flight, true)
    }
}

/// Frees the key however the fill ends.
struct Place {
    flights: Flights,
    key: Key,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.flights.0.lock().remove(&self.key);
    }
}
