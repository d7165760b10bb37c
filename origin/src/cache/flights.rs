//! One fill per key at a time, shared by all who want it.

use std::collections::HashMap;
use std::sync::Arc;

use freshet_shared::key::Key;
use freshet_shared::read::Filled;
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::Instant;

use super::{Cached, Unavailable};

pub type Landing = Result<Filled<Cached>, Unavailable>;

#[derive(Clone)]
pub struct Flight {
    pub began: Instant,
    landing: Arc<SetOnce<Landing>>,
}

impl Flight {
    pub async fn landing(self) -> Landing {
        self.landing.wait().await.clone()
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
        let flight = Flight { began: Instant::now(), landing: Arc::default() };
        running.insert(key.clone(), flight.clone());
        drop(running);

        let place = Place { flights: Self(Arc::clone(&self.0)), key: key.clone(), landing: None };
        let fill = fill();
        tokio::spawn(async move { place.land(fill.await) });
        (flight, true)
    }
}

/// Frees the key and answers its readers, however the fill ends.
struct Place {
    flights: Flights,
    key: Key,
    landing: Option<Landing>,
}

impl Place {
    fn land(mut self, landing: Landing) {
        self.landing = Some(landing);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        // In this order, a reader who is not satisfied cannot board the same flight again.
        let Some(flight) = self.flights.0.lock().remove(&self.key) else { return };
        let _ = flight.landing.set(self.landing.take().unwrap_or(Err(Unavailable::Failed)));
    }
}
